"""Approximations of a posterior, from which walkers are started and new places are proposed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .parameters import Floats

LogDensity = Callable[[Floats], Floats]

_MOST_KERNELS, _MOST_KERNEL_DIMENSIONS = 300, 10


class Mixture(NamedTuple):
    """Student's t distributions of one shape. Each has a centre, a size, degrees of freedom and a share."""

    shape: Floats
    """A matrix that turns independent numbers into offsets."""
    centres: Floats
    sizes: Floats
    freedoms: Floats
    shares: Floats

    @classmethod
    def around(cls, centre: Floats, shape: Floats) -> Mixture:
        """Nearly a Gaussian, with a wide part whose heavy tails keep a walker from sticking in the posterior's."""
        return cls(shape, np.array([centre, centre]), *np.array([[1.0, 1.5], [100.0, 3.0], [0.92, 0.08]]))

    @classmethod
    def like(cls, samples: Floats, random: np.random.Generator) -> Mixture:
        """With the samples' mean and covariance. In few dimensions, kernels on some of them follow bends and skews."""
        dimensions, spread = samples.shape[1], samples.std(axis=0)
        correlation = np.atleast_2d(np.corrcoef(samples.T))
        shape = spread[:, None] * np.linalg.cholesky(correlation + 1e-12 * np.eye(dimensions))
        whole = cls.around(samples.mean(axis=0), shape)
        if dimensions > _MOST_KERNEL_DIMENSIONS:
            return whole
        centres = random.choice(samples, _MOST_KERNELS)
        # Each kernel reaches to its neighbours, so that those in a narrow ridge are narrow.
        whitened = np.linalg.solve(shape, (centres - whole.centres[0]).T).T
        distances = np.sort(np.linalg.norm(whitened[:, None] - whitened, axis=2), axis=1)
        sizes = np.maximum(distances[:, 8] / np.sqrt(dimensions), 1e-3)
        kernels = centres, sizes, np.full(_MOST_KERNELS, 6.0), np.full(_MOST_KERNELS, 0.7 / _MOST_KERNELS)
        rest = whole.centres, whole.sizes, whole.freedoms, np.array([0.2, 0.1])
        return cls(shape, *map(np.concatenate, zip(rest, kernels, strict=True)))

    def draw(self, count: int, random: Any) -> Floats:
        parts = random.choice(len(self.shares), count, p=self.shares)
        stretch = self.sizes[parts] * np.sqrt(self.freedoms[parts] / random.chisquare(self.freedoms[parts]))
        offsets = random.standard_normal((count, len(self.shape))) @ self.shape.T
        return np.asarray(self.centres[parts] + stretch[:, None] * offsets)

    def log_density(self, points: Floats) -> Floats:
        """Up to a constant."""
        from scipy.special import gammaln

        dimensions, freedoms = len(self.shape), self.freedoms
        whitened, centres = (np.linalg.solve(self.shape, (x - self.centres[0]).T).T for x in (points, self.centres))
        squares = np.sum((whitened[:, None] - centres) ** 2, axis=2) / self.sizes**2
        heights = gammaln((freedoms + dimensions) / 2) - gammaln(freedoms / 2)
        heights += np.log(self.shares) - dimensions * np.log(self.sizes * np.sqrt(freedoms))
        each = heights - (freedoms + dimensions) / 2 * np.log1p(squares / freedoms)
        return np.asarray(np.logaddexp.reduce(each, axis=1))


def shape_at_peak(log_density: LogDensity, peak: Floats, curvature: Floats, reach: Floats) -> Floats:
    """The root of the fit's covariance, narrowed where the posterior falls faster than its curvature says.

    It does so on a bound, and where a derivative vanishes. A degenerate direction gets the parameters' reach.
    """
    matrix = curvature + np.diag(1 / reach**2)
    expected = 1 / np.sqrt(matrix.diagonal())
    widths, top = expected.copy(), log_density(peak[None]).item()
    steep = np.arange(len(peak))
    for _ in range(60):
        moves = np.diag(widths)[steep]
        steep = steep[np.maximum(log_density(peak + moves), log_density(peak - moves)) < top - 1.5]
        if not steep.size:
            break
        widths[steep] /= 2
    matrix += np.diag(1 / widths**2 - 1 / expected**2)
    values, vectors = np.linalg.eigh(matrix * np.outer(widths, widths))
    return np.asarray(widths[:, None] * vectors / np.sqrt(np.maximum(values, 1e-14)))


def first_walkers(
    log_density: LogDensity, mixture: Mixture, count: int, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draws with a fair posterior, and its log. Those that miss are drawn again, ever nearer the peak."""
    peak = mixture.centres[0]
    lowest = log_density(peak[None]).item() - len(peak) - 6
    points, values = np.empty((count, len(peak))), np.full(count, -np.inf)
    for attempt in range(400):
        missing = values < lowest
        if not missing.any():
            return points, values
        points[missing] = peak + 0.9**attempt * (mixture.draw(missing.sum(), random) - peak)
        values[missing] = log_density(points[missing])
    raise ValueError("the walkers cannot start: nearly every model beside the best fit is invalid or out of bounds")
