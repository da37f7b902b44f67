"""Checking the columns that a caller gives, for new `Visibilities` or in place of old ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._base import convert
from .._base.notices import warn
from .._engine import flat_rows
from .columns import BASIC, Columns
from .extra_columns import with_columns


def replaced(old: Columns, columns: dict[str, Any]) -> Columns:
    basic = old.basic() | {name: columns[name] for name in BASIC if name in columns}
    data = old._replace(**checked_columns(**basic))
    if len(data.u) != len(old.u):
        data = _for_other_rows(data)
    if not {"u", "v", "w"}.isdisjoint(columns):
        data = data._replace(origin=None)
    elif "vis" in columns and data.origin:
        data = data._replace(origin=data.origin._replace(replaced=True))
    return with_given(data, {name: columns[name] for name in columns if name not in BASIC}, basic["u"])


def with_given(data: Columns, given: dict[str, Any], u: Any) -> Columns:
    return with_columns(data, given, convert.column("u", u, np.float64)[0].shape) if given else data


def _for_other_rows(data: Columns) -> Columns:
    """What still holds once all the basic columns have been replaced by longer or shorter ones."""
    geometry = data.geometry._replace(pointings=(), mosaic=False)
    if data.geometry.mosaic:
        warn("the new columns have another number of rows, so the mosaic's pointings are lost; use select to keep them")
    geometry = geometry._replace(shift=0j) if np.ndim(geometry.shift) else geometry
    return Columns(**data.basic(), geometry=geometry, stokes=data.stokes)


def checked(found: Columns) -> Columns:
    """A file's columns, which may have any shape, flat and checked as a caller's are."""
    flat = found._replace(**checked_columns(**found.basic(), stored=True))
    return with_given(flat, {"w": found.w}, found.u)


def checked_columns(u: Any, v: Any, vis: Any, weights: Any, frequency: Any, *, stored: bool = False) -> dict[str, Any]:
    """Columns that were `stored` open with any positive frequency, so that it can be mended. A plan refuses it."""
    if vis is None or weights is None:
        raise TypeError("Visibilities need both vis and weights")
    rows = flat_rows.rows(u, v, vis, weights, frequency)
    columns = {name: getattr(rows, name) for name in BASIC}
    with flat_rows.indices_in(rows.shape):
        try:
            _core.check_rows(rows)
        except ValueError:
            if not stored or (hertz := columns["frequency"]) is None:
                raise
            _core.check_rows(rows._replace(frequency=np.where(hertz > 0, np.maximum(hertz, 1e9), hertz)))
    for column in columns.values():
        if column is not None:
            column.flags.writeable = False  # of a view, so the caller's array is not affected
    return columns
