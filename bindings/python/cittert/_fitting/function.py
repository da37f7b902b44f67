"""The user's function, as a maker of batches."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._base import convert
from .._engine.calibration import Calibration, calibrated
from .._engine.discs import LineDisc
from .._engine.models import Component, Cube, Model, Sum
from .._engine.stacking import stack
from .parameters import Floats, Space


class Sky(NamedTuple):
    """The arguments of a plan's calls."""

    model: Model
    calibration: Calibration | None

    @property
    def weight_scale(self) -> Floats:
        return np.asarray(convert.real("weight_scale", self.calibration.weight_scale) if self.calibration else 1.0)

    @property
    def bytes(self) -> int:
        parts = calibrated(*self).components
        return sum(getattr(getattr(part, name), "nbytes", 8) for part in parts for name in part._fields)

    def of_walkers(self, chosen: Any) -> Sky:
        """One model of a batch for an index, and a batch for an array or a slice."""
        return self.with_arrays(lambda array, rank: array[chosen] if array.ndim > rank else array)

    def with_arrays(self, change: Callable[[Any, int], Any]) -> Sky:
        """A copy in which each array is `change(array, its axes for one walker)`."""

        def changed(part: Any) -> Any:
            part = copy.copy(part)
            for name in part._fields:
                value = getattr(part, name)
                if value is None or isinstance(value, float):
                    continue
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


Skies = dict[Any, Sky]
"""One for each key of a joint fit's data. Data that came alone have the key None."""

Walkers = Callable[[int | Sequence[int]], Skies]
"""Gives one model for an index, and a batch for several."""


class Unstackable(ValueError):
    """Models of different forms."""


class SharedIndex(NamedTuple):
    """A spectral index that a fit gives to each continuum component that states none."""

    name: str
    """That of the parameter, which the user's function does not get."""
    references: dict[Any, float]
    """The frequency of the fluxes, for each key that has the index."""

    def given_to(self, key: Any, model: Model, index: Any) -> Model:
        if key not in self.references:
            return model
        spectrum = {"spectral_index": index, "reference_frequency": self.references[key]}
        return model._changed(lambda part: spectrum if is_continuum(part) and part.spectral_index is None else {})


def is_continuum(part: Component) -> bool:
    return not isinstance(part, Cube | LineDisc)


@dataclass(frozen=True)
class Function:
    """Whatever the user's code raises comes out of `walkers` and `one`, and never out of what they return.

    Attributes:
        keys: Those of the data.
        refinement: A factor on the oversampling of every disc.
        forgives: Makes a model invalid where the user's code raises, for values far from any that the user proposed.
    """

    function: Callable[..., Any]
    space: Space
    vectorize: bool
    keys: tuple[Any, ...] = (None,)
    index: SharedIndex | None = None
    refinement: int = 1
    forgives: bool = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            found = type(self.function).__name__
            raise TypeError(f"fit takes a function that returns a model first, not a {found}")

    def one(self, point: Floats) -> Skies:
        return self.walkers(point[None])(0)

    def walkers(self, points: Floats) -> Walkers:
        if not self.forgives:
            return self._walkers(points)
        try:
            return self._walkers(points)
        except Exception:
            return partial(self._on_demand, points)

    def called(self, values: Floats) -> Skies:
        """`values` has a number, or a row of walkers, for each free parameter."""
        # NumPy's numbers overflow to inf, which only makes the model invalid, where Python's would raise.
        spread: Any = np.float64 if values.ndim == 1 else partial(np.full, values.shape[1])
        fixed = {name: spread(value) for name, value in self.space.fixed.items()}
        arguments = dict(zip(self.space.free, values, strict=True)) | fixed
        index = self.index and arguments.pop(self.index.name)
        skies = {key: _sky(one) for key, one in self._by_key(self.function(**arguments)).items()}
        if self.refinement > 1:
            skies = {key: Sky(sky.model._changed(self._refined), sky.calibration) for key, sky in skies.items()}
        if self.index is None:
            return skies
        return {key: Sky(self.index.given_to(key, sky.model, index), sky.calibration) for key, sky in skies.items()}

    def _refined(self, part: Component) -> dict[str, Any]:
        if not isinstance(part, LineDisc):
            return {}
        most = _core.field_range(part._kind, "oversampling")[1]
        return {"oversampling": np.minimum(np.multiply(part.oversampling, float(self.refinement)), most)}

    def _by_key(self, result: Any) -> dict[Any, Any]:
        if self.keys == (None,):
            return {None: result}
        if not isinstance(result, Mapping):
            return dict.fromkeys(self.keys, result)
        if result.keys() != set(self.keys):
            raise ValueError(f"the function returned the keys {list(result)}, but the data have {list(self.keys)}")
        return {key: result[key] for key in self.keys}

    def _walkers(self, points: Floats) -> Walkers:
        if self.vectorize:
            batch = self.called(points.T.copy())

            def sliced(index: int | Sequence[int]) -> Skies:
                chosen = index if isinstance(index, int) else np.array(index)
                return {key: sky.of_walkers(chosen) for key, sky in batch.items()}

            return sliced
        # The function may fill the same arrays, or the same model, on every call.
        each = [{key: sky.with_arrays(lambda x, _: x * 1) for key, sky in self.called(one).items()} for one in points]

        def stacked(index: int | Sequence[int]) -> Skies:
            if isinstance(index, int):
                return each[index]
            return {key: stacked_skies([each[i][key] for i in index]) for key in self.keys}

        return stacked

    def _on_demand(self, points: Floats, index: int | Sequence[int]) -> Skies:
        try:
            walkers = self._walkers(np.atleast_2d(points[np.array(index)]))
        except Exception as error:
            raise ValueError(f"the function raised {error!r}") from error
        return walkers(0 if isinstance(index, int) else range(len(index)))


def _sky(result: Any) -> Sky:
    model, calibration = result if isinstance(result, tuple) and len(result) == 2 else (result, None)
    if not isinstance(model, Model) or not isinstance(calibration, Calibration | None):
        kinds = ", ".join(type(one).__name__ for one in (result if isinstance(result, tuple) else [result]))
        hint = "; for a joint fit, give the data as a dictionary too" if isinstance(result, Mapping) else ""
        raise TypeError(f"the function must return a model, or (model, calibration), but returned {kinds}{hint}")
    return Sky(model, calibration)


def stacked_skies(skies: list[Sky]) -> Sky:
    calibrations = (Calibration() if sky.calibration is None else sky.calibration for sky in skies)
    is_calibrated = any(sky.calibration is not None for sky in skies)
    try:
        return Sky(stack(sky.model for sky in skies), stack(calibrations) if is_calibrated else None)
    except ValueError as error:
        raise Unstackable(*error.args) from error
