"""An activation that a reader types, as an expression in z. Only arithmetic and known functions are run."""

import ast
from functools import lru_cache

import numpy as np

import ewnn
from ewnn.model.functions import FUNCTIONS, POLYNOMIALS

_NUMPY = (
    "abs arcsinh arctan clip cos cosh e exp floor log log1p maximum minimum pi sign sin sinh sqrt tanh where"
)
# What may be typed, and the Python that it stands for.
_NAMES = {
    "z": "z",
    **{name: f"ewnn.Activation.named({name!r})" for name in [*FUNCTIONS, *POLYNOMIALS]},
    **{name: f"np.{name}" for name in _NUMPY.split()},
    "max": "np.maximum",
    "min": "np.minimum",
}
_SYNTAX = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.operator, ast.unaryop, ast.cmpop)
_LONGEST = 200


class _ToPython(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in _NAMES:
            raise ValueError(f"σ(z) has the unknown name {node.id}. It may use {', '.join(sorted(_NAMES))}")
        return ast.parse(_NAMES[node.id], mode="eval").body

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if not isinstance(node.value, int | float):
            raise ValueError(f"σ(z) may hold real numbers, but not {ast.unparse(node)}")
        return ast.Constant(float(node.value))  # a tower of whole powers would be computed for ever

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        """Python's `if` takes one number, and z is an array."""
        return self.visit(ast.Call(ast.Name("where"), [node.test, node.body, node.orelse], []))

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, _SYNTAX):
            raise ValueError(
                "σ(z) may hold only numbers, z, arithmetic, comparisons and functions such as where"
            )
        return super().generic_visit(node)


def as_python(expression: str) -> str:
    """The expression as a lambda, for a program that has imported ewnn and np."""
    if len(expression) > _LONGEST:
        raise ValueError(f"σ(z) may have at most {_LONGEST} characters")
    plain = expression.replace("^", "**").replace("−", "-").replace("np.", "").strip()
    try:
        tree = ast.parse(plain, mode="eval")
    except SyntaxError:
        raise ValueError(f"“{expression}” is not an expression in z, such as max(z, 0) + 0.5*z^2") from None
    return f"lambda z: {ast.unparse(_ToPython().visit(tree.body))}"


@lru_cache(maxsize=16)  # so that its tables outlast a change of γ or Δ
def activation(expression: str) -> ewnn.Activation:
    """The activation that the expression stands for."""
    function = eval(as_python(expression), {"__builtins__": {}, "ewnn": ewnn, "np": np})
    try:
        with np.errstate(all="ignore"):  # Activation names the place of a value that is not finite
            np.asarray(function(np.linspace(-1, 1, 5)), dtype=float)
    except (TypeError, ArithmeticError, ValueError) as problem:
        raise ValueError(f"σ(z) = {expression} cannot be computed: {problem}") from None
    return ewnn.Activation(function, name=expression)
