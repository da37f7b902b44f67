"""Runs every Python and console block of the README and the manual, page by page, in a scratch folder.

A line such as ``<!-- needs: gpu, torch -->`` before a fence skips that block where a need is not met. A need is
``gpu``, ``data`` (the files of ../shared/data, which then appear in the folder) or the name of a module.
A block that needs ``slow`` is left to tests/statistics/test_slow_examples.py.
It also checks that the reference, which is made from the docstrings, leaves nothing out.
"""

import functools
import importlib.util
import pkgutil
import re
import shlex
import sys
import types
from pathlib import Path

import pytest
from isolation import run_python

import cittert

ROOT = Path(__file__).parents[3]
DATA = ROOT.parent / "shared" / "data"
BLOCK = re.compile(r"^(?:<!-- needs: ([^\n]*?) -->\n+)?```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text())]


def is_met(need, request):
    if need == "gpu":
        try:
            return bool(request.getfixturevalue("gpu"))
        except pytest.skip.Exception:
            return False
    if need == "slow":
        return False
    return DATA.is_dir() if need == "data" else importlib.util.find_spec(need) is not None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # A real module, so that what a page defines can be pickled.
    module = types.ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", module)
    text, unmet = page.read_text(), set()
    for block in BLOCK.finditer(text):
        needs = re.findall(r"[\w.]+", block[1] or "")
        if missing := {need for need in needs if not is_met(need, request)}:
            unmet |= missing
            continue
        if "data" in needs:
            for file in DATA.iterdir():
                if not (tmp_path / file.name).exists():
                    (tmp_path / file.name).symlink_to(file)
        if block[2] == "console":
            for line in block[3].splitlines():
                run_python("-m", *shlex.split(line.removeprefix("$ ")))
            continue
        # Padding makes a traceback give the line of the page.
        exec(compile("\n" * text.count("\n", 0, block.start(3)) + block[3], str(page), "exec"), vars(module))
    if unmet:
        pytest.skip(f"the blocks of {page.name} that need {', '.join(sorted(unmet))} did not run; the others passed")


def test_the_reference_has_every_public_name():
    text = "".join(page.read_text() for page in ROOT.glob("docs/reference/*.md"))
    listed = re.findall(r"^::: cittert\.(\S+)", text, re.MULTILINE)
    assert set(cittert.__all__) <= set(listed)

    # The site passes over a member that has no docstring.
    unlisted = []
    for path in set(listed) - {"jax", "torch"}:
        one = pkgutil.resolve_name(f"cittert.{path}")
        for name, member in vars(one).items() if isinstance(one, type) else []:
            is_code = isinstance(member, types.FunctionType | property | functools.cached_property | classmethod)
            if is_code and not name.startswith("_") and not member.__doc__:
                unlisted.append(f"{path}.{name}")
    assert not unlisted
