"""Real files from telescopes and from other programs."""

import gzip
import warnings

import numpy as np
import pytest
from references import LIGHT

import cittert as ct

from .support import assert_same, public_data


def test_as209_in_two_formats():
    archive, table = ct.read(public_data("as209.npz")), ct.read(public_data("as209_frank.txt"))
    assert (len(archive), len(table)) == (6516, 196)
    _, in_archive, in_table = np.intersect1d(archive.u, table.u, return_indices=True)
    assert len(in_table) == 136
    assert_same(archive.select(in_archive), table.select(in_table))


def test_as209_scatter_between_neighbours_is_close_to_that_about_the_best_model():
    data = ct.read(public_data("as209.npz"))
    about_the_model = 2 * len(data) / 15637.9
    assert 0.85 * about_the_model < data.weight_scale() < about_the_model


def test_galario_table_needs_its_wavelength():
    path = public_data("galario_uvtable.txt")
    with pytest.raises(ValueError, match="pass wavelength="):
        ct.read(path)
    u, v, real, imaginary, weights = np.loadtxt(path).T
    assert_same(ct.read(path, wavelength=1e-3), ct.Visibilities(u / 1e-3, v / 1e-3, real + 1j * imaginary, weights))


def test_m87_uvfits_equals_its_csv():
    pytest.importorskip("astropy")
    uvfits, csv = ct.read(public_data("m87.uvfits")), ct.read(public_data("m87.csv"))
    assert len(uvfits) == 2367
    assert np.abs(uvfits.vis - csv.vis).max() < 2e-6
    np.testing.assert_allclose([uvfits.u, uvfits.v, uvfits.frequency], [csv.u, csv.v, csv.frequency], rtol=1e-7)
    np.testing.assert_allclose(uvfits.weights, csv.weights, rtol=1e-5)


def test_m87_infinite_weights_are_left_out_aloud():
    pytest.importorskip("astropy")
    with pytest.raises(ValueError, match="nothing is left: .*a weight of NaN or inf"):
        ct.read(public_data("m87.uvfits"), polarisation="RL")


def test_mojave_polarisation_equals_that_from_pyuvdata():
    path, pyuvdata = public_data("mojave.uvfits"), pytest.importorskip("pyuvdata")
    from astropy.utils import iers

    with iers.conf.set_temp("auto_download", False), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs = pyuvdata.UVData.from_file(str(path), run_check=False)
    # pyuvdata conjugates what it reads, and turns the baselines round.
    rr, ll, rl, lr = np.moveaxis(theirs.data_array.conj(), 2, 0)
    for stokes, hands, vis in [
        ("Q", [2, 3], (rl + lr) / 2),
        ("U", [2, 3], (rl - lr) / 2j),
        ("V", [0, 1], (rr - ll) / 2),
    ]:
        data, kept = ct.read(path, stokes=stokes), ~theirs.flag_array[..., hands].any(axis=2)
        np.testing.assert_allclose(data.vis, vis[kept], atol=1e-6)
        np.testing.assert_allclose(data.weights, 4 / (1 / theirs.nsample_array[kept][:, hands]).sum(axis=1), rtol=1e-6)
        rows = np.nonzero(kept)[0]
        np.testing.assert_allclose(data.w, -theirs.uvw_array[rows, 2] * data.frequency / LIGHT, rtol=1e-6)
        np.testing.assert_allclose(data.time, (theirs.time_array[rows] - 2400000.5) * 86400, rtol=0, atol=0.01)
        assert np.array_equal(data.antenna2, theirs.ant_2_array[rows])


def test_paper_in_two_formats():
    pytest.importorskip("astropy")
    pytest.importorskip("casacore")
    paths = [public_data("paper.uvfits"), public_data("paper.ms.tar.gz")]
    for path in paths:
        with pytest.raises(ValueError, match="no Stokes I.*choose from XY with polarisation="):
            ct.read(path)
    uvfits, ms = (ct.read(path, polarisation="xy") for path in paths)
    assert len(ms) == 285 * 9  # two of its eleven channels are exactly 0, and not flagged
    assert_same(uvfits, ms, rtol=1e-7)


def test_alma_measurement_set(tmp_path):
    tables = pytest.importorskip("casacore.tables")
    data = ct.read(public_data("alma.ms.tar.gz"), field="GAMA567624")
    assert len(data) == 40 * 11
    data.write_ms(tmp_path / "copy.ms", np.zeros(len(data)), residual=True)
    with tables.table(str(tmp_path / "copy.ms"), ack=False) as ms:
        vis, weights, uvw = (ms.getcol(name) for name in ("DATA", "WEIGHT", "UVW"))
    weights = weights[:, None] * (vis != 0)  # one hand of one sample is a dropout
    np.testing.assert_allclose(data.vis, ((vis * weights).sum(2) / weights.sum(2)).ravel(), atol=1e-6)
    np.testing.assert_allclose(data.v, np.outer(uvw[:, 1], data.frequency[:11]).ravel() / LIGHT)


@pytest.mark.parametrize("name", ["m87.uvfits", "paper.ms.tar.gz", "as209.npz"])
def test_truncated_files(tmp_path, name):
    pytest.importorskip("astropy")
    whole = public_data(name).read_bytes()
    for length in (100, 3000, len(whole) // 2, len(whole) - 4000, len(whole) - 2870):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated"):
            ct.read(tmp_path / name)


def test_compressed_uvfits(tmp_path):
    pytest.importorskip("astropy")
    (tmp_path / "m87.uvfits.gz").write_bytes(gzip.compress(public_data("m87.uvfits").read_bytes(), 1))
    assert_same(ct.read(tmp_path / "m87.uvfits.gz"), ct.read(public_data("m87.uvfits")), rtol=0)
