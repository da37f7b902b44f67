"""Least squares for point sources, on the rows and with the weights of an image."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.gauss_newton import Trial, descend
from .._engine.models import Model, Point, Sum
from .._engine.plan import Plan
from .grid import Floats
from .imager import Imager
from .synthesised import curvature

Offsets = NDArray[np.complex128]

_MOST_STEPS = 30
# In σ of the peak of the point-spread function.
_DIFFERENCE, _LONGEST_STEP = 0.01, 1.0
_SETTLED = 1e-3  # of each parameter's error


class FittedPoints(NamedTuple):
    offsets: Offsets
    """East + i north."""
    fluxes: Floats
    errors: Floats
    """What the weights imply, in three rows: the errors of the fluxes, and to the east and to the north."""

    @property
    def sigmas(self) -> Floats:
        return np.asarray(self.fluxes / self.errors[0])

    def model(self) -> Model | None:
        return _model(self.offsets, self.fluxes) if len(self.fluxes) else None


NO_POINTS = FittedPoints(np.zeros(0, np.complex128), np.zeros(0), np.zeros((3, 0)))


class Equations(NamedTuple):
    matrix: Floats
    vector: Floats
    spread: Callable[[], Floats]
    """Gives the vector's covariance."""

    def errors(self) -> Floats:
        inverse = inverse_of(self.matrix)
        return np.asarray(np.sqrt(np.abs(np.diag(inverse @ self.spread() @ inverse))))


Solver = Callable[[Model, Model | None], Equations]
"""Gives the normal equations of a batch of points, on the data less a model."""


class _Linearised(NamedTuple):
    values: Floats
    """In three rows: the fluxes, and the offsets to the east and to the north."""
    equations: Equations
    inverse: Floats
    step: Floats

    def is_negligible(self, step: Floats) -> bool:
        return not (step**2 > _SETTLED**2 * np.diag(self.inverse)).any()


class PointFitter:
    """Its `plan` is of the rows with the image's weights."""

    def __init__(self, imager: Imager) -> None:
        self._imager = imager
        self._curvature = curvature(imager.data.u, imager.data.v, imager.weights)
        self._difference = _DIFFERENCE / np.sqrt(np.trace(self._curvature))
        self.plan = self._plan(imager.weights)
        # Unless the weights are natural and the channels independent, the errors need a second matrix.
        self.is_natural = imager.robust is None and not imager.data.shares_noise()
        self._spread = None if self.is_natural else self._plan(imager.variances)

    def equations(self, basis: Model, model: Model | None) -> Equations:
        matrix, vector = self.plan.normal_equations(basis, model)
        spread = self._spread
        return Equations(matrix, vector, lambda: matrix if spread is None else spread.normal_equations(basis)[0])

    def fit(
        self, offsets: Offsets, fluxes: Floats, fixed: FittedPoints = NO_POINTS, solver: Solver | None = None
    ) -> FittedPoints:
        """Gauss–Newton steps from these values, on the data less `fixed`."""

        def linearised(values: Floats) -> _Linearised:
            offsets, fluxes = values[1] + 1j * values[2], values[0]
            basis = self._derivatives(offsets, fluxes)
            model = _model(np.append(fixed.offsets, offsets), np.append(fixed.fluxes, fluxes))
            equations = (solver or self.equations)(basis, model)
            inverse = inverse_of(equations.matrix)
            return _Linearised(values, equations, inverse, inverse @ equations.vector)

        def attempt(radius: float) -> Trial | None:
            moves = at.step.reshape(3, -1)[1:]
            length = float(np.sqrt(np.einsum("ik,ij,jk->k", moves, self._curvature, moves).max()))
            share = 1.0 if length <= (limit := min(radius, _LONGEST_STEP)) else limit / length
            if at.is_negligible(step := share * at.step):
                return None
            end = linearised(at.values + step.reshape(3, -1))
            # The mean of the slopes at the two ends gives the fall in χ², with no other pass over the rows.
            matrix, vector, _ = at.equations
            fall = (vector + end.equations.vector) @ step
            return Trial(share * length, float(2 * vector @ step - step @ matrix @ step), float(fall), end)

        at = linearised(np.array([fluxes, offsets.real, offsets.imag]))
        for at in islice(descend(attempt), _MOST_STEPS):  # noqa: B007
            pass
        found = at.values + (at.step.reshape(3, -1) if at.is_negligible(at.step) else 0)
        return FittedPoints(found[1] + 1j * found[2], found[0], at.equations.errors().reshape(3, -1))

    def fluxes_at(self, offsets: Offsets, fixed: FittedPoints, solver: Solver | None = None) -> tuple[Floats, Floats]:
        """The fluxes of points held there, in the data less `fixed`, and their errors."""
        basis = Point(np.ones(len(offsets)), dra=offsets.real, ddec=offsets.imag)
        equations = (solver or self.equations)(basis, fixed.model())
        is_seen = equations.matrix.diagonal() > 0
        fluxes = inverse_of(equations.matrix) @ equations.vector
        return is_seen * fluxes, np.where(is_seen, equations.errors(), np.inf)

    def residuals(self, points: FittedPoints) -> NDArray[np.complex128]:
        vis, model = self._imager.data.vis, points.model()
        return vis if model is None else vis - self.plan.sample(model)

    def _plan(self, weights: Floats) -> Plan:
        # Differences need more digits than an image does.
        return self._imager.plan(self._imager.data.vis, weights, precision="double", tolerance=1e-10)

    def _derivatives(self, offsets: Offsets, fluxes: Floats) -> Model:
        """A batch, by each flux and then by each offset east and north. Every walker is a pair of points."""
        steps = np.repeat([0, self._difference, 1j * self._difference], len(offsets))
        halves, slopes = np.full(len(offsets), 0.5), np.tile(fluxes, 2) / (2 * self._difference)
        ahead, behind = np.tile(offsets, 3) + steps, np.tile(offsets, 3) - steps
        first = Point(np.append(halves, slopes), dra=ahead.real, ddec=ahead.imag)
        return first + Point(np.append(halves, -slopes), dra=behind.real, ddec=behind.imag)


def _model(offsets: Offsets, fluxes: Floats) -> Model:
    return Sum([Point(flux, dra=at.real, ddec=at.imag) for at, flux in zip(offsets, fluxes, strict=True)])


def inverse_of(matrix: Floats) -> Floats:
    """Whatever the parameters' units. Those that the data cannot tell apart get huge errors."""
    scales = np.sqrt(np.maximum(np.diag(matrix), 1e-100))
    products = np.outer(scales, scales)
    return np.asarray(np.linalg.inv(matrix / products + 1e-10 * np.eye(len(matrix))) / products)
