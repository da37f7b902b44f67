"""The user's function, as a maker of batches."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._engine.calibration import Calibration
from .._engine.models import Model, Sum
from .._engine.stacking import stack
from .parameters import Floats, Space


class Sky(NamedTuple):
    """The arguments of a plan's calls."""

    model: Model
    calibration: Calibration | None

    @property
    def parts(self) -> tuple[Any, ...]:
        return (*self.model.components, *([] if self.calibration is None else [self.calibration]))

    @property
    def bytes(self) -> int:
        return sum(getattr(getattr(part, name), "nbytes", 8) for part in self.parts for name in part._fields)

    def with_arrays(self, change: Callable[[Any, int], Any]) -> Sky:
        """A copy in which each array is `change(array, its axes for one walker)`."""

        def changed(part: Any) -> Any:
            part = copy.copy(part)
            for name in part._fields:
                value = getattr(part, name)
                if isinstance(value, list | tuple):
                    value = _as_array(value)
                if getattr(value, "ndim", 0):
                    setattr(part, name, change(value, _core.rank(part._kind, name)))
            return part

        parts = [changed(part) for part in self.model.components]
        calibration = None if self.calibration is None else changed(self.calibration)
        return Sky(Sum(parts) if isinstance(self.model, Sum) else parts[0], calibration)


def _as_array(values: Any) -> Any:
    # NumPy would drop the units of quantities in a list.
    return list(values) if any(hasattr(value, "unit") for value in values) else np.array(values)


class Unstackable(ValueError):
    """Models of different forms."""


Walkers = Callable[[int | Sequence[int]], Sky]
"""Gives one model for an index, and a batch for several."""


class Function:
    """Whatever the user's code raises comes out of `walkers` and `one`, and never out of what they return."""

    def __init__(self, function: Callable[..., Any], space: Space, vectorize: bool) -> None:
        if not callable(function):
            raise TypeError(f"fit takes a function that returns a model first, not a {type(function).__name__}")
        self.function, self.space, self.vectorize = function, space, vectorize

    def one(self, point: Floats) -> Sky:
        return self.walkers(point[None])(0)

    def walkers(self, points: Floats) -> Walkers:
        if self.vectorize:
            batch = self.called(points.T.copy())

            def sliced(index: int | Sequence[int]) -> Sky:
                chosen = index if isinstance(index, int) else np.array(index)
                return batch.with_arrays(lambda array, rank: array[chosen] if array.ndim > rank else array)

            return sliced
        # The function may fill the same arrays, or the same model, on every call.
        skies = [self.called(point).with_arrays(lambda array, _: array * 1) for point in points]
        return lambda index: skies[index] if isinstance(index, int) else _stacked([skies[i] for i in index])

    def called(self, values: Floats) -> Sky:
        """`values` has a number, or a row of walkers, for each free parameter."""
        # NumPy's numbers overflow to inf, which only makes the model invalid, where Python's would raise.
        fixed = {name: np.full(values.shape[1:], value)[()] for name, value in self.space.fixed.items()}
        result = self.function(**dict(zip(self.space.free, values, strict=True)), **fixed)
        model, calibration = result if isinstance(result, tuple) and len(result) == 2 else (result, None)
        if not isinstance(model, Model) or not isinstance(calibration, Calibration | None):
            kinds = ", ".join(type(one).__name__ for one in (result if isinstance(result, tuple) else [result]))
            raise TypeError(f"the function must return a model, or (model, calibration), but returned {kinds}")
        return Sky(model, calibration)


def _stacked(skies: list[Sky]) -> Sky:
    calibrations = (Calibration() if sky.calibration is None else sky.calibration for sky in skies)
    is_calibrated = any(sky.calibration is not None for sky in skies)
    try:
        return Sky(stack(sky.model for sky in skies), stack(calibrations) if is_calibrated else None)
    except ValueError as error:
        raise Unstackable(*error.args) from error
