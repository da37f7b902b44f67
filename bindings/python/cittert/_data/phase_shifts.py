"""How far the rows' phase centre has been moved, which a primary beam has to know."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base import convert
from .._base.notices import warn
from .._engine.instrument import AiryBeam, GaussianBeam

# dra + i ddec in radians: one number, or one for each row once parts with different shifts are joined.
Shift = complex | NDArray[np.complex128]

_NEGLIGIBLE = 1e-15  # radians: what rounding leaves of shifts that cancel


def of_rows(shift: Shift, index: NDArray[np.intp] | slice) -> Shift:
    return _compact(shift[index]) if isinstance(shift, np.ndarray) else shift


def joined(shifts: Sequence[Shift], lengths: Sequence[int]) -> Shift:
    if all(isinstance(shift, complex) and shift == shifts[0] for shift in shifts):
        return shifts[0]
    return _compact(np.concatenate([np.broadcast_to(*part) for part in zip(shifts, lengths, strict=True)]))


def warn_of_centred_beam(shift: Shift, beam: GaussianBeam | AiryBeam | None) -> None:
    """The dishes still point where they did, so after a shift their beam is no longer at the phase centre."""
    if beam is None or np.all(np.abs(shift) <= _NEGLIGIBLE):
        return
    if convert.number("dra", beam.dra) or convert.number("ddec", beam.ddec):
        return
    if isinstance(shift, np.ndarray):
        farthest = shift[np.abs(shift).argmax()]
        fault = f"parts of these data were shifted by different amounts, up to {as_keywords(farthest)}"
        remedy = f"make a plan for each part, with its beam at minus its shift, such as {as_keywords(-farthest)}"
    else:
        fault, remedy = f"these data were shifted by {as_keywords(shift)}", f"give the beam {as_keywords(-shift)}"
    warn(
        f"{fault}, but the beam is at the new phase centre; if the dishes pointed at the old one, {remedy}",
        _core.BeamWarning,
    )


def as_keywords(shift: complex) -> str:
    # Adding 0 turns -0 into 0.
    return f"dra={shift.real / _core.ARCSEC + 0:.7g} * arcsec, ddec={shift.imag / _core.ARCSEC + 0:.7g} * arcsec"


def _compact(shifts: NDArray[np.complex128]) -> Shift:
    if shifts.size == 0:
        return 0j
    return complex(shifts[0]) if (shifts == shifts[0]).all() else shifts
