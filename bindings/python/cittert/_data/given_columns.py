"""Checking the columns that a caller gives, for new `Visibilities` or in place of old ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._base import convert
from .._base.notices import warn
from .._engine import flat_rows
from .columns import BASIC, Columns, packed
from .extra_columns import with_columns
from .geometry import Geometry


def replaced(old: Columns, columns: dict[str, Any]) -> Columns:
    basic = {name: columns[name] if name in columns else getattr(old, name) for name in BASIC}
    new = checked_table(**basic)
    if new.size != old.size:
        data = new._replace(geometry=_for_other_rows(old.geometry), stokes=old.stokes)
    elif {"u", "v", "frequency"}.isdisjoint(columns):
        data = old._replace(vis=new.vis, packed_weights=packed(new.weights, old.block.lengths))
    else:
        data = old._replace(block=new.block._replace(w=old.w), vis=new.vis, packed_weights=new.weights)
    if not {"u", "v", "w"}.isdisjoint(columns):
        data = data._replace(origin=None)
    elif "vis" in columns and data.origin:
        data = data._replace(origin=data.origin._replace(replaced=True))
    return with_given(data, {name: columns[name] for name in columns if name not in BASIC}, basic["u"])


def with_given(data: Columns, given: dict[str, Any], u: Any) -> Columns:
    return with_columns(data, given, convert.column("u", u, np.float64)[0].shape) if given else data


def _for_other_rows(geometry: Geometry) -> Geometry:
    """What still holds once all the basic columns have been replaced by longer or shorter ones."""
    if geometry.mosaic:
        warn("the new columns have another number of rows, so the mosaic's pointings are lost; use select to keep them")
    return Geometry(geometry.centre, 0j if np.ndim(geometry.shift) else geometry.shift)


def checked_table(
    u: Any, v: Any, vis: Any, weights: Any, frequency: Any, w: Any = None, *, stored: bool = False
) -> Columns:
    """From columns of any one shape. Those `stored` in a file may have any positive frequency, which can be mended."""
    if vis is None or weights is None:
        raise TypeError("Visibilities need both vis and weights")
    rows = flat_rows.rows(u, v, vis, weights, frequency)
    with flat_rows.indices_in(rows.shape):
        try:
            _core.check_rows(rows)
        except ValueError:
            if not stored or not isinstance(hertz := rows.frequency, np.ndarray):
                raise
            _core.check_rows(rows._replace(frequency=np.where(hertz > 0, np.maximum(hertz, 1e9), hertz)))
    assert rows.vis is not None and rows.weights is not None
    table = Columns.table(rows.u, rows.v, rows.vis, rows.weights, rows.frequency)
    return table if w is None else with_columns(table, {"w": w}, rows.shape)
