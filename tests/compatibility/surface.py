"""The public surface as JSON. `python -m tests.compatibility.surface` prints it, to record a release."""

import ast
import importlib
import inspect
import json
import warnings

import typer

import ewnn
from book.tools.__main__ import app as book_command
from book.tools.chapters import pages
from ewnn.cli import app as ewnn_command

MODULES = ["ewnn", "ewnn.model", "ewnn.experiments", "ewnn.plots", "ewnn.widgets"]


def arguments(function):
    """Each argument's name, kind and default."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def examples():
    """One of everything that the package hands back. Attributes and columns show only on these."""
    model = ewnn.Model("he23", 0.5, delta=1.25)
    data = ewnn.generate(model, 8, 1, seed=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        posterior = ewnn.metropolis(model, data, sweeps=2, seed=0)
        fit = ewnn.GampRie(model).fit(data.X, data.y, teacher=data.teacher)
    return {
        "model": model,
        "activation": model.activation,
        "prior": model.prior,
        "readout": model.readout,
        "gaussian prior": ewnn.Prior.named("gaussian"),
        "gaussian readout": ewnn.Readout.named("gaussian"),
        "gaussian channel": model.channel,
        "sign channel": model.replace(channel="sign").channel,
        "data": data,
        "network": data.teacher,
        "overlaps": ewnn.overlaps(data.teacher, data.teacher),
        "solution": ewnn.solve(model, 1),
        "solution table": ewnn.solve(model, 1).to_frame(),
        "branches": ewnn.branches(model),
        "linear regime": ewnn.linear_regime(model, 1),
        "denoising": ewnn.MatrixDenoising(0.5),
        "state evolution": ewnn.state_evolution(model, 1),
        "posterior": posterior,
        "trace": posterior.trace,
        "mean overlaps": posterior.overlaps(),
        "diagnostics": posterior.diagnostics,
        "fit": fit,
        "history": fit.history_,
    }


def members(example):
    """A table's columns, or an object's public names. A named tuple's order is public too."""
    if hasattr(example, "columns"):
        return list(example.columns)
    if hasattr(example, "_fields"):
        return [" ".join(example._fields)]
    return [name for name in dir(example) if not name.startswith("_")]


def exported():
    for path in MODULES:
        module = importlib.import_module(path)
        yield from ((f"{path}.{name}", getattr(module, name)) for name in module.__all__)


def signatures():
    for path, value in exported():
        if inspect.isfunction(value) or (inspect.isclass(value) and not issubclass(value, Warning)):
            yield path, arguments(value)
        if inspect.isclass(value):
            for name, method in inspect.getmembers(value, callable):
                if not name.startswith("_") and getattr(method, "__module__", "").startswith("ewnn"):
                    yield f"{path}.{name}", arguments(method)


def flags():
    for program, app in [("ewnn", ewnn_command), ("book.tools", book_command)]:
        group = typer.main.get_command(app)
        for name, command in {"": group, **group.commands}.items():
            found = [flag + " (required)" * p.required for p in command.params for flag in p.opts]
            yield f"{program} {name}".strip(), found


def notebook_imports(chapter):
    cells = [cell.source for cell in chapter.notebook().cells if cell.cell_type == "code"]
    for node in ast.walk(ast.parse("\n".join(cells))):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "ewnn":
            yield from (f"from {node.module} import {alias.name}" for alias in node.names)


def surface():
    chapters = [page for page in pages() if page.is_chapter]
    return {
        "names": [path for path, _ in exported()],
        "signatures": dict(signatures()),
        "members": {name: members(example) for name, example in examples().items()},
        "flags": dict(flags()),
        "parameters": {chapter.path: list(chapter.parameters) for chapter in chapters},
        "imports": sorted({line for chapter in chapters for line in notebook_imports(chapter)}),
    }


if __name__ == "__main__":
    print(json.dumps(surface(), indent=0).replace('",\n', '", ').replace("[\n", "[").replace("\n]", "]"))
