"""Observations with many rows in a small field, and the promise that compression makes on them."""

from dataclasses import dataclass, replace

import numpy as np
from direct_sums import calibrated, exact, spectrum

import cittert as ct
from cittert import arcsec

RADIUS = 1.0 * arcsec
FREQUENCY = 230e9


def uniform(rng, count):
    return np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))


# Each gives baselines of length up to about 1.
COVERAGES = {
    "uniform": uniform,
    "concentrated": lambda rng, count: np.exp(-5 * rng.random(count) + 2j * np.pi * rng.random(count)),
    # On one baseline nothing averages out, so every error adds up.
    "one baseline": lambda rng, count: np.full(count, uniform(rng, 1)[0]),
    "one line": lambda rng, count: rng.uniform(-1, 1, count) + 0j,
    "zero": lambda rng, count: np.zeros(count, complex),
}


@dataclass
class Rows:
    u: np.ndarray
    v: np.ndarray
    weights: np.ndarray
    vis: np.ndarray | None = None
    w: np.ndarray | None = None
    frequency: np.ndarray | None = None
    beam: list | None = None
    pointing: np.ndarray | None = None
    dataset: np.ndarray | None = None

    @classmethod
    def random(cls, rng, count, coverage="uniform", fringes=4.0, **columns):
        """The longest baseline has about this many fringes in the field's radius."""
        baselines = COVERAGES[coverage](rng, count) * fringes / RADIUS
        return cls(baselines.real, baselines.imag, rng.uniform(0.5, 2, count), **columns)

    def plan(self, **options):
        return ct.Plan(**vars(self), **{"field_radius": RADIUS} | options)

    def pieces(self, count, order=None):
        order = np.arange(len(self.u)) if order is None else order
        columns = {name: getattr(self, name) for name in ("frequency", "w", "dataset")}
        whole = ct.Visibilities(self.u, self.v, self.vis, self.weights, **columns, field=self.pointing)
        return (whole.select(rows) for rows in np.array_split(order, count))

    def exact(self, model, calibration=None):
        sky = exact(model, self.u, self.v, self.w, self.frequency, self.beam, self.pointing)
        return calibrated(self, calibration)[0] * sky

    def observing(self, rng, model, signal_to_noise, calibration=None):
        """A model of 1 Jy, at this many times the noise of all the rows together."""
        sigma = np.sqrt(np.sum(self.weights) / self.weights) / signal_to_noise / np.sqrt(len(self.u))
        noise = sigma * (rng.standard_normal((len(self.u), 2)) @ [1, 1j])
        return replace(self, vis=self.exact(model, calibration) + noise)

    def share_of_promise(self, plan, model, calibration=None):
        """The plan's error in χ², over what it may be for a model whose components add up to 1 Jy."""
        (factors, weights), live = calibrated(self, calibration), self.weights > 0
        weights, residuals = weights[live], abs(self.vis - self.exact(model, calibration))[live]
        flux = np.max([abs(factors) * spectrum(part, self.frequency) for part in model.components], 0)
        promise = 1e-4 * plan.tolerance * np.sum(weights * (abs(self.vis[live]) ** 2 + flux[live] ** 2))
        # Rows that are not compressed have the ordinary error of their visibilities.
        slack = plan.tolerance * flux[live] * (plan.nodes == live.sum())
        allowed = promise + np.sum(weights * slack * (2 * residuals + slack))
        return abs(plan.chi2(model, calibration) - np.sum(weights * residuals**2)) / allowed


def on_the_edge(rng, centre=(0.0, 0.0), radius=RADIUS, tolerance=1e-6, side=16):
    """Models of 1 Jy that touch the edge of the field."""
    angle = 2 * np.pi * rng.random()
    east, north = radius * np.sin(angle), radius * np.cos(angle)

    def at(part):
        return {"dra": centre[0] + part * east, "ddec": centre[1] + part * north}

    corner = np.zeros((side, side))
    corner[0, 0] = 1
    cloud = uniform(rng, 12) * radius
    thin = np.array([0.9999, 1.0]) * radius
    sigma = ct.enclosing_radius(ct.Gaussian(1.0, 1e-6), tolerance=tolerance) / 1e-6
    return {
        "point": ct.Point(1.0, **at(1)),
        "opposite points": ct.Point(0.5, **at(1)) + ct.Point(0.5, **at(-1)),
        "corner pixel": ct.Image(corner, radius * np.sqrt(2) / side, pa=angle, **at(0)),
        "ring": ct.Ring(1.0, radius, 0.0, **at(0)),
        "edge-on ring": ct.Ring(1.0, radius, 0.0, inc=np.pi / 2, pa=angle, **at(0)),
        "disk": ct.Disk(1.0, 0.7 * radius, inc=0.5, pa=angle, **at(0.3)),
        "gaussian and point": ct.Gaussian(0.5, 0.5 * radius / sigma, **at(0.5)) + ct.Point(0.5, **at(-1)),
        "thin profile": ct.Profile(thin, np.full(2, 1 / (np.pi * np.diff(thin**2)[0])), **at(0)),
        "points": ct.Points(np.append(cloud.real, east), np.append(cloud.imag, north), np.full(13, 1 / 13), **at(0)),
    }
