"""A small observation with every kind of column, and its visibilities from the exact definitions."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from clouds import power
from direct_sums import annuli_of, calibrated, exact
from references import gauss_rule
from scipy.special import i0e

import cittert as ct
from cittert import arcsec

BANDS = np.array([225e9, 230e9, 240e9])
LONGEST = 1.5e5
BEAMS = (
    ct.AiryBeam(10.7, blockage=0.75),
    ct.AiryBeam(10.7, 12 * arcsec, -5 * arcsec, blockage=0.75),
    ct.AiryBeam(6.25, -9 * arcsec, 14 * arcsec, blockage=2.5),
    ct.GaussianBeam(22 * arcsec, 230e9, 3 * arcsec, 10 * arcsec),
    # These barely reach the sources, and the last not at all.
    ct.AiryBeam(12.0, 200 * arcsec, 0.0),
    ct.GaussianBeam(20 * arcsec, dra=-45 * arcsec),
    ct.GaussianBeam(20 * arcsec, ddec=300 * arcsec),
)
CALIBRATION = ct.Calibration(
    gain=np.array([1.0, 1.1, 0.8]),
    dra=np.array([0.0, 0.3, -0.2]) * arcsec,
    ddec=np.array([0.1, 0.0, 0.4]) * arcsec,
    weight_scale=np.array([1.0, 0.4, 2.5]),
)

_rng = np.random.default_rng(13)
_PLACE = {"pa": 1.1, "dra": 5 * arcsec, "ddec": -3 * arcsec}
_TILT = {"inc": 0.9, **_PLACE}
_RADIUS = np.array([0.0, 1.0, 2.5, 3.0, 5.5, 7.0]) * arcsec
_CLOUD = _rng.uniform(-3 * arcsec, 4 * arcsec, (2, 3000))

SOURCES = {
    "point": ct.Point(0.7, **_PLACE),
    "gaussian": ct.Gaussian(1.0, 1.2 * arcsec, **_TILT),
    "disk": ct.Disk(1.0, 6 * arcsec, **_TILT),
    "sphere": ct.Sphere(1.0, 4 * arcsec, **_TILT),
    "ring": ct.Ring(1.0, 7 * arcsec, 0.3 * arcsec, spectral_index=2.0, reference_frequency=230e9, **_TILT),
    "profile": ct.Profile(_RADIUS, np.array([9, 4, 1, 6, 2, 1]) * 1e8, **_TILT),
    "image": ct.Image(_rng.random((19, 24)) / 200, 0.5 / LONGEST, **_PLACE),
    "cube": ct.Cube(_rng.random((3, 8, 11)) / 40, 0.3 / LONGEST, BANDS, origin="lower", **_PLACE),
    "few points": ct.Points(*_rng.normal(0, 6 * arcsec, (2, 7)), _rng.random(7) / 3, **_PLACE),
    "many points": ct.Points(*_CLOUD, _rng.random(3000) / 1500, **_PLACE),
}
ROUND = ["gaussian", "disk", "sphere", "ring", "profile"]


def in_main_lobes(observation, east, north):
    """For each row and place, whether its pointing adds to an image there."""
    pointing, frequency = observation.pointing, observation.frequency
    inside, outward = np.zeros((len(pointing), len(east)), bool), np.linspace(0, 1, 3000)[:, None]
    for number, beam in enumerate(observation.beam):
        path = (centre + outward * (place - centre) for centre, place in ((beam.dra, east), (beam.ddec, north)))
        inside[pointing == number] = power(beam, *path, frequency[pointing == number].min()).min(axis=0) > 1e-3
    return inside


def _annuli(part):
    """The radii and fluxes of thin rings that add up to a round source."""
    if isinstance(part, ct.Profile):
        return annuli_of(part, 16)
    if isinstance(part, ct.Sphere):
        angle, step = gauss_rule(np.linspace(0, np.pi / 2, 3), 24)
        return part.radius * np.sin(angle), 3 * part.flux * np.sin(angle) * np.cos(angle) ** 2 * step
    if isinstance(part, ct.Disk):
        r, step = gauss_rule(np.linspace(0, part.radius, 3), 24)
        return r, 2 * part.flux * r * step / part.radius**2
    radius, sigma = getattr(part, "radius", 0.0), part.sigma
    if sigma == 0:
        return np.array([radius]), np.array([part.flux])
    r, step = gauss_rule(np.linspace(max(radius - 8.5 * sigma, 0), radius + 8.5 * sigma, 4), 24)
    return r, part.flux * r / sigma**2 * np.exp(-0.5 * ((r - radius) / sigma) ** 2) * i0e(r * radius / sigma**2) * step


def _quadrature(part, longest):
    """A round source as points in its own frame."""
    radius, flux = _annuli(part)
    spokes = 48 + int(1.1 * 2 * np.pi * longest * radius.max())
    angle = 2 * np.pi * np.arange(spokes) / spokes
    east, north = np.outer(radius, np.sin(angle)) * np.cos(part.inc), np.outer(radius, np.cos(angle))
    return east.ravel(), north.ravel(), np.repeat(flux / spokes, spokes)


@dataclass
class Observation:
    u: np.ndarray
    v: np.ndarray
    w: np.ndarray | None
    vis: np.ndarray
    weights: np.ndarray
    frequency: np.ndarray
    pointing: np.ndarray | None
    dataset: np.ndarray
    beam: tuple | None = BEAMS
    exact_beam: bool = False

    @classmethod
    def random(cls, rows=400, deepest=3e6, **changes):
        """w is far longer than u and v, so that its terms matter within a beam."""
        rng = np.random.default_rng(rows)
        baseline = LONGEST * np.append([1, 1, 0], rng.random(rows - 3)) * np.exp(2j * np.pi * rng.random(rows))
        noise, weights = rng.normal(0, 0.3, (rows, 2)) @ [1, 1j], rng.uniform(0.5, 2, rows)
        labels = rng.choice(BANDS, rows), rng.integers(0, len(BEAMS), rows), rng.integers(0, 3, rows)
        w = rng.uniform(-1, 1, rows) * deepest
        return replace(cls(baseline.real, baseline.imag, w, noise, weights, *labels), **changes)

    def plan(self, **options):
        return ct.Plan(**vars(self), **options)

    def exact(self, model):
        as_cloud = partial(_quadrature, longest=np.hypot(self.u, self.v).max() + 1e5) if self.exact_beam else None
        return exact(model, self.u, self.v, self.w, self.frequency, self.beam, self.pointing, as_cloud)

    def chi2(self, model, calibration):
        """Of these visibilities."""
        factors, weights = calibrated(self, calibration)
        return weights @ abs(self.vis - factors * model) ** 2

    def log_likelihood(self, model, calibration):
        return np.log(calibrated(self, calibration)[1] / (2 * np.pi)).sum() - self.chi2(model, calibration) / 2


def flux_of(model):
    """In the brightest band; these sources are nowhere negative."""
    return abs(exact(model, np.zeros(3), np.zeros(3), frequency=BANDS)).max()
