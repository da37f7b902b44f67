"""NumPy archives, and the tables that `write` makes."""

from pathlib import Path

import numpy as np
import pytest
from references import LIGHT

import cittert as ct

from .support import assert_same, noise

DATA = noise(20)
FRANK = {"u": DATA.u, "v": DATA.v, "V": DATA.vis, "weights": DATA.weights}


class Tripwire:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.npz"


@pytest.mark.parametrize("units", [np.array(Tripwire()), {"u": "lambda", "v": "lambda", "V": "Jy", "weights": "Jy^-2"}])
def test_frank_layout_beside_its_pickled_units(path, units):
    np.savez(path, units=units, **FRANK)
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
    with pytest.raises(ValueError, match="'freqs' is in no clear unit; pass wavelength="):
        ct.read(path)
    assert ct.read(path, wavelength=1e-3).frequency[0] == LIGHT / 1e-3


@pytest.mark.parametrize(
    ("keys", "scale"),
    [
        ({"units": "m", "wavelength": 1e-3}, 1e3),
        ({"uv_unit": b"metres", "freq": np.full(20, LIGHT * 1e3)}, 1e3),
        ({"u_unit": "km", "v_unit": "km", "V_unit": "Jy", "wavelength_mm": 1.0}, 1e6),
        ({"units": ["klambda", "klambda", "Jy", "Jy^-2"], "nu": LIGHT / 1e6, "nu_unit": "GHz"}, 1e3),
        ({"frequency": LIGHT * 1e3, "wavelength": 1e-3, "time_unit": "s", "freq_width": 2e6, "field": 3}, 1),
    ],
)
def test_stated_units_and_wavelengths(path, keys, scale):
    np.savez(path, w=DATA.u, **keys, **FRANK)
    data = ct.read(path)
    assert_same(data, DATA.replace(u=DATA.u * scale, v=DATA.v * scale))
    np.testing.assert_allclose([data.w, data.frequency], [DATA.u * scale, np.full(20, LIGHT * 1e3)])


def test_stated_flags_and_stokes(path):
    flags = np.arange(20) % 3 == 0
    np.savez(path, flags=flags, stokes="Q", **FRANK | {"V": np.where(flags, np.nan, DATA.vis)})
    data = ct.read(path)
    assert np.array_equal(data.weights, DATA.weights * ~flags) and data.stokes == "Q"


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
        (FRANK | {"units": "m"}, {}, "pass wavelength="),
        (FRANK | {"units": "m"}, {"units": "lambda"}, "in m, which contradicts"),
        (FRANK | {"u_unit": "m", "v_unit": "km"}, {}, "the units m and km"),
        (FRANK | {"flux_unit": "mJy"}, {}, "'flux_unit' gives the unit 'mJy'.*Visibilities"),
        (FRANK | {"units": {"u": "m", "other": Tripwire()}}, {}, "names the unit 'm' in a pickle"),
        (FRANK | {"header": {"units": ["lambda", "mJy"]}}, {}, "names the unit 'mJy' in a pickle"),
        (FRANK | {"wavelength": 1.3}, {}, "'wavelength' is in no clear unit"),
        (FRANK | {"wavelength": 1e-3, "freq": 1e11}, {}, "contradict each other"),
        (FRANK | {"freq": [1e11, 2e11]}, {}, r"'freq' has shape \(2,\)"),
        (FRANK | {"flag": np.arange(20)}, {}, "'flag' must be 0"),
        (FRANK | {"mask": np.ones(20, bool)}, {}, "save it as flag"),
        (FRANK | {"field": np.arange(20) % 2}, {}, "several fields"),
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
@pytest.mark.parametrize("frequency", [None, 2.3e11, np.linspace(2e11, 3e11, 20)], ids=["none", "one", "many"])
@pytest.mark.parametrize("stokes", [None, "Q"])
def test_what_is_written_reads_back_exactly(tmp_path, name, frequency, stokes):
    DATA.replace(frequency=frequency, stokes=stokes).write(tmp_path / name)
    data = ct.read(tmp_path / name)
    assert_same(data, DATA, rtol=0)
    assert data.frequency is None if frequency is None else np.all(data.frequency == frequency)
    assert data.stokes == stokes
    assert [entry.name for entry in tmp_path.iterdir()] == [name]


def test_files_open_as_frank_opens_them(tmp_path):
    data = DATA.replace(frequency=np.linspace(2e11, 3e11, 20))
    data.write(tmp_path / "a.npz")
    data.write(tmp_path / "a.txt")
    u, v, real, imaginary, weights = np.genfromtxt(tmp_path / "a.txt").T
    assert_same(ct.Visibilities(u, v, real + 1j * imaginary, weights), DATA, rtol=0)
    with np.load(tmp_path / "a.npz") as archive:
        assert_same(ct.Visibilities(*(archive[key] for key in FRANK)), DATA, rtol=0)
    assert np.array_equal(ct.read(tmp_path / "a.npz").frequency, data.frequency)


def test_a_stored_table_of_format_2(read):
    text = (Path(__file__).parent / "visibilities-format-2.txt").read_text()
    data = read(text)
    assert_same(data, ct.Visibilities([1e5, 2e5], [3e5, -4e5], [0.5 + 0.25j, -1j], [100, 200]), rtol=0)
    assert (list(data.frequency), data.stokes) == ([2.3e11, 2.32e11], "Q")
    with pytest.raises(ValueError, match="later release"):
        read(text.replace("format 2", "format 3"))
    with pytest.raises(ValueError, match="stokes is 'Q, U'"):
        read(text + text.replace("= Q", "= U"))


def test_text_refuses_smoothed_channels(tmp_path):
    labels = {"time": 0, "antenna1": 0, "antenna2": 1, "channel": np.arange(20)}
    data = DATA.replace(**labels, spectral_response=ct.Hanning(1))
    with pytest.raises(ValueError, match="smoothed.*npz"):
        data.write(tmp_path / "a.txt")
    assert not list(tmp_path.iterdir())
    for harmless in data.select(data.channel == 3), data.replace(spectral_response=None):
        harmless.write(tmp_path / "a.txt")
        assert_same(ct.read(tmp_path / "a.txt"), harmless)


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
