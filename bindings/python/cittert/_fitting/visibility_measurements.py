"""All that a fit knows of its data, which are visibilities with Gaussian noise. Closures are a subclass."""

from __future__ import annotations

import copy
import dataclasses
from functools import cached_property
from typing import Any

import numpy as np

from .._base.notices import silenced
from .._data.totals import Band
from .._engine.autodiff import by_calibration, evaluate
from .._engine.calibration import Calibration, calibrated
from .._engine.channels import lines_in
from .._engine.contents import free_gains, live_rows, solved_under
from .._engine.gain_solutions import GainSolutions
from .._engine.gains import Gains
from .._engine.options import SMOOTHED
from .._engine.plan import Plan
from .dataset_gains import equations
from .free_gains import Freedom, without_shifts
from .function import Sky
from .gain_errors import likeliest_gains, suspected_gains
from .measurements import Equations, Scatter, Spots
from .parameters import Floats
from .planner import Planner, summed_flux
from .residuals import residual_spots

# Residuals with less than this share of the data's power are not noise.
_NO_NOISE = 1e-8
_SAME_CHI2, _SAME_WIDTH = 4.0, 0.05
# In σ, for the highest spot of an image.
_RAISED_BY_NOISE = 2.0
# By precision: a change, as a share of the signal, that stands far above rounding, and what free gains leave of one
# that they hide.
_PLAIN_CHANGE = {"double": (1e-6, 1e-4), "single": (1e-3, 2e-2)}


