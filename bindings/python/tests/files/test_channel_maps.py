"""The figure of channel maps, and the noise that the other figures quote for smoothed channels."""

import numpy as np
import pytest
from references import LIGHT

import cittert as ct
from cittert import arcsec

from .smoothed import PIXEL_SIZE, REST_FREQUENCY, SPACING, spectra
from .support import brightest, noise

pytest.importorskip("matplotlib")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

STEP = 1e-3 * LIGHT * SPACING / REST_FREQUENCY  # km/s
DATA = spectra(channels=15, baselines=200, times=1)
VIEW = {"field_of_view": 4 * arcsec}


def labels(axes):
    return [ax.texts[-1].get_text() for ax in axes[0]]


def test_a_line_in_one_channel_shows_smoothed_in_its_place_and_at_its_velocity():
    pixels = np.zeros((15, 1, 1))
    pixels[4] = 20
    line = ct.Cube(pixels, PIXEL_SIZE, np.unique(DATA.frequency), dra=1.0 * arcsec, ddec=-0.5 * arcsec)
    data = DATA.simulate(line, spectral_response="auto", seed=1)
    velocities = -STEP * np.array([5.2, 4, 2.9])
    options = {"rest_frequency": REST_FREQUENCY, "velocities": velocities, "spectral_response": "auto"}
    axes = ct.plot.channel_maps(data, line, **options, **VIEW)
    assert axes.shape == (3, 3)
    assert labels(axes) == [f"${-STEP * channel:.2f}$ km s$^{{-1}}$" for channel in (5, 4, 3)]
    for row in axes[:2]:
        np.testing.assert_allclose([brightest(ax) for ax in row], [(flux, 1.0, -0.5) for flux in (5, 10, 5)], atol=0.04)
    sigma = 1e3 / np.sqrt(data.weights[data.channel == 4].sum())
    assert axes[2, 1].images[0].get_array().std() == pytest.approx(sigma, rel=0.3)
    assert len({ax.images[0].norm.vmax for ax in axes[:2].flat}) == 1


def test_the_default_channels_span_the_band_and_executions_share_them():
    both = DATA.join(DATA.replace(frequency=DATA.frequency + 0.01 * SPACING))
    axes = ct.plot.channel_maps(both, **VIEW)
    assert labels(axes) == [f"${230 + 1e-9 * SPACING * channel:.5f}$ GHz" for channel in range(1, 14, 2)]
    wrapped = ct.plot.channel_maps(DATA, count=99, rest_frequency=REST_FREQUENCY, **VIEW)
    assert wrapped.shape == (1, 15) and labels(wrapped)[-1].startswith("$0.00$")
    assert len({round(ax.get_position().y0, 6) for ax in wrapped.flat}) == 3


@pytest.mark.parametrize("order", [1, -1])
def test_each_window_and_field_has_its_own_spacing(order):
    wide = DATA.replace(frequency=232e9 + 64 * SPACING * DATA.channel, spw=1, field=0)
    fields = [DATA.replace(frequency=DATA.frequency + 0.01 * SPACING * field, field=field) for field in (0, 1)]
    first, *others = [wide, *fields][::order]
    data = first.join(*others).replace(dataset=None)
    velocities = -STEP * np.array([5.2, 4, 2.9])
    axes = ct.plot.channel_maps(data, rest_frequency=REST_FREQUENCY, velocities=velocities, **VIEW)
    assert labels(axes) == [f"${-STEP * (channel + 0.005):.2f}$ km s$^{{-1}}$" for channel in (5, 4, 3)]
    assert ct.plot.channel_maps(data, count=99, **VIEW).shape == (1, 30)
    with pytest.raises(ValueError, match="no channel is near 2 km/s"):
        ct.plot.channel_maps(data, rest_frequency=REST_FREQUENCY, velocities=[2], **VIEW)


def test_on_the_callers_axes_and_for_a_mosaic(mosaic):
    given = pytest.importorskip("matplotlib.pyplot").subplots(3, 2)[1]
    short = {"field_of_view": 0.5 * arcsec, "dra": 9 * arcsec, "ddec": 5 * arcsec}
    axes = ct.plot.channel_maps(mosaic, ct.Point(1.0, dra=9 * arcsec, ddec=5 * arcsec), count=2, axes=given, **short)
    assert (axes == given).all()
    np.testing.assert_allclose([brightest(ax) for ax in axes[0]], [(1, 9, 5)] * 2, atol=0.02)


def test_a_profiles_error_bars_allow_for_the_smoothing():
    def scatter(data, **options):
        residuals = ct.plot.visibility_profile(data, ct.Point(0.0), bins=400, **options)[2]
        return np.std([line.get_ydata() for line in residuals.lines[:2]])

    data = spectra(channels=30, baselines=1000, times=1)
    assert scatter(data) == pytest.approx(1, rel=0.08)
    assert scatter(data, spectral_response=None) > 1.4


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (noise(9), {}, "no frequencies"),
        (DATA, {"velocities": [0]}, "needs rest_frequency"),
        (DATA, {"rest_frequency": 230.0}, "rest_frequency is 230 Hz"),
        (DATA, {"rest_frequency": REST_FREQUENCY, "velocities": [0, 2]}, "no channel is near 2 km/s; they run from -4"),
        (DATA, {"count": 0}, "count is 0"),
        (DATA, {"axes": [None] * 2}, "needs 7 axes"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(ValueError, match=message):
        ct.plot.channel_maps(data, **options)


def test_executions_that_interleave_share_each_panel():
    first, second = DATA.replace(vis=0 * DATA.vis + 1), DATA.replace(vis=0 * DATA.vis + 3)
    both = first.join(second.replace(frequency=DATA.frequency + 0.4 * SPACING)).replace(channel_width=SPACING)
    disc = ct.RotatingDisk([0, 0.5 * arcsec], 1e12, 500.0, 300.0, rest_frequency=REST_FREQUENCY + 7 * SPACING, inc=1.0)
    axes = ct.plot.channel_maps(both, disc, rest_frequency=REST_FREQUENCY, width=3 * STEP, **VIEW)
    np.testing.assert_allclose([brightest(ax) for ax in axes[0]], [(2, 0, 0)] * 5, atol=1e-3)
    assert np.argmax([brightest(ax)[0] for ax in axes[1]]) == 2
