"""How points meet the data. The optimiser and the sampler know the data through `Likelihood` alone."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from .. import _convert
from .._calibration import Calibration
from .function import Function, Sky, Unstackable, Walkers
from .parameters import Floats
from .plans import Plans, TooWide

_MOST_BATCH_BYTES = 1 << 27


class Likelihood(Protocol):
    @property
    def is_single(self) -> bool:
        """Whether predictions are rounded to single precision."""

    @property
    def measurements(self) -> int:
        """The real numbers that are fitted."""

    def log_likelihoods(self, points: Floats) -> Floats:
        """One for each row of `points`: -inf where the model is invalid."""

    def normal_equations(self, point: Floats, neighbours: Floats) -> Equations:
        """Those of the changes from `point` to each row of `neighbours`: NaN for one that is invalid."""

    def signal(self, point: Floats) -> float:
        """The norm of the prediction, in units of the noise. Its rounding errors are proportional to it."""

    def chi2(self, point: Floats) -> float: ...

    def settle(self, points: Floats, ahead: int = 0) -> bool:
        """Prepares for `ahead` more points near these valid ones. Returns whether earlier values no longer compare."""


class Equations(NamedTuple):
    """The log-likelihood rises by about ``vector·x − x·matrix·x / 2``, for multiples x of some changes."""

    matrix: Floats
    vector: Floats


class VisibilityLikelihood:
    """The `Likelihood` of visibilities with Gaussian noise.

    Attributes:
        refusal: Why the latest invalid model was refused.
        too_wide: How many models were refused for their width alone.
        reshaping: For each parameter that was seen to change the model's form, how it did.
    """

    def __init__(self, function: Function, plans: Plans) -> None:
        self.function, self.plans = function, plans
        self.refusal, self.too_wide = "", 0
        self.reshaping: dict[str, str] = {}
        self._batch = 1

    @property
    def is_single(self) -> bool:
        return self.plans.plan.precision == "single"

    @property
    def measurements(self) -> int:
        return 2 * self.plans.rows

    def start(self, point: Floats, ahead: int) -> None:
        """Makes the first plan, and raises if the function's model at `point` cannot be computed."""
        function = self.function
        sky = function.called(point[:, None] if function.vectorize else point)
        try:
            self.plans.suit(sky, ahead)
        except ValueError as error:
            raise ValueError(f"the model is invalid at the start: {error}") from error
        plan = self.plans.plan
        # With as many walkers as datasets, a calibration's missing axis would not show.
        shape = (3 if plan.datasets == 2 else 2,) if function.vectorize else ()
        if function.vectorize:
            sky = function.called(np.repeat(point[:, None], shape[0], axis=1))
        try:
            chi2 = plan.chi2(*sky)
        except ValueError as error:
            raise ValueError(f"the model is invalid at the start: {error}") from error
        if np.shape(chi2) != shape:
            wanted = f"a batch of the {shape[0]} walkers that it is given" if shape else "one model, not a batch"
            raise ValueError(f"with vectorize={function.vectorize}, the function must return {wanted}")
        if not np.isfinite(chi2).all():
            raise ValueError("the model is invalid at the start: its χ² overflows")
        if not self.measurements:
            raise ValueError("there is nothing to fit: no row has a positive weight")

    def settle(self, points: Floats, ahead: int = 0) -> bool:
        self._batch = max(1, _MOST_BATCH_BYTES // self.function.one(points[0]).bytes)
        walkers = self.function.walkers(points[: self._batch])
        try:
            sky = walkers(range(len(points[: self._batch])))
        except Unstackable:
            sky = walkers(0)
        return self.plans.suit(sky, ahead)

    def chi2(self, point: Floats) -> float:
        return float(self.plans.plan.chi2(*self.function.one(point)))

    def signal(self, point: Floats) -> float:
        walkers = self.function.walkers(point[None])
        matrix, _ = self.plans.plan.normal_equations(walkers([0]).model, None, walkers(0).calibration)
        return float(np.sqrt(abs(matrix.item())))

    def log_likelihoods(self, points: Floats) -> Floats:
        values = np.full(len(points), -np.inf)
        for first in range(0, len(points), self._batch):
            batch = points[first : first + self._batch]
            self._fill(values[first:], self.function.walkers(batch), list(range(len(batch))))
        return np.where(np.isfinite(values), values, -np.inf)

    def _fill(self, values: Floats, walkers: Walkers, indices: list[int]) -> None:
        """One invalid walker fails its whole batch, so a batch that fails is halved."""
        found = self._tried(lambda sky: self.plans.plan.log_likelihood(*sky), walkers, indices)
        if found is not None:
            values[indices] = found
        elif half := len(indices) // 2:
            self._fill(values, walkers, indices[:half])
            self._fill(values, walkers, indices[half:])

    def _tried(self, call: Callable[[Sky], Any], walkers: Walkers, indices: list[int]) -> Any:
        """What `call` gives for a batch of these walkers, or None if they are refused."""
        try:
            sky = walkers(indices)
            self.plans.admit(sky, len(indices))
            return call(sky)
        except (ValueError, MemoryError) as error:
            self.refusal = str(error)
            self.too_wide += len(indices) == 1 and isinstance(error, TooWide)
            return None

    def normal_equations(self, point: Floats, neighbours: Floats) -> Equations:
        walkers = self.function.walkers(np.vstack([neighbours, point]))
        count, plan = len(neighbours), self.plans.plan
        centre = walkers(count)

        def equations(basis: Sky) -> Equations:
            options = {"basis_calibration": basis.calibration, "differences": True}
            matrix, vector = plan.normal_equations(basis.model, *centre, **options)  # type: ignore[arg-type]
            if centre.calibration is None or basis.calibration is None:
                return Equations(matrix, vector)
            of_weights = self._weight_equations(centre, basis.calibration, len(vector))
            return Equations(matrix + of_weights.matrix, vector + of_weights.vector)

        valid = list(range(count))
        found = self._tried(equations, walkers, valid)
        if found is None and count > 1:
            valid = [index for index in valid if self._has_form(walkers, index, count, neighbours[index] != point)]
            valid = [index for index in valid if self._tried(equations, walkers, [index]) is not None]
            found = equations(walkers(valid)) if valid else None
        matrix, vector = np.full((count, count), np.nan), np.full(count, np.nan)
        if found is not None:
            matrix[np.ix_(valid, valid)], vector[valid] = found
        return Equations(matrix, vector)

    def _has_form(self, walkers: Walkers, index: int, centre: int, moved: Any) -> bool:
        try:
            walkers([centre, index])
        except Unstackable as error:
            self.reshaping[self.function.space.free[moved.argmax()]] = str(error)
            return False
        return True

    def _weight_equations(self, centre: Sky, moved: Calibration, count: int) -> Equations:
        """What changes of weight_scale add. A dataset of N rows gives ``N ln s − s χ² / 2`` at a scale of s."""
        assert centre.calibration is not None
        plan = self.plans.plan
        scale = np.broadcast_to(_convert.real("weight_scale", centre.calibration.weight_scale), plan.datasets)
        scales = np.broadcast_to(_convert.real("weight_scale", moved.weight_scale), (count, plan.datasets))
        if not (scales > 0).all():
            raise ValueError("weight_scale must be positive")
        changes = scales / scale - 1
        if not changes.any():
            return Equations(np.zeros((count, count)), np.zeros(count))
        each = dataclasses.replace(centre.calibration, weight_scale=scale)
        rows, chi2 = self.plans.rows_by_dataset, scale * plan.gradient(centre.model, each)[2].weight_scale
        return Equations((changes * rows) @ changes.T, changes @ (rows - chi2 / 2))