class VisibilityMeasurements:
    """A model that cannot be computed raises ValueError."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._uncorrected: Gains | None = None
        self._tested_chi2 = np.nan

    @property
    def plan(self) -> Plan:
        return self._planner.plan

    @property
    def effects(self) -> list[str]:
        """What is modelled of the telescope."""
        planner = self._planner
        is_smoothed = planner.thinned and getattr(planner.options, "with_correlations", False)
        return [*self.plan.effects, *[SMOOTHED] * bool(is_smoothed)]

    def whole_plan(self) -> Plan:
        return self._planner.whole_plan()

    @property
    def count(self) -> int:
        """The real numbers that are fitted."""
        return round(float(self._counts.sum()))

    @property
    def band(self) -> Band | None:
        """None if the data have no frequencies, or cannot see a spectrum that all components share."""
        return self._planner.totals.band

    def prepare(self, sky: Sky, ahead: int) -> bool:
        return self._planner.prepare(sky, ahead)

    def copy(self) -> VisibilityMeasurements:
        """A copy whose `prepare` leaves this one as it is."""
        other = copy.copy(self)
        other._planner = copy.copy(self._planner)
        return other

    def chi2(self, sky: Sky) -> Any:
        return self.plan.chi2(*sky) + self._leftover(sky).sum(axis=-1)

    def marginal_chi2(self, sky: Sky) -> float:
        """Of one model, with the determinant of any gains."""
        return float(evaluate(self.plan, calibrated(*sky), [], is_marginal=True)[0] + self._leftover(sky).sum())

    def admit(self, batch: Sky, walkers: int) -> None:
        self._planner.admit(batch, walkers)

    def log_likelihoods(self, batch: Sky) -> Floats:
        found = np.asarray(self.plan.log_likelihood(*batch))
        if thinned := self._planner.thinned:
            (chi2, rows, normalisation), scales = thinned.leftover, batch.weight_scale
            found = found + np.sum(normalisation + rows * np.log(scales) - scales * chi2 / 2, axis=-1)
        return found

    def scatter(self, sky: Sky) -> Scatter:
        weight, power = self._planner.sums
        errors = weight * (3 * self.plan.tolerance * summed_flux(sky)) ** 2 + self._planner.added_chi2(sky)
        counts = self._counts
        if np.count_nonzero(counts) <= 1:
            chi2 = self.chi2(sky) * (counts > 0)
        elif self.plan.gains:
            chi2 = solved_under(self.plan, *sky)["chi2"] + self._leftover(sky)
        else:
            chi2 = self._by_log_weight(sky)
        return Scatter(chi2, counts, _NO_NOISE * power + errors)

    def find_gains(self, sky: Sky) -> bool:
        """Turns on gains that were left to the data, if this model's residuals hold them. Returns whether it did."""
        planner = self._planner
        if not planner.finds_gains or planner.gains:
            return False
        # A model that has hardly changed would give the same answer.
        if abs((chi2 := self.chi2(sky)) - self._tested_chi2) < _SAME_CHI2:
            return False
        self._tested_chi2, scatter = chi2, self.scatter(sky)
        if scatter.chi2.sum() <= scatter.rounding:
            return False

        def spot_chi2() -> float:
            with silenced():
                spots = self.spots(sky, sky, 1)
            significance = abs(spots.found[0].significance) if spots and spots.found else 0.0
            least = max(significance - _RAISED_BY_NOISE * np.sqrt(chi2 / self.count), 0.0)
            # The test is on the rows' own weights, and a plan lowers those of smoothed channels.
            return float(least**2 * planner.computed_rows / live_rows(self.plan, sky.model).sum())

        data = planner.table
        found = suspected_gains(data.live(), self.plan.sample(*sky)[data.weights > 0], spot_chi2)
        if lines_in(sky.model) and (planner.options.spectral_response or data.shares_noise()):
            self._uncorrected = found
            return False
        if found:
            planner.use_gains(found)
        return bool(found)

    def fit_widths(self, sky: Sky) -> bool:
        """Gives such gains the priors that suit this model. Returns whether that changed them."""
        if not (self._planner.finds_gains and (old := self._planner.gains)):
            return False
        new = likeliest_gains(self.plan, sky, old)
        before, after = np.array([[gains.phase, gains.amplitude] for gains in (old, new)])
        if np.allclose(after, before, rtol=_SAME_WIDTH, atol=0):
            return False
        self._planner.use_gains(new if after.any() else None)
        self._planner.finds_gains = bool(after.any())
        return True

    def gains(self, sky: Sky) -> GainSolutions | None:
        return self.plan.solve_gains(*sky) if self.plan.gains else None

    @property
    def fitted_widths(self) -> int:
        """How many widths the priors of such gains have."""
        gains = self._planner.gains
        return bool(gains.phase) + bool(gains.amplitude) if gains and self._planner.finds_gains else 0

    def spots(self, sky: Sky, around: Sky, each: int) -> Spots | None:
        """Up to `each` for each of a ladder of sizes, near the model `around`. None if the data make no image."""
        return residual_spots(self._planner, sky, around, each)

    def normal_equations(self, batch: Sky, walkers: int, centre: Sky) -> Equations:
        """The equations of the changes from one model to each walker of a batch."""
        if Freedom.of(self.plan).phase:
            matrix, vector = without_shifts(self.plan, self._planner.longest, batch, walkers, centre)
        else:
            matrix, vector = equations(self.plan, batch, walkers, centre)
        if centre.calibration is None or batch.calibration is None:
            return Equations(matrix, vector)
        of_weights = self._weight_equations(batch, walkers, centre)
        return Equations(matrix + of_weights.matrix, vector + of_weights.vector)

    def signal(self, batch_of_one: Sky, centre: Sky) -> float:
        """The norm of one model's prediction, in units of the noise. Its rounding errors are proportional to that."""
        if Freedom.of(self.plan).amplitude:
            # The gains scale any model to the data.
            return float(np.sqrt(self.plan.chi2(0.0 * centre.model, centre.calibration)))
        return self._norm(batch_of_one, centre)

    def is_blind_to(self, batch_of_one: Sky, centre: Sky) -> bool | None:
        """Whether a change is of a kind that these data cannot see, or None if it is too small to tell."""
        if not any(Freedom.of(self.plan)):
            return False
        plain, left = _PLAIN_CHANGE[self.plan.precision]
        change = batch_of_one._replace(model=batch_of_one.model + -1.0 * centre.model)
        if not (share := self._norm(change, centre) / (self._norm(batch_of_one, centre) or np.inf)) > plain:
            return False if share == 0 and batch_of_one.calibration else None
        seen = np.sqrt(abs(self.normal_equations(batch_of_one, 1, centre).matrix.item()))
        return bool(seen < left * share * self.signal(batch_of_one, centre))

    def notes(self, best: Sky) -> list[str]:
        """What the user should know about how this model was computed."""
        notes = []
        if self._planner.holds(best) and (added := self._planner.added_chi2(best)) > 1:
            remedy = "lower the plan's tolerance"
            notes.append(f"for so bright a source, compression may add up to {added:.2g} to χ²; {remedy}")
        if self._uncorrected:
            notes.append(
                "the residuals hold antenna gains, which cannot be fitted to a line on smoothed channels; solve them "
                "on the continuum and apply them, or average the channels"
            )
        return notes

    def about_degeneracy(self) -> str:
        """What to do about parameters that these data leave free, as a sentence with no full stop."""
        if any(freedom := Freedom.of(self.plan)):
            return f"Data with free gains {freedom.remedy()}"
        return "Fix a parameter, give it a prior, or bound it and use sample()"

    @property
    def _counts(self) -> Floats:
        """The real numbers of each dataset, less those that free gains use up."""
        return 2 * self._planner.independent_rows - self._free

    @cached_property
    def _free(self) -> Floats:
        """Gains that a fit finds by itself are never free."""
        return free_gains(self.plan)

    def _leftover(self, sky: Sky) -> Floats:
        """The χ² that each dataset has beyond the plan's, where that has thinned spectra."""
        thinned = self._planner.thinned
        return np.asarray(sky.weight_scale * thinned.leftover.chi2) if thinned else np.zeros(1)

    def _norm(self, batch_of_one: Sky, centre: Sky) -> float:
        """With no model, no gains take any of it away."""
        return float(np.sqrt(abs(self.plan.normal_equations(batch_of_one.model, None, centre.calibration)[0].item())))

    def _by_log_weight(self, sky: Sky) -> Floats:
        """The derivative of the marginal χ² by the logarithm of each dataset's weights. Without gains that is its
        χ²."""
        scale = np.broadcast_to(sky.weight_scale, self.plan.datasets)
        calibration = dataclasses.replace(sky.calibration or Calibration(), weight_scale=scale)
        slope = by_calibration(self.plan, sky.model, calibration, "weight_scale", is_marginal=True)
        return np.asarray(scale * slope + self._leftover(sky))

    def _weight_equations(self, batch: Sky, walkers: int, centre: Sky) -> Equations:
        """What changes of weight_scale add. A dataset of N rows gives ``N ln s − s χ² / 2`` at a scale of s."""
        scale = np.broadcast_to(centre.weight_scale, self.plan.datasets)
        scales = np.broadcast_to(batch.weight_scale, (walkers, self.plan.datasets))
        if not (scales > 0).all():
            raise ValueError("weight_scale must be positive")
        changes = scales / scale - 1
        if not changes.any():
            return Equations(np.zeros((walkers, walkers)), np.zeros(walkers))
        rows, chi2 = self._planner.independent_rows, self._by_log_weight(centre)
        return Equations((changes * self._counts / 2) @ changes.T, changes @ (rows - chi2 / 2))
