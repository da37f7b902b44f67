"""A small observation with every kind of column, and its visibilities from the exact definitions."""

from dataclasses import dataclass, replace

import numpy as np
import references
from scipy.special import i0e
from skies import as_points, centred
from workloads import rotate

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


def power(beam, east, north, frequency):
    angle = np.hypot(east - beam.dra, north - beam.ddec)
    if isinstance(beam, ct.AiryBeam):
        return references.airy(angle, frequency, beam.diameter, beam.blockage)
    return 0.5 ** ((2 * angle / beam.fwhm * frequency / (beam.reference_frequency or frequency)) ** 2)


def in_main_lobes(observation, east, north):
    """For each row and place, whether its pointing adds to an image there."""
    pointing, frequency = (
        np.broadcast_to(x, observation.u.shape) for x in (observation.pointing, observation.frequency)
    )
    inside, outward = np.zeros((len(pointing), len(east)), bool), np.linspace(0, 1, 3000)[:, None]
    for number, beam in enumerate(observation.beam):
        path = (centre + outward * (place - centre) for centre, place in ((beam.dra, east), (beam.ddec, north)))
        inside[pointing == number] = power(beam, *path, frequency[pointing == number].min()).min(axis=0) > 1e-3
    return inside


def _gauss(edges, nodes=24):
    t, weight = np.polynomial.legendre.leggauss(nodes)
    half = np.diff(edges)[:, None] / 2
    return (np.asarray(edges)[:-1, None] + half * (1 + t)).ravel(), (half * weight).ravel()


def _annuli(part):
    """The radii and fluxes of thin rings that add up to a round source."""
    if isinstance(part, ct.Profile):
        r, step = _gauss(part.radius, 16)
        return r, 2 * np.pi * abs(np.cos(part.inc)) * np.interp(r, part.radius, part.intensity) * r * step
    if isinstance(part, ct.Sphere):
        angle, step = _gauss(np.linspace(0, np.pi / 2, 3))
        return part.radius * np.sin(angle), 3 * part.flux * np.sin(angle) * np.cos(angle) ** 2 * step
    if isinstance(part, ct.Disk):
        r, step = _gauss(np.linspace(0, part.radius, 3))
        return r, 2 * part.flux * r * step / part.radius**2
    radius, sigma = getattr(part, "radius", 0.0), part.sigma
    if sigma == 0:
        return np.array([radius]), np.array([part.flux])
    r, step = _gauss(np.linspace(max(radius - 8.5 * sigma, 0), radius + 8.5 * sigma, 4))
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
        return replace(
            cls(baseline.real, baseline.imag, rng.uniform(-1, 1, rows) * deepest, noise, weights, *labels), **changes
        )

    def plan(self, **options):
        return ct.Plan(**vars(self), **options)

    def _of_group(self, part, rows, beam, band):
        u, v, w = self.u[rows], self.v[rows], 0.0 if self.w is None else self.w[rows]
        attenuation = (lambda *place: power(beam, *place, BANDS[band])) if beam else lambda *place: 1.0
        if isinstance(part, ct.Image | ct.Cube | ct.Points):
            east, north, flux = as_points(part, band)
        elif self.exact_beam and not isinstance(part, ct.Point):
            east, north, flux = _quadrature(part, np.hypot(self.u, self.v).max() + 1e5)
        else:
            patch = references.facet(lambda u, v: centred(part, u, v), u, v, w, part.dra, part.ddec)
            return attenuation(part.dra, part.ddec) * patch
        east, north = rotate(east, north, -part.pa)
        flux = flux * attenuation(east + part.dra, north + part.ddec)
        if isinstance(part, ct.Points):
            return references.exact_points(east + part.dra, north + part.ddec, flux, u, v, w)
        flat = lambda u, v: references.exact_points(east, north, flux, u, v)  # noqa: E731
        return references.facet(flat, u, v, w, part.dra, part.ddec)

    def exact(self, model):
        total = np.zeros(len(self.u), complex)
        for pointing, beam in enumerate(self.beam or [None]):
            for band, frequency in enumerate(BANDS):
                rows = (self.frequency == frequency) & (self.pointing is None or self.pointing == pointing)
                for part in model.components:
                    scale = (frequency / (part.reference_frequency or 1)) ** (part.spectral_index or 0)
                    total[rows] += scale * self._of_group(part, rows, beam, band)
        return total

    def log_likelihood(self, model, calibration):
        fields = (np.broadcast_to(getattr(calibration, name), 3) for name in ("gain", "dra", "ddec", "weight_scale"))
        return references.log_likelihood(model, self.u, self.v, self.vis, self.weights, self.dataset, *fields)

    def chi2(self, model, calibration):
        """Of these visibilities."""
        scaled = np.broadcast_to(calibration.weight_scale, 3)[self.dataset] * self.weights
        return 2 * (np.log(scaled / (2 * np.pi)).sum() - self.log_likelihood(model, calibration))


def flux_of(model):
    """In the brightest band; these sources are nowhere negative."""
    zero = np.zeros(3)
    return abs(Observation(zero, zero, None, zero, zero, BANDS, None, zero, None).exact(model)).max()
