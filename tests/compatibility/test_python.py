"""A Python program of cittert 0.1.0 gets the numbers that it got then, and the files that it stored open."""

import ast
import importlib
import inspect
import pickle
from functools import reduce
from pathlib import Path

import numpy as np
import program
import pytest

import cittert as ct

STORED = Path(__file__).parent / "stored"
RESULTS = dict(np.load(STORED / "results.npz"))
PUBLIC_NAMES = [line.split(": ") for line in (Path(__file__).parent / "public_names.txt").read_text().splitlines()]
NEEDS = {"cittert": "numpy", "cittert.jax": "jax", "cittert.torch": "torch", "cittert.plot": "matplotlib"}
# These take no tolerance, and work at the default of 1e-6. The rest ask for 1e-10.
AT_THE_DEFAULT_TOLERANCE = {"to_image", "galario"}

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning", "error::FutureWarning")


def unpickled(name):
    return pickle.loads((STORED / f"{name}.pickle").read_bytes())


def assert_as_released(found, name):
    expected = RESULTS[name]
    bound = (2e-6 if name in AT_THE_DEFAULT_TOLERANCE else 1e-8) * np.abs(expected).max()
    assert np.shape(found) == expected.shape, name
    np.testing.assert_allclose(found, expected, rtol=0, atol=bound, err_msg=name)


def assert_same_rows(found, expected):
    for column in "u", "v", "vis", "weights", "frequency":
        np.testing.assert_allclose(getattr(found, column), getattr(expected, column), rtol=1e-12, err_msg=column)


def test_the_program_gets_the_same_numbers():
    found = program.results()
    assert found.keys() == RESULTS.keys()
    for name, value in found.items():
        assert_as_released(value, name)


def test_pickled_plans_and_models():
    for beam, plan in unpickled("plans").items():
        assert (plan.beam, plan.tolerance) == (program.beams()[beam], 1e-10)
        for name, model in unpickled("models").items():
            assert_as_released(plan.chi2(model), f"chi2 {name} {beam}")


def test_pickled_beams_and_visibilities():
    data = unpickled("visibilities")
    assert_same_rows(data, program.observation())
    for name, beam in unpickled("beams").items():
        assert_as_released(data.plan(beam=beam, tolerance=1e-10).chi2(program.models()["sum"]), f"chi2 sum {name}")


def test_an_npz_table():
    assert_same_rows(ct.read(STORED / "table.npz"), program.observation())


@pytest.mark.parametrize("name", ["table.txt", "table.txt.gz"])
def test_a_text_table(name):
    assert_same_rows(ct.read(STORED / name), program.observation().replace(frequency=program.CHANNELS[0]))


@pytest.mark.parametrize("module", NEEDS)
def test_every_name_remains_and_takes_its_arguments(module):
    pytest.importorskip(NEEDS[module])
    for line in (line for owner, line in PUBLIC_NAMES if owner == module):
        name, _, parameters = line.partition("(")
        value = reduce(getattr, name.split("."), importlib.import_module(module))
        if parameters:
            released = ast.parse(f"def released({parameters}: ...").body[0].args
            positional = [argument.arg for argument in released.posonlyargs + released.args]
            required = positional[: len(positional) - len(released.defaults)]
            keywords = dict(zip((argument.arg for argument in released.kwonlyargs), released.kw_defaults, strict=True))
            signature = inspect.signature(value)
            assert list(signature.parameters)[: len(positional)] == positional, line
            signature.bind(*positional, **keywords)
            signature.bind(*required, **{name: None for name, default in keywords.items() if default is None})
