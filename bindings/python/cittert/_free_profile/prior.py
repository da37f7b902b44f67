"""The smoothness prior, and the posterior of the modes under it.

The modes are independent, with the variances of a Matérn field on the sky: at wavenumber k,
``strength × (1 + k² / (slope knee²))^−slope``. Slopes, knees and strengths lie on a lattice, and each counts by its
evidence.

Such a prior treats all radii alike, so the profile follows the noise where the disc has ended. That noise would pass
for rings that fix the geometry. For the geometry the prior is therefore tapered outwards, as much as the evidence asks.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .basis import Basis, Floats

# From profiles with sharp edges and cusps to ones nearly as smooth as a Gaussian.
_SLOPES = (1.5, 2.0, 2.5, 3.0, 4.0, 6.0, 12.0)
_LOWEST_KNEE, _KNEE_RATIO = 1.5, 1.5
_LOG_STRENGTH_STEP = 0.5
# A prior whose ln evidence is this far below the best has no say.
_NEGLIGIBLE = 6.0

# The indices of a slope, a knee and a taper.
Place = tuple[int, int, int]
_MOVES = [(i, j, 0) for i in (-1, 0, 1) for j in (-1, 0, 1)] + [(0, j, k) for j in (-1, 0, 1) for k in (-1, 1)]


@dataclass(frozen=True)
class Gaussian:
    mean: Floats
    covariance: Floats


def tapers_of(basis: Basis) -> list[Floats]:
    """Matrices that multiply a profile by 1 / (1 + r² / s²), for s from far outside the circle to the resolution."""
    halvings = np.arange(-1, np.log2(len(basis.wavenumber)))
    return [basis.multiplying_by(1 / (1 + (2**n * basis.radius / basis.outer_radius) ** 2)) for n in halvings]


class _Shape:
    """One prior at every strength. In the eigenvectors of its whitened equations, each strength costs O(n)."""

    def __init__(self, taper: Floats, spread: Floats, matrix: Floats, vector: Floats, most_power: float) -> None:
        root = taper * spread
        information, directions = np.linalg.eigh(root.T @ matrix @ root)
        # Rounding and compression leave some slightly negative.
        information = np.maximum(information, 0)
        self.directions = root @ directions
        self.projected = vector @ self.directions
        # The weakest prior puts the best measured direction at the level of its noise.
        self.strengths = np.exp(np.arange(0, np.log(most_power), _LOG_STRENGTH_STEP)) / information[-1]
        gain = np.outer(self.strengths, information)
        self.variances = self.strengths[:, None] / (1 + gain)
        self.log_evidence = 0.5 * (self.variances @ self.projected**2 - np.log1p(gain).sum(axis=1))
        self.best = float(self.log_evidence.max())


class Priors:
    """The priors that suit the normal equations of the modes, found by climbing the evidence from `start`.

    Args:
        data_power: Σ w |V_obs|², which bounds the strength.
        tapers: The tapers to choose from. By default the prior has none.
    """

    def __init__(
        self,
        wavenumber: Floats,
        matrix: Floats,
        vector: Floats,
        data_power: float,
        tapers: list[Floats] | None = None,
        start: Place | None = None,
    ) -> None:
        self._wavenumber, self._equations = wavenumber, (matrix, vector, 1e3 * (1 + data_power))
        self._knees = np.exp(np.arange(np.log(_LOWEST_KNEE), np.log(2 * wavenumber[-1]), np.log(_KNEE_RATIO)))
        self.is_tapered = tapers is not None
        self._tapers = tapers or [np.eye(len(wavenumber))]
        self._shapes: dict[Place, _Shape] = {}
        # A source far smaller than the circle gives no slope to climb at low knees.
        for place in [start] if start else [(len(_SLOPES) // 2, knee, 0) for knee in range(0, len(self._knees), 2)]:
            self._add(place)
        self._explore(0.0)

    @property
    def place(self) -> Place:
        """The place of the highest evidence."""
        return max(self._shapes, key=lambda place: self._shapes[place].best)

    @property
    def log_evidence(self) -> float:
        """The ln evidence of the best prior, against an empty sky."""
        return self._shapes[self.place].best

    def best(self) -> tuple[Floats, Gaussian]:
        """A square root of the best prior's covariance, and the posterior under that prior alone."""
        shape = self._shapes[self.place]
        strength = shape.log_evidence.argmax()
        scaled = shape.directions * shape.variances[strength]
        posterior = Gaussian(scaled @ shape.projected, scaled @ shape.directions.T)
        return shape.directions * np.sqrt(shape.strengths[strength]), posterior

    def posterior(self) -> Gaussian:
        """The mean and covariance over all priors, so that doubt about the smoothness widens the errors."""
        self._explore(_NEGLIGIBLE)
        top = self.log_evidence
        shapes = [shape for shape in self._shapes.values() if shape.best > top - _NEGLIGIBLE]
        shares = np.exp(np.array([shape.log_evidence for shape in shapes]) - top)
        shares /= shares.sum()
        means = np.array([(shape.variances * shape.projected) @ shape.directions.T for shape in shapes])
        mean = np.tensordot(shares, means)
        scatter = (np.sqrt(shares)[..., None] * (means - mean)).reshape(-1, len(mean))
        covariance = scatter.T @ scatter
        for shape, share in zip(shapes, shares, strict=True):
            covariance += (shape.directions * (share @ shape.variances)) @ shape.directions.T
        return Gaussian(mean, covariance)

    def _add(self, place: Place) -> None:
        slope, knee = _SLOPES[place[0]], self._knees[place[1]]
        spread = (1 + (self._wavenumber / knee) ** 2 / slope) ** (-slope / 2)
        self._shapes[place] = _Shape(self._tapers[place[2]], spread, *self._equations)

    def _explore(self, depth: float) -> None:
        """Adds the neighbours of every place within `depth` of the highest, until there are no more."""
        lattice = set(np.ndindex(len(_SLOPES), len(self._knees), len(self._tapers)))
        while True:
            floor = self.log_evidence - depth
            high = [place for place, shape in self._shapes.items() if shape.best >= floor]
            near = {(slope + i, knee + j, taper + k) for slope, knee, taper in high for i, j, k in _MOVES}
            new = (near & lattice) - set(self._shapes)
            if not new:
                return
            for place in sorted(new):
                self._add(place)


def most_probable_positive(posterior: Gaussian, values: Floats) -> Floats:
    """The most probable x with ``values @ x ≥ 0``: a least-distance problem, solved through its dual."""
    from scipy.optimize import nnls

    scale = np.sqrt(np.diag(posterior.covariance))
    variance, directions = np.linalg.eigh(posterior.covariance / np.outer(scale, scale))
    root = scale[:, None] * directions * np.sqrt(np.maximum(variance, 0))
    slopes, deficits = values @ root, -values @ posterior.mean
    errors = np.linalg.norm(slopes, axis=1)
    dual = np.column_stack([slopes, deficits])[errors > 0].T / errors[errors > 0]
    target = np.append(np.zeros(len(scale)), 1.0)
    residual = dual @ nnls(dual, target, maxiter=100 * len(values))[0] - target
    return np.asarray(posterior.mean - root @ residual[:-1] / residual[-1])
