"""Checks of what a caller gives `Visibilities` beyond the basic columns."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base import convert
from .._base.frames import checked_frame
from .._engine.instrument import Hanning
from . import antenna_names, exposure, sight_lines
from .centres import Centre
from .columns import Columns
from .labels import NAMES, Labels
from .polarisation import checked_stokes


def with_columns(data: Columns, given: dict[str, Any], shape: tuple[int, ...]) -> Columns:
    """`data` with the `given` columns, broadcast against `shape`, which u came in. None removes one."""
    if "frame" in given:
        data = data.with_windows(frame=checked_frame(given["frame"]))
    if "spectral_response" in given:
        data = data.with_windows(binning=_binning_of(given["spectral_response"]))
    if "dataset" in given:
        data = data._replace(antenna_names=antenna_names.in_any_dataset(data.antenna_names))
    if "antenna1" in given or "antenna2" in given:
        data = data._replace(antenna_names={})
    labels = dict(data.labels)
    for name, value in given.items():
        if name in ("frame", "spectral_response"):
            continue
        if name == "w":
            data = _with_w(data, value, shape)
        elif name == "phase_centre":
            data = _with_phase_centre(data, value)
            labels.pop("direction", None)
        elif name == "site":
            site = sight_lines.UNKNOWN if value is None else sight_lines.checked_site(value)
            labels[name] = data.for_all(site)
        elif name == "antenna_names":
            data = data._replace(antenna_names=antenna_names.checked_names(value))
        elif name == "stokes":
            data = data._replace(stokes=checked_stokes(value))
        elif name not in (*NAMES, *exposure.SPANS):
            raise TypeError(f"Visibilities have no column {name!r}")
        elif name in exposure.SPANS:
            value = 0.0 if value is None else convert.in_unit("Hz" if name == "channel_width" else "s", value)
            column = _finite(name, value, shape, data.weights)
            _require(column >= 0, name, shape, "is negative")
            labels[name] = Labels.of(exposure.rounded(column))
        elif value is None:
            labels.pop(name, None)
        else:
            column = _finite(name, value, shape, data.weights)
            labels[name] = Labels.of(column if name == "time" else _counted(name, column, shape))
    return data._replace(labels=labels)


def checked_centre(value: Any) -> Centre:
    try:
        ra, dec = (convert.number_in("rad", "phase_centre", angle) for angle in value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"phase_centre must be (ra, dec) in radians, not {value!r}") from error
    if not (abs(ra) <= 2 * np.pi and abs(dec) <= np.pi / 2):
        raise ValueError(f"phase_centre is ({ra:g}, {dec:g}) radians; if that is in deg, multiply it by cittert.deg")
    return Centre(ra, dec)


def _binning_of(response: Any) -> int:
    if response is not None and not isinstance(response, Hanning):
        raise TypeError(f"spectral_response is {response!r}, but must be a cittert.Hanning or None")
    return 0 if response is None else int(response.binning)


def _with_w(data: Columns, value: Any, shape: tuple[int, ...]) -> Columns:
    if value is None:
        return data._replace(block=data.block._replace(w=None))
    return data.with_baselines(data.u, data.v, _finite("w", value, shape, data.weights))


def _with_phase_centre(data: Columns, value: Any) -> Columns:
    if value is None:
        return data._replace(geometry=data.geometry._replace(centre=None))
    if isinstance(data.geometry.shift, np.ndarray):
        raise ValueError("parts that were shifted by different amounts have no one phase_centre")
    return data._replace(geometry=data.geometry._replace(centre=checked_centre(value).before(data.geometry.shift)))


def _finite(name: str, value: Any, shape: tuple[int, ...], weights: NDArray[Any]) -> NDArray[np.float64]:
    """A flat column. What is masked or not finite is allowed in a row of weight 0, and becomes 0."""
    array, mask = convert.column(name, value, np.float64)
    try:
        column = np.broadcast_to(array if mask is None else np.where(mask, np.nan, array), shape).ravel()
    except ValueError:
        raise ValueError(f"{name} has shape {array.shape}, but u has shape {shape}") from None
    finite = np.isfinite(column)
    _require(finite | (weights == 0), name, shape, "is masked, NaN or inf")
    return column if finite.all() else np.where(finite, column, 0.0)


def _counted(name: str, column: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.int64]:
    _require((column >= 0) & (column < 2**53) & (column % 1 == 0), name, shape, "is not a whole number from 0 up")
    return column.astype(np.int64)


def _require(good: NDArray[np.bool_], name: str, shape: tuple[int, ...], fault: str) -> None:
    if not good.all():
        index = np.unravel_index(np.argmin(good), shape or (1,))
        raise ValueError(f"{name}{convert.subscript(index)} {fault}")
