"""Visibilities with Gaussian noise, as the `Measurements` of a fit."""

from __future__ import annotations

import copy
import dataclasses
from typing import Any

import numpy as np

from .._base import convert
from .._engine.autodiff import Slot, evaluate
from .._engine.calibration import Calibration, calibrated
from .._engine.plan import Plan
from .coverage import Coverage
from .dataset_gains import equations
from .function import Sky
from .measurements import Band, Equations, Scatter, Spots
from .parameters import Floats
from .planner import Planner, summed_flux
from .residuals import residual_spots

# Residuals with less than this share of the data's power are not noise.
_NO_NOISE = 1e-8


class VisibilityMeasurements:
    def __init__(self, planner: Planner, coverage: Coverage | None = None) -> None:
        self._planner, self._coverage = planner, coverage or Coverage(planner)

    @property
    def plan(self) -> Plan:
        return self._planner.plan

    @property
    def count(self) -> int:
        return round(2 * float(self._planner.independent_rows.sum()))

    @property
    def band(self) -> Band | None:
        return self._coverage.band if self._planner.rows else None

    def prepare(self, sky: Sky, ahead: int) -> bool:
        return self._planner.prepare(sky, ahead)

    def copy(self) -> VisibilityMeasurements:
        return VisibilityMeasurements(copy.copy(self._planner), self._coverage)

    def chi2(self, sky: Sky) -> Any:
        return self.plan.chi2(*sky)

    def admit(self, batch: Sky, walkers: int) -> None:
        self._planner.admit(batch, walkers)

    def log_likelihoods(self, batch: Sky) -> Floats:
        return np.asarray(self.plan.log_likelihood(*batch))

    def scatter(self, sky: Sky) -> Scatter:
        weight, power = self._planner.sums
        errors = weight * (3 * self.plan.tolerance * summed_flux(sky)) ** 2 + self._planner.added_chi2(sky)
        counts = 2 * self._planner.independent_rows
        chi2 = self._chi2_of_datasets(sky) if np.count_nonzero(counts) > 1 else self.chi2(sky) * (counts > 0)
        return Scatter(chi2, counts, _NO_NOISE * power + errors)

    def spots(self, sky: Sky, around: Sky, each: int) -> Spots | None:
        return residual_spots(self._planner, self._coverage, sky, around, each)

    def normal_equations(self, batch: Sky, walkers: int, centre: Sky) -> Equations:
        matrix, vector = equations(self.plan, batch, walkers, centre)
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
        return self._about_compression(best)

    def about_degeneracy(self) -> str:
        return "Fix a parameter, give it a prior, or bound it and use sample()"

    def _about_compression(self, best: Sky) -> list[str]:
        if self._planner.holds(best) and (added := self._planner.added_chi2(best)) > 1:
            return [f"for so bright a source, compression may add up to {added:.2g} to χ²; lower the plan's tolerance"]
        return []

    def _chi2_of_datasets(self, sky: Sky) -> Floats:
        calibration = sky.calibration or Calibration()
        scale = np.broadcast_to(convert.real("weight_scale", calibration.weight_scale), self.plan.datasets)
        whole = calibrated(sky.model, dataclasses.replace(calibration, weight_scale=scale))
        wanted = Slot(len(sky.model.components), "Calibration", "weight_scale", 1)
        return np.asarray(scale * evaluate(self.plan, whole, [wanted])[1])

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
        rows, chi2 = self._planner.independent_rows, self._chi2_of_datasets(centre)
        return Equations((changes * rows) @ changes.T, changes @ (rows - chi2 / 2))
