"""Visibilities with Gaussian noise, as the `Measurements` of a fit."""

from __future__ import annotations

import copy
import dataclasses
from typing import Any

import numpy as np

from .._base import convert
from .._engine.calibration import Calibration
from .._engine.contents import live_rows
from .._engine.plan import Plan
from .function import Sky
from .measurements import Equations
from .parameters import Floats
from .planner import Planner


class VisibilityMeasurements:
    def __init__(self, planner: Planner) -> None:
        self._planner = planner

    @property
    def plan(self) -> Plan:
        return self._planner.plan

    @property
    def count(self) -> int:
        return 2 * self._planner.rows

    def prepare(self, sky: Sky, ahead: int) -> bool:
        return self._planner.prepare(sky, ahead)

    def copy(self) -> VisibilityMeasurements:
        return VisibilityMeasurements(copy.copy(self._planner))

    def chi2(self, sky: Sky) -> Any:
        return self.plan.chi2(*sky)

    def log_likelihoods(self, batch: Sky, walkers: int) -> Floats:
        self._planner.admit(batch, walkers)
        return np.asarray(self.plan.log_likelihood(*batch))

    def normal_equations(self, batch: Sky, walkers: int, centre: Sky) -> Equations:
        self._planner.admit(batch, walkers)
        matrix, vector = self.plan.normal_equations(
            batch.model, centre.model, centre.calibration, basis_calibration=batch.calibration, differences=True
        )
        if centre.calibration is None or batch.calibration is None:
            return Equations(matrix, vector)
        of_weights = self._weight_equations(centre, batch.calibration, walkers)
        return Equations(matrix + of_weights.matrix, vector + of_weights.vector)

    def signal(self, batch_of_one: Sky, centre: Sky) -> float:
        matrix, _ = self.plan.normal_equations(batch_of_one.model, None, centre.calibration)
        return float(np.sqrt(abs(matrix.item())))

    def is_blind_to(self, batch_of_one: Sky, centre: Sky) -> bool:
        return False

    def notes(self, best: Sky) -> list[str]:
        return [*self._about_compression(best), *self._planner.notes_on_channels()]

    def about_degeneracy(self) -> str:
        return "Fix a parameter, give it a prior, or bound it and use sample()"

    def about_weights(self, reduced_chi2: float) -> str:
        return (
            f"multiply the weights by {1 / reduced_chi2:.3g} or fit a Calibration's weight_scale, which makes the "
            f"errors {np.sqrt(reduced_chi2):.3g} times as large"
        )

    def _about_compression(self, best: Sky) -> list[str]:
        if not self._planner.holds(best):
            return ["the model reaches outside field_radius, so it was computed on the rows, which is right but slower"]
        if (added := self._planner.added_chi2(best)) > 1:
            return [f"for so bright a source, compression may add up to {added:.2g} to χ²; lower the plan's tolerance"]
        return []

    def _weight_equations(self, centre: Sky, moved: Calibration, walkers: int) -> Equations:
        """What changes of weight_scale add. A dataset of N rows gives ``N ln s − s χ² / 2`` at a scale of s."""
        assert centre.calibration is not None
        plan = self.plan
        scale = np.broadcast_to(convert.real("weight_scale", centre.calibration.weight_scale), plan.datasets)
        scales = np.broadcast_to(convert.real("weight_scale", moved.weight_scale), (walkers, plan.datasets))
        if not (scales > 0).all():
            raise ValueError("weight_scale must be positive")
        changes = scales / scale - 1
        if not changes.any():
            return Equations(np.zeros((walkers, walkers)), np.zeros(walkers))
        each = dataclasses.replace(centre.calibration, weight_scale=scale)
        rows, chi2 = live_rows(plan), scale * plan.gradient(centre.model, each)[2].weight_scale
        return Equations((changes * rows) @ changes.T, changes @ (rows - chi2 / 2))
