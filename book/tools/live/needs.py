"""Which earlier cells a cell needs, read off the names that each one binds and reads.

It runs in the build, and in the reader's browser after each edit.
"""

import ast
import dis
import re
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import NamedTuple


class Statement(NamedTuple):
    """The global names of one top-level statement."""

    reads: set[str]  # before it binds them itself
    binds: set[str]
    changes: set[str]  # in place, as in `rows.append(row)` or `x[0] = 1`
    on_call: set[str]  # read by the function that it defines, whenever that is called
    imports: bool = False
    binds_anything: bool = False  # as in `from math import *`


class _Binding(NamedTuple):
    cell: int
    statement: Statement


def statements(source: str) -> list[Statement]:
    """A cell's statements. A cell that is not plain Python may read or bind any word in it."""
    try:
        return [_statement(node) for node in ast.parse(source).body]
    except (SyntaxError, ValueError):
        words = set(re.findall(r"\w+", source))
        return [Statement(words, words, set(), set())]


def _statement(node: ast.stmt) -> Statement:
    code = compile(ast.Module([node], []), "<cell>", "exec")
    reads: set[str] = set()
    binds: set[str] = set()
    for step in dis.get_instructions(code):  # unlike the syntax tree, these come in the order of execution
        if step.opname in ("LOAD_NAME", "DELETE_NAME") and step.argval not in binds:
            reads.add(step.argval)
        elif step.opname == "STORE_NAME":
            binds.add(step.argval)

    inside = set(_read_by_functions(code))
    defines = isinstance(node, ast.FunctionDef | ast.ClassDef)
    if not defines:
        reads |= inside - binds
    if isinstance(node, ast.If | ast.While | ast.Try):
        reads |= binds  # a branch that is not taken leaves the old value
    has_lambda = any(isinstance(part, ast.Lambda) for part in ast.walk(node))
    return Statement(
        reads,
        binds,
        changes=set() if defines else set(_changed_in_place(node)) - binds,
        on_call=inside if defines or has_lambda else set(),
        imports=isinstance(node, ast.Import | ast.ImportFrom),
        binds_anything=isinstance(node, ast.ImportFrom) and node.names[0].name == "*",
    )


def _read_by_functions(code: CodeType) -> Iterator[str]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            steps = dis.get_instructions(inner)
            yield from (step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
            yield from _read_by_functions(inner)


def _changed_in_place(node: ast.stmt) -> Iterator[str]:
    for part in ast.walk(node):
        match part:
            case (
                ast.Expr(ast.Call(ast.Attribute(target)))  # a method that is called for its effect
                | ast.Subscript(target, ctx=ast.Store())
                | ast.Attribute(target, ctx=ast.Store())
                | ast.AugAssign(target)
            ):
                while isinstance(target, ast.Attribute | ast.Subscript):
                    target = target.value
                if isinstance(target, ast.Name):
                    yield target.id


def needs(sources: Sequence[str]) -> list[list[int]]:
    """For each cell, all the earlier cells that must have run before it, in order."""
    latest: dict[str, _Binding] = {}
    found: list[list[int]] = []
    always: set[int] = set()
    for cell, source in enumerate(sources):
        direct = set(always)
        for statement in statements(source):
            if statement.binds_anything:
                always.add(cell)
            direct |= {latest[name].cell for name in _reached(statement.reads, latest)}
            # A call such as `plots.quote(...)` does not change its module.
            changed = {name for name in statement.changes & set(latest) if not latest[name].statement.imports}
            latest |= dict.fromkeys(statement.binds | changed, _Binding(cell, statement))
        direct.discard(cell)
        found.append(sorted(direct.union(*(found[earlier] for earlier in direct))))
    return found


def _reached(names: set[str], latest: dict[str, _Binding]) -> set[str]:
    """Those of the names that are bound, and all that the functions among them read when they are called."""
    reached: set[str] = set()
    while new := (names & set(latest)) - reached:
        reached |= new
        names = set().union(*(latest[name].statement.on_call for name in new))
    return reached
