"""Imports point one way, in the core, the binding and the package."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import cittert as ct

ROOT = Path(__file__).parents[3]
# As in docs/architecture.md: in each of the core's folders, a module may import only those after it.
CORE_LAYERS = {
    (): "ffi galario plan cuda cpu backend objective numerics instrument model rows runtime error",
    ("plan",): "calls compare lower engine options device",
}
PACKAGE = ROOT / "bindings/python/cittert"
# As in docs/architecture.md: each may import those in the lines before its own.
PYTHON_LAYERS = [
    {"_core"},  # the extension module
    {"_base"},
    {"_engine"},
    {"_data"},
    {"_files", "_imaging", "_closures"},
    {"_spectra"},
    {"_observation"},
    {"plot"},
    {"_fitting"},
    {"_free_profile"},
    {"_command"},
    {"__init__", "__main__", "jax", "torch", "galario"},
]


def use_paths(tree):
    """The paths in a `use` tree such as a::{b, c::{d, self}}."""
    while found := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        tree = tree.replace(found[0], ",".join(found[1] + leaf for leaf in found[2].split(",") if leaf))
    return [path.removesuffix("::self").split("::") for path in tree.split(",")]


def rust_imports(folder):
    """Each file's module, and those that it names."""
    files = {tuple(p for p in file.relative_to(folder).with_suffix("").parts if p not in ("mod", "lib")): file
             for file in folder.rglob("*.rs")}  # fmt: skip
    for module, file in files.items():
        code = re.sub(r"//.*", "", file.read_text().split("#[cfg(test)]\nmod tests")[0])
        trees = [re.sub(r"\s", "", tree) for tree in re.findall(r"\buse ([^;]+);", code)]
        inline = re.findall(r"\b(?:crate|super)(?:::\w+)+", re.sub(r"\buse [^;]+;|\bpub\(in [^)]+\)", "", code))
        imported = set()
        for path in (path for tree in trees + inline for path in use_paths(tree)):
            start = {"crate": (), "super": module[:-1], "self": module}.get(path[0])
            full = module + tuple(path) if start is None else start + tuple(path[1:])
            imported.add(next(full[:end] for end in range(len(full), -1, -1) if full[:end] in files))
        yield module, imported - {module}


def python_imports(folder):
    files = {tuple(p for p in file.relative_to(folder).with_suffix("").parts if p != "__init__"): file
             for file in folder.rglob("*.py")}  # fmt: skip
    for module, file in files.items():
        package, imported = file.relative_to(folder).parts[:-1], set()
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = package[: len(package) + 1 - node.level] + tuple(node.module.split(".") if node.module else ())
                names = [alias.name for alias in node.names if alias.name != "_core"]
                imported |= {(*base, name) if (*base, name) in files else base for name in names}
        yield module, imported - {module}


@pytest.mark.parametrize(
    ("imports", "folder"),
    [(rust_imports, "src"), (rust_imports, "bindings/python/src"), (python_imports, "bindings/python/cittert")],
)
def test_no_file_imports_itself_through_others(imports, folder):
    graph = dict(imports(ROOT / folder))
    assert sum(map(len, graph.values())) > len(graph)
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("folder", CORE_LAYERS)
def test_the_core_imports_down_its_layers(folder):
    order, depth = CORE_LAYERS[folder].split(), len(folder)
    inside = {module: imported for module, imported in rust_imports(ROOT / "src") if module[:depth] == folder != module}
    assert {module[depth] for module in inside} == set(order)
    for module, imported in inside.items():
        for other in imported & inside.keys():
            assert order.index(module[depth]) <= order.index(other[depth]), f"{module} imports {other}"


def test_the_top_of_the_package_holds_only_its_layers_and_public_modules():
    found = {file.relative_to(PACKAGE).parts[0].removesuffix(".py") for file in PACKAGE.rglob("*.py")}
    assert found | {"_core"} == set().union(*PYTHON_LAYERS)


def test_the_package_imports_down_its_layers():
    height = {name: number for number, layer in enumerate(PYTHON_LAYERS) for name in layer}
    for module, imported in python_imports(PACKAGE):
        for other in imported:
            own, theirs = (*module, "__init__")[0], (*other, "__init__")[0]
            assert own == theirs or height[theirs] < height[own], f"{module} imports {other}"


def test_only_the_engine_touches_a_plans_private_members():
    private = {name for name in vars(ct.Plan) if re.match("_[a-z]", name)}
    assert {"_core", "_options", "_core_for"} <= private
    for file in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("_engine/*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Attribute) and node.attr in private:
                assert ast.unparse(node.value) == "self", f"{file.name} has {ast.unparse(node)}"
