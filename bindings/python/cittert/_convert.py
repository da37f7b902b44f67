"""Turns whatever users pass into what the core reads. Nothing is copied without need, and nothing is modified.

The core checks values. This module checks types and shapes, and resolves units and masks.
"""

import math
import numbers
import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, _frameworks, _units

_Mask = NDArray[np.bool_] | None


def _stacked(name: str, items: Any) -> tuple[NDArray[Any], _Mask]:
    """Converts the items one by one, because NumPy would drop their units and masks."""
    arrays, masks = zip(*(_unwrapped(name, item) for item in items), strict=True)
    if len({array.shape for array in arrays}) > 1:
        raise ValueError(f"{name} is ragged: its items have unequal shapes")
    if all(mask is None for mask in masks):
        return np.stack(arrays), None
    return np.stack(arrays), np.stack([np.zeros(arrays[0].shape, bool) if mask is None else mask for mask in masks])


def _unwrapped(name: str, value: Any) -> tuple[NDArray[Any], _Mask]:
    """The numbers in `value`, on the host and in the library's units, and its mask if it has one."""
    if isinstance(value, list | tuple) and not all(issubclass(kind, numbers.Number) for kind in set(map(type, value))):
        return _stacked(name, value)
    unit = _units.unit_of(name, value)
    if _frameworks.is_foreign(value):
        value = _frameworks.to_host(_frameworks.untracked(name, value))
    array = np.asarray(value)
    if array.dtype == object:
        if all(isinstance(item, numbers.Real | Decimal) for item in array.flat):
            array = array.astype(np.float64)
        elif array.ndim > 0:
            array = _stacked(name, array)[0]
    if array.dtype.kind not in "biufc" and not np.can_cast(array.dtype, np.float64):
        found = f"an array of {array.dtype}" if array.ndim else type(value).__name__
        raise TypeError(f"{name} must hold numbers, not {found}")
    if unit is not None:
        array = _units.converted(name, array, unit)
    # NumPy's masked arrays and astropy's both have this attribute; in pandas it is a method.
    mask = getattr(value, "mask", None)
    masked = isinstance(mask, np.ndarray | np.bool_) and mask.any()
    return array, np.broadcast_to(np.asarray(mask), array.shape) if masked else None


def _plain(name: str, array: NDArray[Any], dtype: type[np.generic]) -> NDArray[Any]:
    if array.dtype.kind == "c" and not issubclass(dtype, np.complexfloating):
        raise TypeError(f"{name} is complex, but must be real")
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.aligned else array.copy()


def _subscript(index: Any) -> str:
    return f"[{', '.join(map(str, index))}]" if len(index) else ""


def column(name: str, value: Any, dtype: type[np.generic]) -> tuple[NDArray[Any], _Mask]:
    """A contiguous array of `dtype` on the host, and its mask if anything is masked."""
    array, mask = _unwrapped(name, value)
    return _plain(name, array, dtype), mask


def real(name: str, value: Any) -> NDArray[Any]:
    """A contiguous array of floats on the host: float32 if it was given so, or else float64."""
    array, mask = _unwrapped(name, value)
    if mask is not None:
        place = _subscript(np.unravel_index(mask.argmax(), mask.shape))
        raise ValueError(f"{name}{place} is masked, which only a row of data may be; fill it with the value meant")
    return _plain(name, array, np.float32 if array.dtype.type is np.float32 else np.float64)


def number(name: str, value: Any) -> float:
    array = real(name, value)
    if array.ndim:
        raise ValueError(f"{name} has shape {array.shape}, but must be one number")
    return float(array)


def count(name: str, value: Any) -> int:
    """A positive whole number, which may be written as a float such as 1e9."""
    given = number(name, value)
    if not (1 <= given < 2**63 and given.is_integer()):
        raise ValueError(f"{name} is {given:g}, but must be a whole number, at least 1 and below 2**63")
    return int(given)


def image_shape(shape: Any) -> tuple[int, int]:
    sides = real("shape", shape)
    if sides.shape not in ((), (2,)):
        raise ValueError(f"shape is {shape!r}, but must be one side or (rows, columns)")
    rows, columns = np.broadcast_to(sides, 2)
    return count("shape", rows), count("shape", columns)


def field(name: str, value: Any) -> float | NDArray[Any] | _core.Tensor:
    """A field of a component. The binding calls this for all but floats and plain arrays."""
    if _frameworks.is_foreign(value):
        value = _frameworks.untracked(name, value)
        if _frameworks.on_gpu(value) and len(value.shape) > 0:
            return _frameworks.readable(name, value)
    array = real(name, value)
    return array if array.ndim else float(array)


