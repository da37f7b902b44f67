"""Gauss–Newton steps in the geometry, with the profile and its prior solved anew at each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._models import Profile
from .basis import Basis, Floats
from .geometry import Geometry
from .observation import Observation
from .prior import Gaussian, Place, Priors

_MOST_STEPS = 40
# Steps in standard deviations: one too short to matter, and the longest that may fail to lower χ² at a minimum.
_SETTLED, _WITHIN_ERRORS = 0.1, 1.0
# In radians of phase on the longest baseline.
_DIFFERENCE = 0.01
# The ln evidence that noise can reach: at a given place, and at the best of all places.
_BY_CHANCE, _BY_CHANCE_ANYWHERE = 5.0, 18.0


@dataclass(frozen=True)
class Solution:
    geometry: Geometry
    posterior: Gaussian
    """Of the modes, followed by a last step of the geometry."""
    is_detected: bool
    has_converged: bool


@dataclass(frozen=True)
class _Linearised:
    """χ² about a model, as a quadratic in the changes of its modes and then of its free geometry."""

    geometry: Geometry
    amplitudes: Floats
    chi2: float
    matrix: Floats
    vector: Floats

    def least_cost(self, spread: Floats) -> float:
        """The least χ² plus the penalty of a prior with these standard deviations, with the geometry held."""
        count = len(spread)
        matrix, vector = self.matrix[:count, :count], self.vector[:count]
        whitened = np.eye(count) + matrix * np.outer(spread, spread)
        sigmas = np.linalg.solve(whitened, spread * (vector + matrix @ self.amplitudes))
        change = spread * sigmas - self.amplitudes
        return float(self.chi2 - 2 * vector @ change + change @ matrix @ change + sigmas @ sigmas)


class _Reduced:
    """The equations of the modes alone, with the geometry marginalised, so that its errors enter theirs."""

    def __init__(self, at: _Linearised, lengths: Floats) -> None:
        count = len(at.amplitudes)
        vector = at.vector + at.matrix[:, :count] @ at.amplitudes
        coupling, scales = at.matrix[count:, :count], np.outer(lengths, lengths)
        # A prior as wide as the disc bounds a step that the data say nothing about.
        self._covariance = scales * np.linalg.inv(at.matrix[count:, count:] * scales + np.eye(len(lengths)))
        self._step, self._response = self._covariance @ vector[count:], -self._covariance @ coupling
        self.matrix = at.matrix[:count, :count] + coupling.T @ self._response
        self.vector = vector[:count] - coupling.T @ self._step

    def step(self, amplitudes: Floats) -> Floats:
        return self._step + self._response @ amplitudes

    def sigmas(self, step: Floats) -> float:
        """Its length, in the errors that the geometry would have if the profile were known."""
        return float(np.linalg.norm(step / np.sqrt(np.diag(self._covariance))))

    def joint(self, modes: Gaussian) -> Gaussian:
        count, both = len(modes.mean), np.vstack([np.eye(len(modes.mean)), self._response])
        covariance = both @ modes.covariance @ both.T
        covariance[count:, count:] += self._covariance
        return Gaussian(np.append(modes.mean, self.step(modes.mean)), covariance)


@dataclass(frozen=True)
class Solver:
    """The modes' amplitudes are in Jy as observed, so that the prior has no say in the inclination."""

    observation: Observation
    basis: Basis
    spectrum: dict[str, float]

    def solve(self, geometry: Geometry) -> Solution:
        at = self._linearised(Geometry(geometry.values, ()), np.zeros(len(self.basis.wavenumber)))
        reduced, priors = self._solved(at, None)
        by_chance = _BY_CHANCE_ANYWHERE if {"dra", "ddec"} & set(geometry.free) else _BY_CHANCE
        is_detected, has_converged = priors.log_evidence > by_chance, True
        if is_detected and geometry.free:
            at, reduced, priors, has_converged = self._descend(geometry, priors)
        return Solution(at.geometry, reduced.joint(priors.posterior()), is_detected, has_converged)

    def _descend(self, geometry: Geometry, priors: Priors) -> tuple[_Linearised, _Reduced, Priors, bool]:
        at = self._linearised(geometry, priors.best()[1])
        for taken in range(_MOST_STEPS + 1):
            reduced, priors = self._solved(at, priors.place)
            spread, amplitudes = priors.best()
            step = reduced.step(amplitudes)
            length = reduced.sigmas(step)
            if taken == _MOST_STEPS or not (lower := self._lower(at, step, length, spread, amplitudes)):
                break
            at = lower
        is_held_face_on = "pa" not in geometry.free and at.geometry.values["inc"] == 0
        return at, reduced, priors, length < _WITHIN_ERRORS or (is_held_face_on and taken < _MOST_STEPS)

    def _lower(
        self, at: _Linearised, step: Floats, length: float, spread: Floats, amplitudes: Floats
    ) -> _Linearised | None:
        """The end of the step, shortened until the fit is better there, or None once it is too short to matter."""
        cost, share = at.least_cost(spread), 1.0
        while share * length > _SETTLED:
            trial = self._linearised(
                at.geometry.moved(share * step), at.amplitudes + share * (amplitudes - at.amplitudes)
            )
            if trial.least_cost(spread) < cost:
                return trial
            share /= 3
        return None

    def _solved(self, at: _Linearised, start: Place | None) -> tuple[_Reduced, Priors]:
        reduced = _Reduced(at, at.geometry.lengths(self.basis.outer_radius))
        if not reduced.matrix.any():
            raise ValueError("the data are blind to a disc at this place: it lies outside every beam")
        return reduced, Priors(self.basis.wavenumber, reduced.matrix, reduced.vector, self.observation.power, start)

    def _linearised(self, geometry: Geometry, amplitudes: Floats) -> _Linearised:
        radius, count = self.basis.outer_radius, len(amplitudes)
        plan = self.observation.plan_for(geometry.centre, radius)
        intensity = self.basis.modes @ amplitudes
        size = np.abs(amplitudes).max() or 1.0
        steps = geometry.lengths(radius) * _DIFFERENCE / (2 * np.pi * max(radius * self.observation.longest, 1))
        places = [geometry] * count + [geometry.moved(step) for step in np.diag(steps)]
        walkers = self._model(
            np.vstack([intensity + size * self.basis.modes.T, *[intensity] * len(steps)]),
            {name: np.array([place.values[name] for place in places]) for name in geometry.values},
        )
        model = self._model(intensity, geometry.values)
        matrix, vector = plan.normal_equations(walkers, model, differences=True)
        units = np.append(np.full(count, size), steps)
        return _Linearised(geometry, amplitudes, plan.chi2(model), matrix / np.outer(units, units), vector / units)

    def _model(self, intensity: Floats, geometry: dict[str, Any]) -> Profile:
        return Profile(self.basis.radius, intensity, optically_thin=True, **geometry, **self.spectrum)
