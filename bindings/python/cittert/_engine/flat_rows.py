"""The columns that users pass, as the flat rows that the core reads."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.convert import Mask, plain, subscript, unwrapped


class Coded(NamedTuple):
    """A column as places in a short list."""

    values: NDArray[np.float64]
    codes: NDArray[np.unsignedinteger[Any]]


class Rows(NamedTuple):
    """Flat columns of one length, in which a masked row has weight 0, and the shape that u was given in.

    With `lengths` the rows are spectra end to end, which the core unpacks. Any column but `vis` may then hold one value
    for each spectrum, and u, v and w do so in light seconds.
    """

    shape: tuple[int, ...]
    u: NDArray[np.float64]
    v: NDArray[np.float64]
    vis: NDArray[np.complex128] | None
    weights: NDArray[np.float64] | None
    frequency: NDArray[np.float64] | Coded | None
    w: NDArray[np.float64] | None = None
    pointing: NDArray[np.uint32] | None = None
    dataset: NDArray[np.uint32] | None = None
    spectrum: NDArray[np.uint32] | None = None
    channel: NDArray[np.uint32] | None = None
    setup: NDArray[np.uint32] | None = None
    lengths: NDArray[np.uintp] | None = None
    antenna1: NDArray[np.uint32] | None = None
    antenna2: NDArray[np.uint32] | None = None
    interval: NDArray[np.uint32] | None = None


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


def _places(name: str, array: NDArray[Any], mask: Mask, is_live: Any) -> NDArray[np.uint32]:
    """Indices into a list, which may be written as floats. In rows that are not live, junk is a place in no list."""
    if array.dtype.kind == "c":
        raise TypeError(f"{name} is complex, but must hold whole numbers")
    with np.errstate(invalid="ignore"):
        places = array.astype(np.uint32)
    is_junk = places != array
    if (wrong := is_junk & is_live).any():
        index = np.unravel_index(wrong.argmax(), wrong.shape)
        is_too_large = 2**32 <= float(array[index]) < np.inf
        rule = "be below 2³²; number them afresh" if is_too_large else "be a whole number, counted from 0"
        raise ValueError(f"{name}{subscript(index)} is {array[index]}, but must {rule}")
    np.putmask(places, is_junk if mask is None else is_junk | mask, np.iinfo(np.uint32).max)
    return places


_PLACES = ("pointing", "dataset", "setup", "spectrum", "channel", "antenna1", "antenna2", "interval")


def rows(u: Any, v: Any, vis: Any = None, weights: Any = None, frequency: Any = None, **others: Any) -> Rows:
    optional = {"vis": vis, "weights": weights, "frequency": frequency, **others}
    given = {"u": u, "v": v} | {name: value for name, value in optional.items() if value is not None}
    found = {name: unwrapped(name, value) for name, value in given.items()}
    shape = found["u"][0].shape
    columns: dict[str, Any] = dict.fromkeys(optional)
    for name, (array, _) in found.items():
        if name not in _PLACES:
            dtype = np.complex128 if name == "vis" else np.float64
            columns[name] = plain(name, _spread(name, array, shape), dtype).ravel()
    places = {name: _spread(name, found[name][0], shape) for name in _PLACES if name in given}
    masks = [np.broadcast_to(mask, shape).ravel() for _, mask in found.values() if mask is not None]
    # Visibilities without weights are left for the core to refuse.
    if masks and (weights is not None or vis is None):
        columns["weights"] = np.where(np.any(masks, axis=0), 0.0, 1.0 if weights is None else columns["weights"])
    for name, array in places.items():
        is_live = columns["weights"] is None or columns["weights"].reshape(shape) != 0
        columns[name] = _places(name, array, found[name][1], is_live).ravel()
    return Rows(shape, **columns)


def unpacked(given: Rows) -> Rows:
    """With a value for each row in every column, and baselines in wavelengths."""
    if given.lengths is None:
        return given
    lengths, hertz = given.lengths.astype(np.intp), given.frequency
    given = given._replace(frequency=hertz.values[hertz.codes] if isinstance(hertz, Coded) else hertz, lengths=None)
    columns: dict[str, Any] = {
        name: np.repeat(column, lengths) if len(column) == len(lengths) else column
        for name, column in given._asdict().items()
        if isinstance(column, np.ndarray)
    }
    for name in {"u", "v", "w"} & {*columns}:
        columns[name] *= columns["frequency"]
    return given._replace(**columns)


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
        pattern = r"\b(u|v|w|vis|weights|frequency|pointing|dataset|setup|channel|cotangent)\[(\d+)\]"
        message = re.sub(pattern, lambda row: row[1] + subscript(np.unravel_index(int(row[2]), shape)), str(error))
        raise ValueError(message) from None
