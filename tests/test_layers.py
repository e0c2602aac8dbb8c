"""The package's structure, as the tour of the code describes it."""

import ast
import graphlib
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "ewnn"
LAYERS = [
    ["_system", "_files", "_notices", "_checks", "_user_function"],
    ["_numerics"],
    ["model"],
    ["theory"],
    ["sampling", "gamp"],
    ["passing"],
    ["training"],
    ["experiments"],
    ["plots", "widgets", "cli", "__main__"],
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer}
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text(encoding="utf-8")
    )
    for path in PACKAGE.rglob("*.py")
}


def imports(module):
    """The package's modules that it imports, anywhere in its text."""
    found = set()
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in MODULES else node.module for name in names}
    return found & MODULES.keys()


def test_imports_run_downward():
    edges = [(module, other) for module in MODULES for other in imports(module)]
    assert len(edges) > 100
    assert [(a, b) for a, b in edges if HEIGHT[b.split(".")[1]] > HEIGHT[a.split(".")[1]]] == []


def test_no_imports_go_in_a_circle():
    graphlib.TopologicalSorter({module: imports(module) for module in MODULES}).prepare()  # raises CycleError


def test_no_module_reaches_into_the_private_members_of_another():
    reaches = []
    for module, tree in MODULES.items():
        attributes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
        own = {
            node.attr for node in attributes if ast.unparse(node.value) in ("self", "cls", "super()", "os")
        }
        private = {
            node.attr for node in attributes if node.attr.startswith("_") and not node.attr.endswith("__")
        }
        reaches += [(module, name) for name in private - own - {"_replace", "_fields"}]  # of any named tuple
    assert reaches == []
