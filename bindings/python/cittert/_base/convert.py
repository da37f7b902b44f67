"""Turns whatever users pass into what the core reads. Nothing is copied without need, and nothing is modified.

The core checks values. This module checks types and shapes, and resolves units and masks.
"""

import numbers
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from . import frameworks, quantities

Mask = NDArray[np.bool_] | None


def _stacked(name: str, items: Any) -> tuple[NDArray[Any], Mask]:
    """Converts the items one by one, because NumPy would drop their units and masks."""
    arrays, masks = zip(*(unwrapped(name, item) for item in items), strict=True)
    if len({array.shape for array in arrays}) > 1:
        raise ValueError(f"{name} is ragged: its items have unequal shapes")
    if all(mask is None for mask in masks):
        return np.stack(arrays), None
    return np.stack(arrays), np.stack([np.zeros(arrays[0].shape, bool) if mask is None else mask for mask in masks])


def unwrapped(name: str, value: Any) -> tuple[NDArray[Any], Mask]:
    """The numbers in `value`, on the host and in the library's units, and its mask if it has one."""
    if isinstance(value, list | tuple) and not all(issubclass(kind, numbers.Number) for kind in set(map(type, value))):
        return _stacked(name, value)
    unit = quantities.unit_of(name, value)
    if frameworks.is_foreign(value):
        value = frameworks.to_host(frameworks.untracked(name, value))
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
        array = quantities.converted(name, array, unit)
    # NumPy's masked arrays and astropy's both have this attribute; in pandas it is a method.
    mask = getattr(value, "mask", None)
    masked = isinstance(mask, np.ndarray | np.bool_) and mask.any()
    return array, np.broadcast_to(np.asarray(mask), array.shape) if masked else None


def plain(name: str, array: NDArray[Any], dtype: type[np.generic]) -> NDArray[Any]:
    if array.dtype.kind == "c" and not issubclass(dtype, np.complexfloating):
        raise TypeError(f"{name} is complex, but must be real")
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.aligned else array.copy()


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def subscript(index: Any) -> str:
    return f"[{', '.join(map(str, index))}]" if len(index) else ""


def column(name: str, value: Any, dtype: type[np.generic]) -> tuple[NDArray[Any], Mask]:
    """A contiguous array of `dtype` on the host, and its mask if anything is masked."""
    array, mask = unwrapped(name, value)
    return plain(name, array, dtype), mask


def real(name: str, value: Any) -> NDArray[Any]:
    """A contiguous array of floats on the host: float32 if it was given so, or else float64."""
    array, mask = unwrapped(name, value)
    if mask is not None:
        place = subscript(np.unravel_index(mask.argmax(), mask.shape))
        raise ValueError(f"{name}{place} is masked, which only a row of data may be; fill it with the value meant")
    return plain(name, array, np.float32 if array.dtype.type is np.float32 else np.float64)


def number(name: str, value: Any) -> float:
    array = real(name, value)
    if array.ndim:
        raise ValueError(f"{name} has shape {array.shape}, but must be one number")
    return float(array)


def in_unit(unit: str, value: Any) -> Any:
    """The numbers of an astropy quantity in this unit. Anything else is left as it is."""
    return value.to_value(unit) if hasattr(value, "to_value") else value


def number_in(unit: str, name: str, value: Any) -> float:
    return number(name, in_unit(unit, value))


def count(name: str, value: Any) -> int:
    """A positive whole number, which may be written as a float such as 1e9."""
    given = number(name, value)
    if not (1 <= given < 2**63 and given.is_integer()):
        raise ValueError(f"{name} is {given:.15g}, but must be a whole number, at least 1 and below 2**63")
    return int(given)


def image_shape(shape: Any) -> tuple[int, int]:
    sides = real("shape", shape)
    if sides.shape not in ((), (2,)):
        raise ValueError(f"shape is {shape!r}, but must be one side or (rows, columns)")
    rows, columns = np.broadcast_to(sides, 2)
    return count("shape", rows), count("shape", columns)


def field(name: str, value: Any) -> float | NDArray[Any] | _core.Tensor:
    """A field of a component. The binding calls this for all but floats and plain arrays."""
    if frameworks.is_foreign(value):
        value = frameworks.untracked(name, value)
        if frameworks.on_gpu(value) and len(value.shape) > 0:
            return frameworks.readable(name, value)
    array = real(name, value)
    return array if array.ndim else float(array)


def cotangent(value: Any) -> NDArray[Any] | _core.Tensor:
    """A contiguous complex array in the precision that it was given in, on its GPU if it is on one. Masks mean 0."""
    if frameworks.is_foreign(value) and frameworks.on_gpu(value := frameworks.untracked("cotangent", value)):
        return frameworks.viewed("cotangent", value, ("complex64", "complex128"))
    array, mask = unwrapped("cotangent", value)
    array = array if mask is None else np.where(mask, 0, array)
    return plain("cotangent", array, np.complex64 if array.dtype.type is np.complex64 else np.complex128)
