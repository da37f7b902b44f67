"""NumPy archives, and the tables that `write` makes."""

import numpy as np
import pytest

import cittert as ct

from .support import LIGHT, assert_same, noise

DATA = noise(20)
FRANK = {"u": DATA.u, "v": DATA.v, "V": DATA.vis, "weights": DATA.weights}


class Tripwire:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.npz"


def test_frank_layout_beside_a_pickle(path):
    np.savez(path, units=np.array(Tripwire()), frequency=230, **FRANK)
    assert_same(ct.read(path), DATA)
    assert ct.read(path).frequency is None
    assert ct.read(path, units="lambda", wavelength=1e-3).frequency[0] == LIGHT / 1e-3


def save_as_uvplot(path, freqs):
    np.savez(path, freqs=freqs, spws=np.zeros(20), header=np.array(Tripwire()), **FRANK)


def test_uvplot_frequencies(path):
    frequency = np.linspace(2.8e11, 3.2e11, 20)
    save_as_uvplot(path, frequency)
    assert_same(ct.read(path), DATA)
    assert np.array_equal(ct.read(path).frequency, frequency)
    assert ct.read(path, wavelength=1e-3).frequency[0] == LIGHT / 1e-3
    with pytest.raises(ValueError, match="its own frequencies"):
        ct.read(path, wavelength=3e-3)


def test_uvplot_without_usable_frequencies(path):
    save_as_uvplot(path, np.array(Tripwire()))
    assert ct.read(path).frequency is None
    save_as_uvplot(path, np.full(20, 230.0))
    with pytest.warns(UserWarning, match="'freqs' is left out"):
        assert ct.read(path).frequency is None


def test_protomidpy_layout(path):
    np.savez_compressed(path, u_obs=DATA.u, v_obs=DATA.v, vis_obs=DATA.vis, wgt_obs=DATA.weights)
    assert_same(ct.read(path), DATA)


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        (FRANK | {"V": np.array([Tripwire()])}, {}, "'V' is damaged or pickled"),
        (FRANK | {"V": DATA.vis.real}, {}, "not complex"),
        (FRANK | {"u": ["a"] * 20}, {}, "'u' does not hold numbers"),
        (FRANK | {"v": DATA.v[1:]}, {}, r"v has shape \(19,\)"),
        (FRANK | {"cittert_format": 2}, {}, "later release"),
        ({"uu": DATA.u, "vv": DATA.v}, {}, "expected the keys u, v, V, weights.*found uu, vv"),
        (FRANK, {"units": "m"}, "contradicts units='m'"),
    ],
)
def test_faults_are_named(path, arrays, options, message):
    np.savez(path, **arrays)
    with pytest.raises(ValueError, match=message):
        ct.read(path, **options)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_truncated_or_damaged(path, save):
    save(path, **FRANK)
    whole = path.read_bytes()
    cut = [whole[:length] for length in range(4, len(whole), 37)]
    for content in [*cut, whole[:200] + bytes(8) + whole[208:]]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            ct.read(path)


@pytest.mark.parametrize("name", ["a.txt", "a.dat.gz", "a.txt.bz2", "a.txt.xz", "a.npz"])
@pytest.mark.parametrize("frequency", [None, 2.3e11])
def test_what_is_written_reads_back_exactly(tmp_path, name, frequency):
    DATA.replace(frequency=frequency).write(tmp_path / name)
    data = ct.read(tmp_path / name)
    assert_same(data, DATA, rtol=0)
    assert data.frequency is None if frequency is None else np.allclose(data.frequency, frequency, rtol=1e-15)
    assert [entry.name for entry in tmp_path.iterdir()] == [name]


def test_files_open_as_frank_opens_them(tmp_path):
    data = DATA.replace(frequency=np.linspace(2e11, 3e11, 20))
    data.write(tmp_path / "a.npz")
    with pytest.warns(UserWarning, match="no column for the 20 frequencies"):
        data.write(tmp_path / "a.txt")
    u, v, real, imaginary, weights = np.genfromtxt(tmp_path / "a.txt").T
    assert_same(ct.Visibilities(u, v, real + 1j * imaginary, weights), DATA, rtol=0)
    with np.load(tmp_path / "a.npz") as archive:
        assert_same(ct.Visibilities(*(archive[key] for key in FRANK)), DATA, rtol=0)
    assert np.array_equal(ct.read(tmp_path / "a.npz").frequency, data.frequency)


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full_disk(file, *_, **__):
        file.write("1 2 3")
        raise OSError("no space left")

    (tmp_path / "a.txt").write_text("old")
    monkeypatch.setattr(np, "savetxt", full_disk)
    with pytest.raises(OSError, match="no space"):
        DATA.write(tmp_path / "a.txt")
    assert [(entry.name, entry.read_text()) for entry in tmp_path.iterdir()] == [("a.txt", "old")]


def test_write_refuses_what_it_cannot_make(tmp_path):
    with pytest.raises(ValueError, match="write_ms makes"):
        DATA.write(tmp_path / "a.ms")
    with pytest.raises(FileNotFoundError, match="there is no folder"):
        DATA.write(tmp_path / "absent" / "a.txt")
