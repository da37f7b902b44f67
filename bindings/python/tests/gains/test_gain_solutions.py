"""Self-calibration: solutions on other data, in figures and in files, and the names and scans that they go by."""

import pickle

import numpy as np
import pytest
from files.support import public_data

import cittert as ct
from cittert import deg

from .support import blob, gaussian, observed, tracks, true_gains

ROWS = tracks(8, 4, 3)
NAMES = [f"DA{41 + number}" for number in range(8)]
ERRORS = {"phase": 60 * deg, "amplitude": 0.1}
FREE, SKY = ct.Gains(np.inf, np.inf), blob(0.01, 0.2)
DATA = observed(ROWS, snr=1e9, **ERRORS).replace(antenna_names=NAMES)
SOLUTIONS = DATA.plan(gains=FREE).solve_gains(SKY)


def test_they_correct_another_sky_on_the_same_antennas():
    other = gaussian(ROWS["u"], ROWS["v"], 0.003, 0.05, dra=0.4)
    spoiled = observed(ROWS, other, snr=1e9, **ERRORS)
    corrected = SOLUTIONS.apply(spoiled)
    np.testing.assert_allclose(corrected.vis, other, atol=1e-8)
    np.testing.assert_allclose(corrected.weights, spoiled.weights * abs(true_gains(ROWS, **ERRORS)[1]) ** 2, rtol=1e-5)


def test_names_count_before_numbers():
    renumbered = DATA.replace(antenna1=7 - DATA.antenna1, antenna2=7 - DATA.antenna2, antenna_names=NAMES[::-1])
    np.testing.assert_allclose(SOLUTIONS.apply(renumbered).vis, gaussian(DATA.u, DATA.v), atol=1e-8)


@pytest.mark.parametrize(("gains", "is_flagged"), [(FREE, True), (ct.Gains(1.0, 0.1), False)])
def test_an_antenna_with_no_solution(gains, is_flagged):
    has_it = DATA.antenna2 == 7
    solutions = DATA.replace(weights=DATA.weights * ~has_it).plan(gains=gains).solve_gains(SKY)
    assert np.array_equal(solutions.apply(DATA).weights == 0, has_it & is_flagged)


def test_data_that_they_do_not_cover_are_refused():
    with pytest.raises(ValueError, match="no interval at time"):
        SOLUTIONS.apply(DATA.replace(time=DATA.time + 200))
    with pytest.raises(ValueError, match="none of the antennas"):
        SOLUTIONS.apply(DATA.replace(antenna_names=[f"ea{number}" for number in range(8)]))
    with pytest.raises(ValueError, match="antenna1"):
        SOLUTIONS.apply(ct.Visibilities(DATA.u, DATA.v, DATA.vis, DATA.weights))


def test_their_errors_are_their_scatter():
    rows, pulls = tracks(20, 12, 2), []
    for seed in range(4):
        solutions = observed(rows, snr=3000, seed=seed, **ERRORS).plan(gains=FREE).solve_gains(SKY)
        true = true_gains(rows, seed=seed, **ERRORS)[0]
        ratio = np.log(solutions.gain / (true / np.exp(1j * np.angle(true[:, :1]))).ravel())
        others, errors = solutions.antenna > 0, np.array([solutions.amplitude_error, solutions.phase_error])
        pulls.append(np.array([ratio.real, ratio.imag])[:, others] / errors[:, others])
    np.testing.assert_allclose(np.std(pulls, axis=(0, 2)), 1, atol=0.15)


def test_the_figure_holds_every_gain():
    pytest.importorskip("matplotlib.pyplot")
    phases, amplitudes = SOLUTIONS.plot()
    assert [text.get_text() for text in phases.get_legend().texts] == NAMES
    for ax, values in (phases, np.degrees(SOLUTIONS.phase)), (amplitudes, 100 * SOLUTIONS.log_amplitude):
        np.testing.assert_allclose([bars[0].get_ydata() for bars in ax.containers], values.reshape(4, 8).T)
    (only,) = DATA.plan(gains=ct.Gains(interval=np.inf)).solve_gains(SKY).plot()
    assert [label.get_text() for label in only.get_xticklabels()] == NAMES


def test_names_and_scans_are_stored(tmp_path):
    data = DATA.replace(scan=DATA.time // 800)
    data.write(tmp_path / "data.npz")
    for again in ct.read(tmp_path / "data.npz"), pickle.loads(pickle.dumps(data)):
        assert again.antenna_names == {(0, number): name for number, name in enumerate(NAMES)}
        assert np.array_equal(again.scan, data.scan)
    assert np.array_equal(pickle.loads(pickle.dumps(SOLUTIONS)).apply(DATA).vis, SOLUTIONS.apply(DATA).vis)


def test_an_average_over_scans():
    found = DATA.average(time="scan")
    np.testing.assert_allclose(np.sort(found.vis), np.sort(DATA.vis.reshape(4, 3, -1).mean(axis=1).ravel()))
    assert np.unique(found.time).tolist() == [30, 430, 830, 1230]
    # Stated scans need no pause between them.
    assert len(DATA.replace(scan=2 * (DATA.time // 400) + (DATA.time % 400 > 0)).average(time="scan")) == 8 * 28


def test_the_antennas_and_scans_of_a_measurement_set():
    pytest.importorskip("casacore.tables")
    data = ct.read(public_data("alma.ms.tar.gz"))
    assert all(name[:2] in ("DA", "DV", "PM", "CM") for name in data.antenna_names.values())
    assert data.scan is not None


def test_the_stations_of_a_uvfits_file():
    pytest.importorskip("astropy")
    assert " ".join(ct.read(public_data("m87.uvfits")).antenna_names.values()) == "AA AP AZ JC LM PV SM"
