"""The log posterior near one point, as a quadratic: the step to its peak, the errors, and what is degenerate."""

from __future__ import annotations

import numpy as np

from .._base.gauss_newton import damping
from .measurements import Equations
from .parameters import Floats, Mask, Space

# By whether the precision is single: the eigenvalue, of a matrix with a unit diagonal, that differences cannot tell
# from 0.
_NULL_EIGENVALUE = {False: 1e-9, True: 1e-5}
_RIDGE = 1e-13


class Quadratic:
    """The log posterior rises by about ``vector·x − x·matrix·x / 2`` for a step x.

    Attributes:
        slopes: The response of the prediction to each parameter, for each of its units.
        degenerate: The parameters that can move, alone or with others, and leave the curvature unaware of it.
    """

    def __init__(self, equations: Equations, point: Floats, space: Space, is_single: bool) -> None:
        self.slopes = np.sqrt(np.maximum(equations.matrix.diagonal(), 0))
        prior_slope, prior_curvature = space.prior_derivatives(point, 1 / self.slopes)
        # In these units the matrix has a diagonal of about 1.
        self._units = np.where(self.slopes > 0, 1 / self.slopes, np.where(space.has_prior, space.widths, 1.0))
        squared_units = np.outer(self._units, self._units)
        matrix, vector, null = _without_noise(
            equations.matrix * squared_units, equations.vector * self._units, is_single
        )

        # What no prior holds of the directions that the data leave free.
        held = null[prior_curvature > 0]
        strengths, mixtures = np.linalg.eigh(held.T @ held)
        self._null = null @ mixtures[:, strengths < 1e-14]
        self.degenerate: Mask = np.sum(self._null**2, axis=1) > 1e-13
        self.nullity: int = self._null.shape[1]
        self.prior_curvature = prior_curvature
        self.matrix = matrix / squared_units + np.diag(prior_curvature)
        self.vector = vector / self._units + prior_slope

    def step(self, low: Floats, high: Floats, region: Floats | None = None) -> tuple[Floats, float]:
        """The best step between these limits, and the fall in −2 ln P that it promises.

        Args:
            region: The semi-axes of an ellipsoid to stay in.
        """
        from scipy.optimize import lsq_linear

        step, moving = np.zeros(len(low)), (low < high) & ((self.matrix.diagonal() > 0) | (self.vector != 0))
        matrix, units = self.matrix, self._units
        if region is not None and (free := moving & ~self.is_pinned(low, high)).any():
            scaled = (matrix * np.outer(region, region))[np.ix_(free, free)]
            matrix = matrix + np.diag(damping(scaled, (self.vector * region)[free]) / region**2)
            units = np.minimum(units, matrix.diagonal() ** -0.5)
        if moving.any():
            units = units[moving]
            root, target = _square_root(matrix[np.ix_(moving, moving)], self.vector[moving], units)
            found = lsq_linear(root, target, (low[moving] / units, high[moving] / units), method="bvls")
            step[moving] = np.choose(found.active_mask.astype(int) + 1, [low[moving], found.x * units, high[moving]])
        return step, float(2 * self.vector @ step - step @ self.matrix @ step)

    def is_pinned(self, low: Floats, high: Floats) -> Mask:
        """Whether each parameter is at one of these limits to a step, and pushes against it."""
        return np.asarray(((low >= 0) & (self.vector <= 0)) | ((high <= 0) & (self.vector >= 0)))

    def covariance(self, degenerate: Mask) -> Floats:
        """A `degenerate` parameter has an infinite variance and NaN covariances. The others' allow for its freedom."""
        squared_units = np.outer(self._units, self._units)
        filled = self.matrix * squared_units + self._null @ self._null.T
        norms = np.sqrt(np.outer(filled.diagonal(), filled.diagonal()))
        values, vectors = np.linalg.eigh(filled / norms)
        covariance: Floats = (vectors / np.maximum(values, 1e-15)) @ vectors.T * squared_units / norms
        covariance[degenerate] = covariance[:, degenerate] = np.nan
        covariance[degenerate, degenerate] = np.inf
        return (covariance + covariance.T) / 2


def _square_root(matrix: Floats, vector: Floats, units: Floats) -> tuple[Floats, Floats]:
    """A square system whose normal equations are these, for steps counted in `units`."""
    matrix, vector = matrix * np.outer(units, units), vector * units
    norms = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1.0))
    values, vectors = np.linalg.eigh(matrix / np.outer(norms, norms))
    roots = np.sqrt(np.maximum(values, _RIDGE))
    return roots[:, None] * vectors.T * norms, vectors.T @ (vector / norms) / roots


def _without_noise(matrix: Floats, vector: Floats, is_single: bool) -> tuple[Floats, Floats, Floats]:
    """The equations with what is too weak to measure set to exactly 0, and those directions as columns."""
    values, vectors = np.linalg.eigh(matrix)
    threshold = _NULL_EIGENVALUE[is_single]
    is_null = values < threshold
    null = vectors[:, is_null]
    # Noise mixes a little of every parameter into them. One belongs there if that would dominate its variance.
    variances = np.sum(vectors[:, ~is_null] ** 2 / values[~is_null], axis=1)
    belongs = np.sum(null**2, axis=1) > threshold * variances
    if belongs.sum() >= is_null.sum() > 0:
        null = np.zeros_like(null)
        null[belongs] = np.linalg.qr(vectors[np.ix_(belongs, is_null)])[0]
    projection = np.eye(len(vector)) - null @ null.T
    has_effect = matrix.diagonal() > 0
    projection *= np.outer(has_effect, has_effect)
    return projection @ matrix @ projection, projection @ vector, null
