"""What files say of their channels, and how that lasts."""

import pickle

import numpy as np
import pytest

import cittert as ct
from cittert import arcsec

from .smoothed import spectra
from .support import assert_whole, noise, public_data, stored
from .test_command_info import facts

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def described(tmp_path):
    """Reads a set with two windows, whose channels have these effective widths and resolutions, in channels."""
    from .measurement_sets import put
    from .test_measurement_sets import FREQUENCIES, build

    def described(effective, resolution=(1, 1), frames=(1, 1)):
        path, widths = build(tmp_path / "a.ms"), list(map(np.gradient, FREQUENCIES))
        put(path, TIME=np.arange(10.0))
        put(path / "SPECTRAL_WINDOW", CHAN_WIDTH=widths, MEAS_FREQ_REF=frames)
        for name, factors in ("EFFECTIVE_BW", effective), ("RESOLUTION", resolution):
            put(path / "SPECTRAL_WINDOW", **{name: [factors[row] * abs(widths[row]) for row in (0, 1)]})
        return ct.read(path, field="disc")

    return described


# The first five are from the table of spectral averaging in ALMA's Technical Handbook.
@pytest.mark.parametrize(
    ("effective", "resolution", "binning"),
    [
        (2.667, 2, 1),
        (3.200 / 2, 2.312 / 2, 2),
        (4.923 / 4, 3.970 / 4, 4),
        (8.828 / 8, 1, 8),
        (16.787 / 16, 1, 16),
        (2, 2, 1),
        (1, 1, 0),
        (1.5, 1.2, None),
        (0, 0, None),
        (np.nan, np.inf, None),
    ],
)
def test_the_binning_follows_from_the_widths(described, effective, resolution, binning):
    data = described([effective] * 2, [resolution] * 2)
    assert [window.binning for window in data.windows.values()] == [binning] * 2
    assert data.spectral_response == (ct.Hanning(binning) if binning else None)


def test_each_window_has_its_own(described, tmp_path):
    data = described([8 / 3, 1.6], [2, 1.156], frames=[5, 1])
    assert data.windows == {(0, 0): (1e9, 8 / 3 * 1e9, 2e9, "TOPO", 1), (0, 1): (1e9, 1.6e9, 1.156e9, "LSRK", 2)}
    assert (data.frame, data.spectral_response) == (None, None)
    second = data.replace(weights=data.weights * data.spw)
    assert (second.frame, second.spectral_response) == ("LSRK", ct.Hanning(2))
    pieces = [piece.windows for piece in ct.read_pieces(tmp_path / "a.ms", field="disc", rows=3)]
    assert len(pieces) > 2 and {key: window for piece in pieces for key, window in piece.items()} == data.windows
    said = facts(data)["Channels"]
    assert "in window 0: 1 GHz (1300 km/s) wide, in the frame TOPO, Hanning-smoothed in window 1" in said
    assert said.endswith("LSRK, Hanning-smoothed and binned by 2")


def test_a_set_that_describes_no_channels(mosaic):
    assert set(mosaic.windows.values()) == {(None,) * 5}
    assert "Channels" not in facts(mosaic) and noise(3).windows == {}


def test_a_real_set_from_alma():
    pytest.importorskip("casacore")
    data = ct.read(public_data("alma.ms.tar.gz"))
    assert (data.frame, data.spectral_response, data.windows[0, 0].width) == ("TOPO", ct.Hanning(), 488281.25)
    assert facts(data)["Channels"] == "488.3 kHz (1.31 km/s) wide, in the frame TOPO, Hanning-smoothed"


@pytest.mark.parametrize(
    ("cards", "frame"),
    [({}, None), ({"SPECSYS": "BARYCENT", "VELREF": 3}, "BARY"), ({"VELREF": 257}, "LSRK"), ({"VELREF": 0}, None)],
)
def test_uvfits(tmp_path, cards, frame):
    from .test_uvfits import uvfits, with_cards

    with_cards(uvfits(), **cards).writeto(tmp_path / "a.uvfits")
    windows = ct.read(tmp_path / "a.uvfits").windows
    assert windows == {(0, 0): (1e6, None, None, frame, None), (0, 1): (2e6, None, None, frame, None)}


def test_they_survive(tmp_path):
    first, second = spectra(frame="lsrk"), spectra(binning=2, frame="TOPOCENT", spw=4)
    data = first.join(second, spectra(spectral_response=None))
    expected = {(0, 0): ("LSRK", 1), (1, 4): ("TOPO", 2), (2, 0): (None, None)}
    data.write(tmp_path / "a.npz")
    changed = data.shift(dra=arcsec).replace(weights=2.0).select(slice(None, None, -3)).deproject(inc=1, pa=0)
    for other in data, changed, pickle.loads(pickle.dumps(data)), ct.read(tmp_path / "a.npz"), data.average(time=60):
        assert {key: (window.frame, window.binning) for key, window in other.windows.items()} == expected
    assert data.select(dataset=1).replace(spw=0, dataset=None).spectral_response == ct.Hanning(2)
    assert data.replace(frame="BARY").frame == "BARY"
    assert first.replace(spectral_response=None).windows == {(0, 0): (None, None, None, "LSRK", 0)}


def test_stored_windows_open():
    (data, model), archived = stored("visibilities-format-1.2.pickle"), stored("visibilities-format-1.2.npz")
    assert_whole(archived, data)
    expected = {(0, 0): (None, None, None, "LSRK", 1), (1, 0): (None, None, None, "TOPO", 2)}
    assert archived.windows == data.windows == expected
    assert (model.frame, model.pixels.shape) == ("LSRK", (3, 8, 8))


@pytest.mark.parametrize("change", [{"windows": b"[]"}, {"windows": b'[{"hue": 1}]'}, {"window_values": [7]}])
def test_damaged_windows(tmp_path, change):
    spectra().write(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as archive:
        np.savez(tmp_path / "b.npz", **dict(archive) | change)
    with pytest.raises(ValueError, match="damaged"):
        ct.read(tmp_path / "b.npz")


def test_averaged_widths(described):
    windows = described([8 / 3, 1], [2, 1]).average(channels=2).windows
    assert windows[0, 0] == (2e9, pytest.approx(3.2e9), None, "LSRK", 2)
    assert windows[0, 1] == (2e9, 2e9, None, "LSRK", 0)


def test_bad_input():
    with pytest.raises(ValueError, match="frame is 'LSR', but must be None or one of REST, LSRK"):
        noise(3).replace(frame="LSR")
    with pytest.raises(TypeError, match=r"spectral_response is 2, but must be a cittert\.Hanning"):
        noise(3).replace(spectral_response=2)
