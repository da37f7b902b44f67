"""Closure phases and log closure amplitudes, as the `Measurements` of a fit."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from .._closures.closures import Closures, Complexes, log_ratios
from .._engine.models import Model
from .._engine.plan import Plan
from .function import Sky
from .measurements import Equations, Scatter
from .parameters import Floats
from .planner import Planner, summed_flux

# By precision: a typical change of ln V that stands far above rounding, and the share of it that rounding cannot reach.
_PLAIN_CHANGE = {"double": (1e-3, 1e-8), "single": (1e-2, 1e-3)}
# Residuals of ln V whose mean square is below this are not noise.
_NO_NOISE = 1e-8


class ClosureMeasurements:
    def __init__(self, closures: Closures, options: dict[str, Any]) -> None:
        if options:
            raise TypeError(f"{', '.join(options)} cannot be given with Closures; give options to data.closures()")
        self._closures, self._planner = closures, Planner(closures.plan, {})
        self._roots = closures._variances[:, None] ** -0.5
        self._shifts = np.column_stack([closures._rows.u, closures._rows.v])
        self._best_shift = np.linalg.pinv(self._roots * self._shifts) * self._roots.T

    @property
    def plan(self) -> Plan:
        return self._closures.plan

    @property
    def count(self) -> int:
        return len(self._closures)

    @property
    def band(self) -> None:
        return None

    def prepare(self, sky: Sky, ahead: int) -> bool:
        return self._planner.prepare(sky, ahead)

    def copy(self) -> ClosureMeasurements:
        other = copy.copy(self)
        other._planner = copy.copy(self._planner)
        return other

    def chi2(self, sky: Sky) -> Any:
        chi2 = self._closures.chi2(_model(sky))
        if np.isinf(chi2).any():
            # This raises, and says why.
            self._closures.residuals(sky.model)
        return chi2

    def admit(self, batch: Sky, walkers: int) -> None:
        self._planner.admit(batch, walkers)

    def log_likelihoods(self, batch: Sky) -> Floats:
        return np.asarray(self._closures.log_likelihood(_model(batch)))

    def scatter(self, sky: Sky) -> Scatter:
        rounding = max(_NO_NOISE, (3 * self.plan.tolerance) ** 2) * float(np.sum(self._roots**2))
        return Scatter(np.array([self.chi2(sky)]), np.array([float(self.count)]), rounding)

    def spots(self, sky: Sky, around: Sky, each: int) -> None:
        return None

    def normal_equations(self, batch: Sky, walkers: int, centre: Sky) -> Equations:
        predicted = self._sample(centre)
        changes = self._whitened_changes(_changes(self._sample(batch), predicted))
        residuals = self._closures._whitened(log_ratios(self._closures._rows.vis, predicted))[:, 0]
        return Equations(changes.T @ changes, residuals @ changes)

    def signal(self, batch_of_one: Sky, centre: Sky) -> float:
        # The prediction is a logarithm, so a change by its own size is a change of 1.
        return float(np.linalg.norm(self._roots))

    def is_blind_to(self, batch_of_one: Sky, centre: Sky) -> bool | None:
        changes = _changes(self._sample(batch_of_one), self._sample(centre))
        plain, unseen_share = _PLAIN_CHANGE[self.plan.precision]
        of_visibilities = np.linalg.norm(self._roots * changes)
        if of_visibilities < plain * np.linalg.norm(self._roots):
            return None
        return bool(np.linalg.norm(self._whitened_changes(changes)) < unseen_share * of_visibilities)

    def notes(self, best: Sky) -> list[str]:
        errors = self.plan.tolerance * summed_flux(best) / abs(self._sample(best)[0])
        if (in_sigmas := np.max(errors * self._roots[:, 0])) < 1:
            return []
        return [
            f"the model is so faint on some baselines that its own error may reach {in_sigmas:.2g} σ there; "
            "give data.closures() a lower tolerance, or give the model some compact emission"
        ]

    def about_degeneracy(self) -> str:
        kinds = {"phases": "Closure phases", "amplitudes": "Closure amplitudes", None: "Closure quantities"}
        unseen = {"phases": ", nor any symmetric blur", "amplitudes": ", nor a turn by 180°", None: ""}
        only = self._closures._only
        return (
            f"{kinds[only]} see neither the total flux nor the position of the whole model{unseen[only]}, "
            "so hold one component's flux and position fixed"
        )

    def _sample(self, sky: Sky) -> Complexes:
        return np.atleast_2d(self.plan.sample(_model(sky)))

    def _whitened_changes(self, changes: Complexes) -> Floats:
        """Averaged or rounded baselines do not quite close, which leaves a trace of the model's position. A fit would
        chase noise with that, so whatever part of a change is a shift is taken out."""
        return self._closures._whitened(changes - 1j * (self._shifts @ (self._best_shift @ changes.imag)))


def _changes(moved: Complexes, centre: Complexes) -> Complexes:
    """The changes of ln V, with a column for each walker, and each phase taken the short way round."""
    changes = log_ratios(moved, centre)
    return np.asarray(changes - 2j * np.pi * np.rint(changes.imag / (2 * np.pi)))


def _model(sky: Sky) -> Model:
    if sky.calibration is not None:
        raise TypeError(
            "with Closures the function must return a model alone: a Calibration's gain and offset cancel in them, "
            "and systematic= takes the place of its weight_scale"
        )
    return sky.model
