"""The files that earlier releases stored open whole. They stand for users' own, and must never be made again."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from contents import contents, opened

import cittert as ct

STORED = Path(__file__).parent / "stored"
RECORDS = {
    f"{path.parent.name}/{name}": record
    for path in STORED.glob("*/contents.json.gz")
    for name, record in json.loads(gzip.decompress(path.read_bytes())).items()
}
# These are computed on opening, at a plan's tolerance or by a fit. All else is stored to the bit.
COMPUTED = ("/chi2", "/psf", "/response", "/beam/major", "/beam/minor", "/beam/pa", "/beam/area")
# Closures are now compared under free gains. The quantities that gave these values are still checked.
REDEFINED = {("0.2.0/closures.pickle", key) for key in ("/chi2", "/plan/chi2")}


@pytest.mark.parametrize("name", RECORDS)
def test_a_file_holds_what_its_release_found_in_it(name):
    found = dict(contents(opened(STORED / name)))
    for key, expected in RECORDS[name].items():
        if (name, key) in REDEFINED:
            continue
        if np.asarray(expected).dtype.kind == "f":
            bound = (1e-5 if key.endswith(COMPUTED) else 1e-12) * np.nan_to_num(np.abs(expected), posinf=0).max(
                initial=0
            )
            np.testing.assert_allclose(found[key], expected, rtol=0, atol=bound, err_msg=key)
        else:
            assert found[key] == expected, key


# The files of 0.1.0 lie directly in `stored`, and results.npz has the χ² that it computed from them.
def unpickled(name):
    return pickle.loads((STORED / f"{name}.pickle").read_bytes())


def assert_chi2_as_released(plan, model, name):
    with np.load(STORED / "results.npz") as results:
        np.testing.assert_allclose(plan.chi2(model), results[f"chi2 {name}"], rtol=1e-8, err_msg=name)


def test_plans_and_models_of_the_first_release():
    for beam, plan in unpickled("plans").items():
        assert (plan.beam, plan.tolerance) == (unpickled("beams")[beam], 1e-10)
        for name, model in unpickled("models").items():
            assert_chi2_as_released(plan, model, f"{name} {beam}")


def test_beams_and_visibilities_of_the_first_release():
    for name, beam in unpickled("beams").items():
        plan = unpickled("visibilities").plan(beam=beam, exact_beam=False, tolerance=1e-10)
        assert_chi2_as_released(plan, unpickled("models")["sum"], f"sum {name}")


@pytest.mark.parametrize("name", ["visibilities.pickle", "table.npz", "table.txt", "table.txt.gz"])
def test_visibilities_of_the_first_release(name):
    data = unpickled("visibilities") if "pickle" in name else ct.read(STORED / name)
    row = np.arange(60.0)
    np.testing.assert_allclose(data.u + 1j * data.v, (1e4 + 6e3 * row) * np.exp(2.4j * row), rtol=1e-12)
    np.testing.assert_allclose(data.vis, 0.1 * np.exp(0.3j * row - row / 30), rtol=1e-12)
    np.testing.assert_array_equal(data.weights, np.where(row % 13 == 5, 0, 100 + row))
    np.testing.assert_array_equal(data.frequency, 2.2e11 if "txt" in name else np.repeat([2.2e11, 2.3e11], 30))
