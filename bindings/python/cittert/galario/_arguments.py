"""Turns the arguments of galario's functions into what the core reads."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._base import convert

Array = NDArray[Any]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class BadInput(ValueError, AssertionError):
    """galario raises one or the other, and programs catch either."""


def checked(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Makes each `ValueError` a `BadInput`."""

    @functools.wraps(function)
    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        try:
            return function(*arguments, **keywords)
        except ValueError as error:
            raise BadInput(str(error)).with_traceback(error.__traceback__) from None

    return call


def numbers(**given: Any) -> list[float]:
    return [value if isinstance(value, float) else convert.number(name, value) for name, value in given.items()]


def with_axes(name: str, array: Array, axes: int) -> Array:
    if array.ndim != axes:
        raise ValueError(f"{name} has shape {array.shape}, but must be {axes}-dimensional")
    return array


def pixels_of(name: str, value: Any) -> Array:
    return with_axes(name, convert.real(name, value), 2)


class Picture(NamedTuple):
    pixels: Array
    shape: tuple[int, ...]
    dxy: float
    origin: str

    @property
    def nxy(self) -> int:
        return min(self.shape)


def picture(image: Any, dxy: Any, origin: str) -> Picture:
    pixels = pixels_of("image", image)
    return Picture(pixels, pixels.shape, numbers(dxy=dxy)[0], origin)


class Swept(NamedTuple):
    intensity: Array
    Rmin: float
    dR: float
    nxy: int
    dxy: float
    inc: float


def profile(intensity: Any, Rmin: Any, dR: Any, nxy: Any, dxy: Any, inc: Any) -> Swept:
    values = with_axes("intensity", convert.real("intensity", intensity), 1)
    Rmin, dR, dxy, inc = numbers(Rmin=Rmin, dR=dR, dxy=dxy, inc=inc)
    return Swept(values, Rmin, dR, convert.count("nxy", nxy), dxy, inc)


def columns(**given: tuple[Any, type[np.generic]]) -> tuple[list[Array], convert.Mask]:
    """Arrays of one shape, each in its dtype, and the rows that are masked in any of them."""
    arrays: list[Array] = []
    masked: convert.Mask = None
    for name, (value, dtype) in given.items():
        array, mask = convert.column(name, value, dtype)
        if arrays and array.shape != arrays[0].shape:
            raise ValueError(f"{name} has shape {array.shape}, but {next(iter(given))} has shape {arrays[0].shape}")
        arrays.append(array)
        if mask is not None:
            masked = mask if masked is None else masked | mask
    return arrays, masked


def baselines(u: Any, v: Any) -> dict[str, tuple[Any, type[np.generic]]]:
    """The arguments of `columns` for u and v, which stay double so that no phase is lost."""
    return {"u": (u, np.float64), "v": (v, np.float64)}


def observation(re: Any, im: Any, weights: Any, dtype: type[np.generic]) -> dict[str, tuple[Any, type[np.generic]]]:
    return {"vis_obs_re": (re, dtype), "vis_obs_im": (im, dtype), "vis_obs_w": (weights, dtype)}


def zeroed(array: Array, mask: convert.Mask) -> Array:
    return array if mask is None else np.where(mask, array.dtype.type(0), array)


def remasked(result: Array, mask: convert.Mask) -> Array:
    """The result for each row, with NaN under a mask where the row was masked."""
    masked_array: Any = np.ma.MaskedArray
    return result if mask is None else masked_array(np.where(mask, np.nan, result), mask.copy())
