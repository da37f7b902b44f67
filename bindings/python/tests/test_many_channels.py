"""Images under a beam that scales, on so many channels that the beam is interpolated between them."""

from dataclasses import replace

import numpy as np
import pytest
from mosaics import BEAMS, LONGEST, SOURCES, Observation, in_main_lobes, power

import cittert as ct
from cittert import arcsec

ROWS = 300
BANDS = {
    "one window": np.linspace(230e9, 232e9, ROWS),
    "two sidebands": np.linspace(224e9, 226e9, ROWS) + 16e9 * (np.arange(ROWS) % 2),
    "an octave": np.linspace(120e9, 240e9, ROWS),
    "a hair": 230e9 + 1e-4 * np.arange(ROWS),
}
CORNER = ct.Image(np.eye(1, 40 * 40, 39).reshape(40, 40), 0.45 / LONGEST, pa=0.3, dra=4 * arcsec)
IMAGE = replace(SOURCES["image"], spectral_index=2.0, reference_frequency=240e9)


def observed(band, **changes):
    pointing = np.arange(ROWS) % 4
    return Observation.random(ROWS, w=None, frequency=BANDS[band], beam=BEAMS[1:5], pointing=pointing, **changes)


def seen(observation, east, north):
    """Each row's visibilities of unit points at these places."""
    columns = zip(observation.pointing, observation.frequency, strict=True)
    beams = np.array([power(observation.beam[pointing], east, north, frequency) for pointing, frequency in columns])
    return beams * np.exp(2j * np.pi * (np.outer(observation.u, east) + np.outer(observation.v, north)))


def assert_promise(observation, model, exact, device):
    accuracies = [("double", 10.0**-decade) for decade in range(1, 13)] + [("single", 1e-3), ("single", 1e-5)]
    for precision, tolerance in accuracies:
        samples = observation.plan(device=device, precision=precision, tolerance=tolerance).sample(model)
        assert np.abs(samples - exact).max() <= tolerance + 3e-13, (precision, tolerance)


@pytest.mark.parametrize("band", BANDS)
def test_a_corner_pixel_keeps_the_promise(band, device):
    assert_promise(observed(band), CORNER, observed(band).exact(CORNER), device)


@pytest.mark.parametrize("band", BANDS)
def test_an_exact_beam_keeps_the_promise(band, device):
    observation, angle = observed(band, exact_beam=True), np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ring = ct.Ring(1.0, 9 * arcsec, 0.0)
    exact = seen(observation, ring.radius * np.cos(angle), ring.radius * np.sin(angle)).mean(axis=1)
    assert_promise(observation, ring, exact, device)


@pytest.mark.parametrize("pointings", [1, 4])
def test_gradients_are_those_of_a_cube_of_equal_planes(pointings, device):
    observation = replace(observed("an octave"), beam=BEAMS[1:][:pointings], pointing=np.arange(ROWS) % pointings)
    plan = replace(observation, w=observation.u).plan(device=device, tolerance=1e-11)
    placing = {name: getattr(IMAGE, name) for name in ("pa", "dra", "ddec", "spectral_index", "reference_frequency")}
    cube = ct.Cube(np.tile(IMAGE.pixels, (ROWS, 1, 1)), IMAGE.pixel_size, BANDS["an octave"], **placing)
    (chi2, found), (of_cube, expected) = plan.gradient(IMAGE), plan.gradient(cube)
    assert chi2 == pytest.approx(of_cube, rel=1e-10)
    for name, derivative in (vars(expected) | {"pixels": expected.pixels.sum(axis=0)}).items():
        np.testing.assert_allclose(getattr(found, name), derivative, atol=1e-7 * np.abs(derivative).max(), err_msg=name)


def test_a_dirty_image_is_the_beam_weighted_sum(device):
    observation, pixel = observed("two sidebands"), 0.4 / LONGEST
    places = [axis.ravel() for axis in ct.pixel_coordinates(30, pixel)]
    unit = seen(observation, *places) * in_main_lobes(observation, *places)
    expected = ((observation.weights * observation.vis) @ unit.conj()).real / (observation.weights @ abs(unit) ** 2)
    image = observation.plan(device=device, tolerance=1e-10).dirty_image(30, pixel)
    np.testing.assert_allclose(image.ravel(), expected, atol=1e-8)
