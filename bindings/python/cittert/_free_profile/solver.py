"""Gauss–Newton steps in the geometry, with the profile and its prior solved anew at each."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._base.gauss_newton import Trial, descend
from .._engine.models import Profile
from .._engine.plan import Plan
from .._fitting.spectrum import INDEX_PRIOR_SIGMA
from .basis import Basis, Floats
from .geometry import INDEX, Geometry
from .observation import Observation
from .prior import Gaussian, Place, Priors, tapers_of

_MOST_STEPS = 40
# Steps in standard deviations: one too short to matter, and the longest that may fail to lower χ² at a minimum.
_SETTLED, _WITHIN_ERRORS = 0.1, 1.0
# In radians of phase on the longest baseline.
_DIFFERENCE = 0.01
# The ln evidence that noise can reach: at a given place, and at the best of all places.
_BY_CHANCE, _BY_CHANCE_ANYWHERE = 5.0, 18.0
# The ln evidence of a source of about 150 σ. Above it, noise cannot mislead the search for a start.
_BRIGHT = 1e4


@dataclass(frozen=True)
class Solution:
    geometry: Geometry
    geometry_covariance: Floats
    """Of a step in its free coordinates."""
    posterior: Gaussian
    """Of the modes, with the geometry held."""
    response: Floats
    """The derivative of their mean by that step."""
    significance: float
    """About how many σ the source is, as a whole."""
    determined: float
    """How many parameters the data have determined, in effect."""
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

    def of_modes(self) -> tuple[Floats, Floats]:
        """The normal equations of the amplitudes themselves, with the geometry held."""
        count = len(self.amplitudes)
        matrix = self.matrix[:count, :count]
        return matrix, self.vector[:count] + matrix @ self.amplitudes

    @property
    def coupling(self) -> Floats:
        """The block of the matrix between the geometry and the modes."""
        count = len(self.amplitudes)
        return self.matrix[count:, :count]

    def best_under(self, root: Floats) -> tuple[Floats, float]:
        """With the geometry held, the best amplitudes under a prior of this root, and their χ² plus its penalty."""
        matrix, vector = self.of_modes()
        sigmas = np.linalg.solve(np.eye(len(root)) + root.T @ matrix @ root, vector @ root)
        change = root @ sigmas - self.amplitudes
        chi2 = self.chi2 - 2 * self.vector[: len(root)] @ change + change @ matrix @ change
        return root @ sigmas, float(chi2 + sigmas @ sigmas)


@dataclass(frozen=True)
class _Attempt:
    """Where the geometry ends from one start."""

    at: _Linearised
    covariance: Floats
    priors: Priors
    is_detected: bool
    has_converged: bool


class _Proposal(NamedTuple):
    """The Gauss–Newton step from one place, under the prior that is best there."""

    at: _Linearised
    place: Place
    root: Floats
    amplitudes: Floats
    step: Floats
    length: float
    """In σ."""
    covariance: Floats


class _Reduced:
    """The equations of the modes alone, with the geometry marginalised."""

    def __init__(self, at: _Linearised, lengths: Floats) -> None:
        count = len(at.amplitudes)
        vector = at.vector + at.matrix[:, :count] @ at.amplitudes
        coupling, scales = at.coupling, np.outer(lengths, lengths)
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

    def covariance(self, modes: Gaussian) -> Floats:
        """The covariance of a step, with the modes marginalised."""
        return np.asarray(self._covariance + self._response @ modes.covariance @ self._response.T)


class Solver:
    """The modes' amplitudes are in Jy as observed, so that the prior has no say in the inclination."""

    def __init__(self, observation: Observation, basis: Basis, reference_frequency: float | None) -> None:
        self.observation, self.basis, self.reference_frequency = observation, basis, reference_frequency

    @cached_property
    def _tapers(self) -> list[Floats]:
        return tapers_of(self.basis)

    def solve(self, starts: Iterable[Geometry]) -> Solution:
        """From the first start, or for a faint source from the one that ends best."""
        attempts = []
        for start in starts:
            attempts.append(self._attempt(start))
            if attempts[-1].priors.log_evidence > _BRIGHT:
                break
        best = max(attempts, key=lambda attempt: attempt.priors.log_evidence)
        posterior = (self._priors(*best.at.of_modes()) if best.priors.is_tapered else best.priors).posterior()
        response = -posterior.covariance @ best.at.coupling.T
        significance = float(np.sqrt(2 * max(best.priors.log_evidence, 0)))
        determined = float(np.sum(posterior.covariance * best.at.of_modes()[0])) + len(best.covariance)
        verdicts = best.is_detected, best.has_converged
        return Solution(best.at.geometry, best.covariance, posterior, response, significance, determined, *verdicts)

    def _attempt(self, start: Geometry) -> _Attempt:
        at = self._linearised(Geometry(start.values, ()), np.zeros(len(self.basis.wavenumber)))
        if not at.matrix.any():
            raise ValueError("the data are blind to a disc at this place: it lies outside every beam")
        priors = self._priors(*at.of_modes(), self._tapers if start.free else None)
        is_detected = priors.log_evidence > (_BY_CHANCE_ANYWHERE if {"dra", "ddec"} & set(start.free) else _BY_CHANCE)
        if is_detected and start.free:
            return self._descend(start, priors)
        return _Attempt(at, np.zeros((0, 0)), priors, is_detected, has_converged=True)

    def _descend(self, geometry: Geometry, priors: Priors) -> _Attempt:
        lengths = geometry.lengths(self.basis.outer_radius)

        def proposal(at: _Linearised, start: Place) -> _Proposal:
            reduced = _Reduced(at, lengths)
            priors = self._priors(reduced.matrix, reduced.vector, self._tapers, start)
            root, modes = priors.best()
            step = reduced.step(modes.mean)
            return _Proposal(at, priors.place, root, modes.mean, step, reduced.sigmas(step), reduced.covariance(modes))

        def attempt(radius: float) -> Trial | None:
            at, share = now.at, 1.0 if now.length <= radius else radius / now.length
            if taken >= _MOST_STEPS or not share * now.length > _SETTLED:
                return None
            amplitudes = at.amplitudes + share * (now.amplitudes - at.amplitudes)
            end = self._linearised(at.geometry.moved(share * now.step), amplitudes)
            fall = at.best_under(now.root)[1] - end.best_under(now.root)[1]
            # The prior changes with every step, so no fall is predicted and any counts as good.
            return Trial(share * now.length, 0.0, fall, end)

        now, taken, is_fresh = proposal(self._linearised(geometry, priors.best()[1].mean), priors.place), 0, False
        while True:
            for end in descend(attempt, radius=np.inf):
                now, taken, is_fresh = proposal(end, now.place), taken + 1, False
            if is_fresh or taken >= _MOST_STEPS or now.length <= _SETTLED:
                break
            # The geometry's derivatives are those of `at.amplitudes`, and mislead once those are stale.
            fresh = self._linearised(now.at.geometry, now.at.best_under(now.root)[0])
            now, taken, is_fresh = proposal(fresh, now.place), taken + 1, True
        is_held_face_on = "pa" not in geometry.free and now.at.geometry.values["inc"] == 0
        has_converged = now.length < _WITHIN_ERRORS or (is_held_face_on and taken < _MOST_STEPS)
        priors = self._priors(*now.at.of_modes(), self._tapers, now.place)
        return _Attempt(now.at, now.covariance, priors, is_detected=True, has_converged=has_converged)

    def model_of(self, solution: Solution) -> Profile:
        """The mean of the posterior, with the plan made ready for it."""
        self.plan_for(solution.geometry)
        return self._model(self.basis.modes @ solution.posterior.mean, solution.geometry.values)

    def plan_for(self, geometry: Geometry) -> Plan:
        centre = geometry.values["dra"], geometry.values["ddec"]
        return self.observation.plan_for(centre, self.basis.outer_radius, len(self.basis.wavenumber))

    def _priors(
        self, matrix: Floats, vector: Floats, tapers: list[Floats] | None = None, start: Place | None = None
    ) -> Priors:
        return Priors(self.basis.wavenumber, matrix, vector, self.observation.power, tapers, start)

    def _linearised(self, geometry: Geometry, amplitudes: Floats) -> _Linearised:
        radius, count = self.basis.outer_radius, len(amplitudes)
        self.plan_for(geometry)
        intensity = self.basis.modes @ amplitudes
        size = np.abs(amplitudes).max() or 1.0
        steps = geometry.lengths(radius) * _DIFFERENCE / (2 * np.pi * max(radius * self.observation.longest, 1))
        places = [geometry] * count + [geometry.moved(step) for step in np.diag(steps)]
        walkers = self._model(
            np.vstack([intensity + size * self.basis.modes.T, *[intensity] * len(steps)]),
            {name: np.array([place.values[name] for place in places]) for name in geometry.values},
        )
        model = self._model(intensity, geometry.values)
        chi2, matrix, vector = self.observation.equations(walkers, len(places), model)
        units = np.append(np.full(count, size), steps)
        matrix, vector = matrix / np.outer(units, units), vector / units
        if INDEX in geometry.free:
            # The index is the last coordinate, and `_Reduced` adds its prior's curvature.
            sigmas = geometry.values[INDEX] / INDEX_PRIOR_SIGMA
            chi2, vector[-1] = chi2 + sigmas**2, vector[-1] - sigmas / INDEX_PRIOR_SIGMA
        return _Linearised(geometry, amplitudes, chi2, matrix, vector)

    def _model(self, intensity: Floats, geometry: dict[str, Any]) -> Profile:
        fields = geometry | {"reference_frequency": self.reference_frequency}
        return Profile(self.basis.radius, intensity, optically_thin=True, **fields)
