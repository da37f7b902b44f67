"""Which way the channels of each IF run. Writers of UVFITS differ on how the AIPS FQ table says so."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .uvfits_tables import column, in_unit


def channel_steps(
    windows: Any, texts: dict[str, str], header_step: float
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The signed step between channels in Hz, and whether its sign is in doubt, as (rows of the FQ table, IFs)."""
    width, is_lower = in_unit("Hz", windows, "CH WIDTH"), column(windows, "SIDEBAND") < 0
    origin, telescope = (texts.get(key, "").upper() for key in ("ORIGIN", "TELESCOP"))
    if origin == "CASACORE" and telescope != "WSRT":
        # Here SIDEBAND is the receiver's, and the width carries the direction. For the WSRT it is the other way round.
        steps, in_doubt = _casacore_steps(windows, width, is_lower)
        in_doubt &= telescope != "ALMA"
    else:
        # A lower sideband descends, whether or not its width carries the sign too.
        steps = np.where(is_lower, -np.abs(width), width)
        is_contradicted = header_step > 0 and width[0, 0] > 0 and is_lower[0, 0] and telescope != "WSRT"
        in_doubt = is_lower & (width > 0) & is_contradicted
    # The table holds in single precision what the header holds in double.
    return np.where(np.isclose(steps, header_step, rtol=1e-6), header_step, steps), in_doubt


def _casacore_steps(
    windows: Any, width: NDArray[np.float64], is_lower: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Except for ALMA, casacore gives every IF the first one's width."""
    certain = np.zeros(width.shape, bool)
    if _is_mixed(width < 0):
        return width, certain
    # Some Measurement Sets sign their bandwidths, which are copied IF by IF.
    total = column(windows, "TOTAL BANDWIDTH") if "TOTAL BANDWIDTH" in windows.names else np.abs(width)
    if _is_mixed(total < 0) and total[0, 0] * width[0, 0] > 0:
        return np.copysign(width, total), certain
    return width, certain if (total < 0).all() else is_lower != is_lower[0, 0]


def _is_mixed(flags: NDArray[np.bool_]) -> bool:
    return bool(flags.any() and not flags.all())
