"""How far the rows' phase centre has been moved, which a primary beam has to know."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# dra + i ddec in radians: one number, or one for each row once parts with different shifts are joined.
Shift = complex | NDArray[np.complex128]


def of_rows(shift: Shift, index: NDArray[np.intp] | slice) -> Shift:
    return _compact(shift[index]) if isinstance(shift, np.ndarray) else shift


def joined(shifts: Sequence[Shift], lengths: Sequence[int]) -> Shift:
    if all(isinstance(shift, complex) and shift == shifts[0] for shift in shifts):
        return shifts[0]
    return _compact(np.concatenate([np.broadcast_to(*part) for part in zip(shifts, lengths, strict=True)]))


def _compact(shifts: NDArray[np.complex128]) -> Shift:
    if shifts.size == 0:
        return 0j
    return complex(shifts[0]) if (shifts == shifts[0]).all() else shifts
