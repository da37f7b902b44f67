"""What a Measurement Set says of the channels of a spectral window."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.frames import FRAMES, frame_named
from .._data.windows import Window, stated_window
from .ms_tables import open_subtable


def read_window(table: Any, number: int) -> Window:
    with open_subtable(table, "SPECTRAL_WINDOW") as windows:
        width, effective, resolution = (
            _typical_width(windows, column, number) for column in ("CHAN_WIDTH", "EFFECTIVE_BW", "RESOLUTION")
        )
        frame = _frame(windows, number)
    # REST is number 0, which is also what a writer leaves who describes no channels.
    return stated_window(width, effective, resolution, None if frame == "REST" and width is None else frame)


def _typical_width(windows: Any, column: str, row: int) -> float | None:
    if column not in windows.colnames() or not windows.iscelldefined(column, row):
        return None
    widths = np.abs(np.ravel(windows.getcell(column, row)))
    known = widths[np.isfinite(widths) & (widths > 0)]
    return float(np.median(known)) if known.size else None


def _frame(windows: Any, row: int) -> str | None:
    measure = windows.getcolkeywords("CHAN_FREQ").get("MEASINFO", {})
    if "MEAS_FREQ_REF" not in windows.colnames():
        return frame_named(measure.get("Ref", ""))
    listed = dict(zip(measure.get("TabRefCodes", []), measure.get("TabRefTypes", []), strict=False))
    names = listed or dict(enumerate(FRAMES))
    return frame_named(names.get(windows.getcell("MEAS_FREQ_REF", row), ""))