def cotangent(value: Any) -> NDArray[Any] | _core.Tensor:
    """A contiguous complex array in the precision that it was given in, on its GPU if it is on one. Masks mean 0."""
    if _frameworks.is_foreign(value) and _frameworks.on_gpu(value := _frameworks.untracked("cotangent", value)):
        return _frameworks.readable_complex("cotangent", value)
    array, mask = _unwrapped("cotangent", value)
    array = array if mask is None else np.where(mask, 0, array)
    return _plain("cotangent", array, np.complex64 if array.dtype.type is np.complex64 else np.complex128)


class Rows(NamedTuple):
    """Flat columns of one length, in which a masked row has weight 0, and the shape that u was given in."""

    shape: tuple[int, ...]
    u: NDArray[np.float64]
    v: NDArray[np.float64]
    vis: NDArray[np.complex128] | None
    weights: NDArray[np.float64] | None
    frequency: NDArray[np.float64] | None
    w: NDArray[np.float64] | None = None
    pointing: NDArray[np.uint32] | None = None
    dataset: NDArray[np.uint32] | None = None
    spectrum: NDArray[np.uint32] | None = None
    channel: NDArray[np.uint32] | None = None


def _spread(name: str, array: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    if array.shape == shape:
        return array
    fault = f"{name} has shape {array.shape}, but u has shape {shape}"
    if name in ("v", "vis"):
        raise ValueError(fault)
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        per_channel = len(shape) == 2 and array.shape == shape[:1]
        raise ValueError(fault + (f"; for one value a channel, give {name}[:, None]" if per_channel else "")) from None


def _places(name: str, array: NDArray[Any], mask: _Mask, is_live: Any) -> NDArray[np.uint32]:
    """Indices into a list, which may be written as floats. In rows that are not live, junk is a place in no list."""
    if array.dtype.kind == "c":
        raise TypeError(f"{name} is complex, but must hold whole numbers")
    with np.errstate(invalid="ignore"):
        places = array.astype(np.uint32)
    is_junk = places != array
    if (wrong := is_junk & is_live).any():
        index = np.unravel_index(wrong.argmax(), wrong.shape)
        raise ValueError(f"{name}{_subscript(index)} is {array[index]}, but must be a whole number, counted from 0")
    np.putmask(places, is_junk if mask is None else is_junk | mask, np.iinfo(np.uint32).max)
    return places


_PLACES = ("pointing", "dataset", "spectrum", "channel")


def rows(u: Any, v: Any, vis: Any = None, weights: Any = None, frequency: Any = None, **others: Any) -> Rows:
    optional = {"vis": vis, "weights": weights, "frequency": frequency, **others}
    given = {"u": u, "v": v} | {name: value for name, value in optional.items() if value is not None}
    unwrapped = {name: _unwrapped(name, value) for name, value in given.items()}
    shape = unwrapped["u"][0].shape
    columns: dict[str, Any] = dict.fromkeys(optional)
    for name, (array, _) in unwrapped.items():
        if name not in _PLACES:
            dtype = np.complex128 if name == "vis" else np.float64
            columns[name] = _plain(name, _spread(name, array, shape), dtype).ravel()
    places = {name: _spread(name, unwrapped[name][0], shape) for name in _PLACES if name in given}
    masks = [np.broadcast_to(mask, shape).ravel() for _, mask in unwrapped.values() if mask is not None]
    # Visibilities without weights are left for the core to refuse.
    if masks and (weights is not None or vis is None):
        columns["weights"] = np.where(np.any(masks, axis=0), 0.0, 1.0 if weights is None else columns["weights"])
    for name, array in places.items():
        is_live = columns["weights"] is None or columns["weights"].reshape(shape) != 0
        columns[name] = _places(name, array, unwrapped[name][1], is_live).ravel()
    return Rows(shape, **columns)


def in_spectra(given: Rows) -> Rows:
    """The rows with a spectrum and a channel for each. Unless those were given, channels run along the first axis."""
    if given.spectrum is not None or given.channel is not None or given.vis is None:
        return given
    channels = given.shape[0] if given.shape else 1
    channel, spectrum = np.indices((channels, math.prod(given.shape[1:])), np.uint32)
    return given._replace(spectrum=spectrum.ravel(), channel=channel.ravel())


@contextmanager
def indices_in(shape: tuple[int, ...]) -> Iterator[None]:
    """Rewrites the flat row number in an error from the core as an index into `shape`."""
    try:
        yield
    except ValueError as error:
        pattern = r"\b(u|v|w|vis|weights|frequency|pointing|dataset|channel|cotangent)\[(\d+)\]"
        message = re.sub(pattern, lambda row: row[1] + _subscript(np.unravel_index(int(row[2]), shape)), str(error))
        raise ValueError(message) from None
