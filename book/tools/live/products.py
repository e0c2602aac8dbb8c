"""Fast matrix products in a browser.

Pyodide's NumPy has no BLAS, and its `@` is about ten times slower than SciPy's. So `a @ b` is compiled as
`product(a, b)`, in the cells and in the package. The code that a reader sees stays as it is.
"""

import ast
import builtins
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType
from typing import Any

import numpy as np
from IPython.core.interactiveshell import InteractiveShell

_NAME = "_matrix_product"
_WORTH_IT = 20_000  # multiplications


def product(a: Any, b: Any) -> Any:
    """`a @ b`, up to rounding."""
    are_matrices = all(type(x) is np.ndarray and x.ndim == 2 and x.dtype.char in "fd" for x in (a, b))
    if not are_matrices or a.shape[1] != b.shape[0] or a.size * b.shape[1] < _WORTH_IT:
        return a @ b
    from scipy.linalg import get_blas_funcs

    return get_blas_funcs("gemm", (a, b))(1, b.T, a.T).T  # BLAS stores a matrix by columns


class _Rewrite(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.op, ast.MatMult):
            return node
        return ast.copy_location(ast.Call(ast.Name(_NAME, ast.Load()), [node.left, node.right], []), node)


class _Loader(SourceFileLoader):
    def source_to_code(self, data: Any, path: Any, **_: Any) -> CodeType:  # type: ignore[override]
        if b" @ " in data:
            data = ast.fix_missing_locations(_Rewrite().visit(ast.parse(data)))
        return compile(data, path, "exec", dont_inherit=True)


class _Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith("ewnn.") else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


def load_ipython_extension(shell: InteractiveShell) -> None:
    """It must come before the package is imported."""
    sys.dont_write_bytecode = True  # or the rewritten code would be cached as if it were the package's own
    setattr(builtins, _NAME, product)
    shell.ast_transformers.append(_Rewrite())
    sys.meta_path.insert(0, _Finder())
