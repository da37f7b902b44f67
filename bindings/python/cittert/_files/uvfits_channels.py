"""Which way the channels of each IF run. Writers of UVFITS differ on how the AIPS FQ table says so."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.notices import warn


def channel_steps(windows: Any, texts: dict[str, str], header_step: float, channels: int) -> NDArray[np.float64]:
    """The signed step from one channel to the next in Hz, as (rows of the FQ table `windows`, IFs)."""
    width, is_lower = _column(windows, "CH WIDTH"), _column(windows, "SIDEBAND") < 0
    origin, telescope = (texts.get(key, "").upper() for key in ("ORIGIN", "TELESCOP"))
    if origin == "CASACORE" and telescope != "WSRT":
        # Here SIDEBAND is the receiver's, and the width carries the direction. For the WSRT it is the other way round.
        steps, in_doubt = _casacore_steps(windows, width, is_lower)
    else:
        # A lower sideband descends, whether or not its width carries the sign too.
        steps = np.where(is_lower, -np.abs(width), width)
        in_doubt = header_step > 0 and width[0, 0] > 0 and is_lower[0, 0] and telescope != "WSRT"
    if in_doubt and channels > 1:
        directions = ", ".join("ascending" if step > 0 else "descending" for step in steps[0])
        warn(
            f"SIDEBAND and CH WIDTH leave the order of the channels in doubt; the IFs are read as {directions}. "
            "If that is wrong, read the Measurement Set, or export each spectral window to a file of its own"
        )
    # The table holds in single precision what the header holds in double.
    return np.where(np.isclose(steps, header_step, rtol=1e-6), header_step, steps)


def _casacore_steps(
    windows: Any, width: NDArray[np.float64], is_lower: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], bool]:
    """The steps, and whether they are in doubt: except for ALMA, casacore gives every IF the first one's width."""
    if _is_mixed(width < 0):
        return width, False
    # Some Measurement Sets sign their bandwidths, which are copied IF by IF.
    total = _column(windows, "TOTAL BANDWIDTH") if "TOTAL BANDWIDTH" in windows.names else np.abs(width)
    if _is_mixed(total < 0) and total[0, 0] * width[0, 0] > 0:
        return np.copysign(width, total), False
    return width, _is_mixed(is_lower) and not (total < 0).all()


def _is_mixed(flags: NDArray[np.bool_]) -> bool:
    return bool(flags.any() and not flags.all())


def _column(windows: Any, name: str) -> NDArray[np.float64]:
    return np.asarray(windows[name], np.float64).reshape(len(windows), -1)
