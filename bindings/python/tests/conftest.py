"""Fixtures for all tests. Those that need a GPU skip without one, or fail when CITTERT_REQUIRE_GPU=1."""

import os
import sys

import pytest

import cittert as ct

# Left to itself, JAX takes most of a GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def gpu():
    if "cuda:0" not in ct.devices():
        if os.environ.get("CITTERT_REQUIRE_GPU") == "1":
            pytest.fail("CITTERT_REQUIRE_GPU=1, but no GPU is usable; `python -m cittert` says why")
        pytest.skip("no usable GPU")
    return "cuda:0"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")


@pytest.fixture(params=["double", "single"])
def precision(request):
    return request.param
