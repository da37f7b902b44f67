"""An observation held as spectra behaves as the same rows in a flat table do, and takes less room."""

import pickle
import tracemalloc

import numpy as np
import pytest
import standard_observation

import cittert as ct
from cittert import arcsec

from .measurement_sets import column, put
from .mosaics import write_mosaic
from .support import LABELS, assert_whole, stored

SKY = ct.Gaussian(1.0, 0.01 * arcsec, dra=9 * arcsec, ddec=5 * arcsec, spectral_index=2, reference_frequency=230e9)


@pytest.fixture(scope="module")
def ragged(tmp_path_factory):
    """Two executions whose spectra have lost different channels."""
    path = write_mosaic(tmp_path_factory.mktemp("ragged") / "a.ms", dishes=(12.0, 7.0))
    flags = column(path, "FLAG")
    put(path, FLAG=flags | (np.random.default_rng(0).random((*flags.shape[:2], 1)) < 0.3))
    return ct.read(path)


def as_table(data):
    columns = {name: getattr(data, name) for name in ("w", *LABELS)}
    return ct.Visibilities(data.u, data.v, data.vis, data.weights, data.frequency, **columns)


def selections(data):
    random = np.random.default_rng(1)
    return [slice(None), slice(None, None, -1), random.random(len(data)) < 0.5, random.integers(len(data), size=300)]


def test_a_plan_of_spectra_is_that_of_their_flat_columns(ragged, device):
    calibration = ct.Calibration(gain=[1.0, 0.9])
    beams = [ct.GaussianBeam(30 * arcsec, dra=one.dra, ddec=one.ddec) for one in ragged.pointings]
    for rows in selections(ragged):
        data = ragged.select(rows)
        options = {"beam": beams, "exact_beam": False, "device": device}
        columns = {name: getattr(data, name) for name in ("frequency", "w", "pointing", "dataset")}
        flat, plan = ct.Plan(data.u, data.v, data.vis, data.weights, **columns, **options), data.plan(**options)
        assert np.array_equal(plan.sample(SKY, calibration), flat.sample(SKY, calibration))
        assert plan.chi2(SKY, calibration) == flat.chi2(SKY, calibration)


def test_selecting_joining_and_averaging_agree_with_a_table(ragged):
    for rows in selections(ragged):
        results = []
        for data in (ragged, as_table(ragged)):
            chosen = data.select(rows)
            results.append([chosen, chosen.join(data, align=False), chosen.average(time=13, channels=3)])
        for found, expected in zip(*results, strict=True):
            for name in ("u", "v", "w", "vis", "weights", "frequency", *LABELS):
                np.testing.assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-12, err_msg=name)


def test_pickles_and_npz_files_hold_all(ragged, tmp_path):
    for rows in selections(ragged):
        data = ragged.select(rows)
        data.write(tmp_path / "a.npz")
        assert_whole(ct.read(tmp_path / "a.npz"), data)
        assert_whole(pickle.loads(pickle.dumps(data)), data)


def test_stored_spectra_open():
    data, archived = stored("visibilities-format-1.5.pickle"), stored("visibilities-format-1.5.npz")
    assert_whole(archived, data)
    assert data.stokes == archived.stokes == "V"
    assert len(data.pointings) == 6 and 0 < len(data) < 4 * 36
    assert set(data.integration_time) == set(archived.integration_time) == {6.0}


def test_a_sample_takes_little_more_than_its_visibility(tmp_path):
    path = standard_observation.write(tmp_path / "a.ms", times=2)
    ct.read(path)
    tracemalloc.start()
    data = ct.read(path)
    data.plan()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 20 * len(data)
