"""What a Measurement Set says of the channels of a spectral window."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.frames import FRAMES, frame_named
from .._data.windows import Window, stated_window
from .ms_tables import open_subtable, optional_column, scale

# ALMA's channel averages, square-law detectors and water vapour radiometers.
_RAW = re.compile(r"#(?:CH_AVG|SQLD)\b|^(?:SQLD|WVR)\b")


def raw_windows(table: Any) -> set[int]:
    """Those that ALMA's pipeline leaves in a set without calibrating them."""
    names = optional_column(table, "SPECTRAL_WINDOW", "NAME")
    return {number for number, name in enumerate(names) if _RAW.search(name)}


def windows_of_rows(table: Any) -> NDArray[Any]:
    with open_subtable(table, "DATA_DESCRIPTION") as descriptions:
        numbers = table.getcol("DATA_DESC_ID")
        if numbers.min() < 0 or numbers.max() >= descriptions.nrows():
            raise ValueError("the Measurement Set is damaged: a DATA_DESC_ID has no row in DATA_DESCRIPTION")
        return np.asarray(descriptions.getcol("SPECTRAL_WINDOW_ID")[numbers])


def read_window(table: Any, number: int) -> Window:
    with open_subtable(table, "SPECTRAL_WINDOW") as windows:
        width, effective, resolution = (
            _typical_width(windows, column, number) for column in ("CHAN_WIDTH", "EFFECTIVE_BW", "RESOLUTION")
        )
        frame, binned_by = _frame(windows, number), 0
        if {"SDM_WINDOW_FUNCTION", "SDM_NUM_BIN"} <= set(windows.colnames()):
            is_hanning = windows.getcell("SDM_WINDOW_FUNCTION", number) == "HANNING"
            binned_by = int(windows.getcell("SDM_NUM_BIN", number)) * is_hanning
    # REST is number 0, which is also what a writer leaves who describes no channels.
    return stated_window(width, effective, resolution, None if frame == "REST" and width is None else frame, binned_by)


def _typical_width(windows: Any, column: str, row: int) -> float | None:
    if column not in windows.colnames() or not windows.iscelldefined(column, row):
        return None
    widths = np.abs(np.ravel(windows.getcell(column, row))) * scale(windows, column, "Hz")
    known = widths[np.isfinite(widths) & (widths > 0)]
    return float(np.median(known)) if known.size else None


def _frame(windows: Any, row: int) -> str | None:
    measure = windows.getcolkeywords("CHAN_FREQ").get("MEASINFO", {})
    if "MEAS_FREQ_REF" not in windows.colnames():
        return frame_named(measure.get("Ref", ""))
    listed = dict(zip(measure.get("TabRefCodes", []), measure.get("TabRefTypes", []), strict=False))
    names = listed or dict(enumerate(FRAMES))
    return frame_named(names.get(windows.getcell("MEAS_FREQ_REF", row), ""))
