"""The package as a whole."""

import importlib
import inspect
from pathlib import Path

import pytest
from isolation import run_python

import cittert as ct
from cittert._base import process

# Each public module, and what it needs. The interface of cittert.galario is fixed by galario, and tested with it.
MODULES = {"cittert": "numpy", "cittert.jax": "jax", "cittert.torch": "torch", "cittert.plot": "matplotlib"}


def described(name, value):
    function = value.__init__ if isinstance(value, type) else getattr(value, "__func__", value)
    if not inspect.isfunction(function):
        return name
    parameters = inspect.signature(value).parameters.values()
    return f"{name}{inspect.Signature([part.replace(annotation=part.empty) for part in parameters])}"


def public_lines(module):
    for name in module.__all__:
        value = getattr(module, name)
        yield f"{module.__name__}: {described(name, value)}"
        if isinstance(value, type) and not issubclass(value, Warning):
            for member in dir(value):
                if not member.startswith("_") and member not in getattr(value, "__dataclass_fields__", ()):
                    yield f"{module.__name__}: {described(f'{name}.{member}', getattr(value, member))}"


@pytest.mark.parametrize("module", MODULES)
def test_public_names_and_signatures(module):
    """Lines may be added to the file, and keywords to a line. Any other change breaks somebody's program."""
    pytest.importorskip(MODULES[module])
    recorded = (Path(__file__).parent / "public_names.txt").read_text().splitlines()
    assert set(public_lines(importlib.import_module(module))) == {line for line in recorded if f"{module}: " in line}


def test_nothing_else_is_public():
    names = {name for name, value in vars(ct).items() if not name.startswith("_") and not inspect.ismodule(value)}
    assert names <= set(ct.__all__)


def test_no_optional_library_is_imported_unasked():
    code = "import sys, cittert; cittert.sample(cittert.Point([1]), [1], [1]); print(*sys.modules)"
    imported = run_python("-c", code).split()
    assert {"astropy", "casacore", "cupy", "jax", "matplotlib", "scipy", "torch"}.isdisjoint(imported)


def test_the_module_describes_the_machine():
    description = run_python("-m", "cittert")
    for fact in ct.__version__, "SIMD", "FFT engine", "threads", *ct.devices():
        assert fact in description
    assert ("not usable" in description) == (ct.devices() == ["cpu"])


@pytest.mark.parametrize("wheels", [["cu13"], ["cuda_nvrtc", "cufft", "nvjitlink"]], ids=["CUDA 13", "CUDA 12"])
def test_nvidia_wheels_are_found_on_the_import_path(wheels, tmp_path, monkeypatch):
    folders = [tmp_path / "nvidia" / wheel / "lib" for wheel in wheels]
    for folder in folders:
        folder.mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path)
    assert process.cuda_wheel_folders()[: len(folders)] == list(map(str, folders))
