"""How points meet the data: through the user's function, in batches, with invalid models set aside."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .function import Function, Skies, Unstackable, Walkers
from .joint import Joint, about
from .measurements import Equations, TooWide
from .parameters import Floats, Mask

_MOST_BATCH_BYTES = 1 << 27
_Result = TypeVar("_Result")


class Likelihood:
    """The optimiser and the sampler know the function and the data through this alone.

    Attributes:
        refusal: Why the latest invalid model was refused.
        too_wide: How many models were refused for their width alone.
        reshaping: For each parameter that was seen to change the model's form, how it did.
    """

    def __init__(self, function: Function, measurements: Joint, batch: int = 1) -> None:
        self.function, self.space, self.measurements = function, function.space, measurements
        self.refusal, self.too_wide = "", 0
        self.reshaping: dict[str, str] = {}
        self._batch = batch

    @property
    def is_single(self) -> bool:
        """Whether any predictions are rounded to single precision."""
        return any(part.plan.precision == "single" for part in self.measurements.parts.values())

    def start(self, point: Floats, ahead: int) -> None:
        """Makes the first plan, and raises if the function's model at `point` cannot be computed."""
        function, measurements = self.function, self.measurements
        skies = function.called(point[:, None] if function.vectorize else point)
        _at_start(lambda: measurements.prepare(skies, ahead))
        for key, part in measurements.parts.items():
            if not part.count:
                part.chi2(skies[key])  # a plan without vis says so
                raise ValueError(about(key, "there is nothing to fit: no row has a positive weight"))
        # With as many walkers as datasets, a calibration's missing axis would not show.
        datasets = {part.plan.datasets for part in measurements.parts.values()}
        walkers = min(set(range(2, len(datasets) + 3)) - datasets)
        if function.vectorize:
            skies = function.called(np.repeat(point[:, None], walkers, axis=1))
        for key, part in measurements.parts.items():
            chi2 = _at_start(partial(part.chi2, skies[key]))
            if np.shape(chi2) != ((walkers,) if function.vectorize else ()):
                wanted = f"a batch of the {walkers} walkers that it is given" if function.vectorize else "one model"
                raise ValueError(about(key, f"with vectorize={function.vectorize}, the function must return {wanted}"))
            if not np.isfinite(chi2).all():
                raise ValueError(about(key, "the model at the start cannot be computed: its χ² overflows"))

    def aside(self, **changes: Any) -> Likelihood:
        """A copy for values that the user did not ask for, with these `changes` to its function. It leaves this one's
        plans as they are, and takes an exception of the user's for an invalid model."""
        return Likelihood(replace(self.function, forgives=True, **changes), self.measurements.copy(), self._batch)

    def refined(self) -> Likelihood:
        """The same with each disc on pixels of half the size."""
        finer = replace(self.function, refinement=2 * self.function.refinement)
        return Likelihood(finer, self.measurements, self._batch)

    def settle(self, points: Floats, ahead: int = 0) -> bool:
        """Prepares for `ahead` more points near these valid ones. Returns whether earlier values no longer compare."""
        sky = self.function.one(points[0])
        self._batch = max(1, _MOST_BATCH_BYTES // sum(one.bytes for one in sky.values()))
        if (count := min(len(points), self._batch)) > 1:
            walkers = self.function.walkers(points[:count])
            with suppress(Unstackable):
                sky = walkers(range(count))
        return self.measurements.prepare(sky, ahead)

    def chi2(self, point: Floats) -> float:
        return float(self.measurements.chi2(self.function.one(point)))

    def signal(self, point: Floats) -> float:
        """The norm of the prediction, in units of the noise."""
        walkers = self.function.walkers(point[None])
        return self.measurements.signal(walkers([0]), walkers(0))

    def is_blind_to(self, point: Floats, neighbour: Floats) -> bool | None:
        """Whether the data cannot see the change to `neighbour`, or None if it is too small to tell, or invalid."""
        walkers = self.function.walkers(np.array([neighbour, point]))
        return self._tried(lambda batch, _: self.measurements.is_blind_to(batch, walkers(1)), walkers, [0])

    def log_posteriors(self, points: Floats) -> Floats:
        """One for each row of `points`. The function is not called outside the bounds."""
        values = self.space.log_prior(points)
        inside = values > -np.inf
        values[inside] += self.log_likelihoods(points[inside])
        return values

    def log_likelihoods(self, points: Floats) -> Floats:
        """One for each row of `points`: -inf where the model is invalid."""
        values = np.full(len(points), -np.inf)
        for first in range(0, len(points), self._batch):
            batch = points[first : first + self._batch]
            self._fill(values[first:], self.function.walkers(batch), list(range(len(batch))))
        return np.where(np.isfinite(values), values, -np.inf)

    def normal_equations(self, point: Floats, neighbours: Floats) -> Equations:
        """The equations of the changes from `point` to each row of `neighbours`: NaN for one that is invalid."""
        count, walkers = len(neighbours), self.function.walkers(np.vstack([neighbours, point]))
        centre = walkers(count)

        def equations(batch: Skies, size: int) -> Equations:
            return self.measurements.normal_equations(batch, size, centre)

        valid = list(range(count))
        found = self._tried(equations, walkers, valid)
        if found is None and count > 1:
            valid = [index for index in valid if self._has_form(walkers, index, count, neighbours[index] != point)]
            valid = [index for index in valid if self._tried(equations, walkers, [index]) is not None]
            found = equations(walkers(valid), len(valid)) if valid else None
        matrix, vector = np.full((count, count), np.nan), np.full(count, np.nan)
        if found is not None:
            matrix[np.ix_(valid, valid)], vector[valid] = found
        return Equations(matrix, vector)

    def _fill(self, values: Floats, walkers: Walkers, indices: list[int]) -> None:
        """One invalid walker fails its whole batch, so a batch that fails is halved."""
        found = self._tried(self.measurements.log_likelihoods, walkers, indices)
        if found is not None:
            values[indices] = found
        elif half := len(indices) // 2:
            self._fill(values, walkers, indices[:half])
            self._fill(values, walkers, indices[half:])

    def _tried(self, call: Callable[[Skies, int], _Result], walkers: Walkers, indices: list[int]) -> _Result | None:
        """What `call` gives for a batch of these walkers, or None if they are refused."""
        try:
            return call(walkers(indices), len(indices))
        except (ValueError, MemoryError) as error:
            self.refusal = str(error).removeprefix("walker 0: ")
            self.too_wide += len(indices) == 1 and isinstance(error, TooWide | MemoryError)
            return None

    def _has_form(self, walkers: Walkers, index: int, centre: int, moved: Mask) -> bool:
        try:
            walkers([centre, index])
        except Unstackable as error:
            self.reshaping[self.space.free[moved.argmax()]] = str(error)
            return False
        return True


def _at_start(call: Callable[[], _Result]) -> _Result:
    try:
        return call()
    except ValueError as error:
        raise ValueError(f"the model at the start cannot be computed: {error}") from error
