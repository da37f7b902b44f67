"""Where an observation lies on the sky: its phase centre, how far that was shifted, and where the dishes point."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .centres import Centre

# dra + i ddec in radians: one number, or one for each row once parts with different shifts are joined.
Shift = complex | NDArray[np.complex128]
# Pointings closer than this fraction of a beam are one. Successive executions of a target often differ a little.
_SAME_POINTING = 0.02
_LARGEST_DISH = 100.0  # metres; it stands for a dish of unknown size, as it has the narrowest beam


class Pointing(NamedTuple):
    """One field, as one kind of baseline saw it."""

    dra: float = 0.0
    """Where the dishes point, in radians to the east of the phase centre."""
    ddec: float = 0.0
    """The same, to the north."""
    name: str = ""
    """That of the field."""
    telescope: str = ""
    dishes: tuple[float, float] = (0.0, 0.0)
    """The diameters at the baseline's two ends in metres, the smaller first; 0 if unknown."""
    in_doubt: bool = False
    """Whether the field has been rephased, and where its dishes point is not known."""
    beside_field: tuple[float, float] = (0.0, 0.0)
    """How far east and north they point of the field's own phase centre, if that has been moved."""


def offset_of(pointing: Pointing) -> complex:
    return complex(pointing.dra, pointing.ddec)


def placed(pointing: Pointing, offset: complex) -> Pointing:
    return pointing._replace(dra=float(offset.real), ddec=float(offset.imag))


def negligible_offset(pointings: Sequence[Pointing], wavelength: float) -> float:
    """An angle that makes no difference to any of these pointings' beams."""
    return _SAME_POINTING * wavelength / max(pointing.dishes[1] or _LARGEST_DISH for pointing in pointings)


def is_mosaic(pointings: Sequence[Pointing], wavelength: float) -> bool:
    offsets = np.array([offset_of(pointing) for pointing in pointings])
    return bool(np.hypot(np.ptp(offsets.real), np.ptp(offsets.imag)) > negligible_offset(pointings, wavelength))


class Geometry(NamedTuple):
    centre: Centre | None = None  # that of u, v and w, which a shift does not move
    shift: Shift = 0j
    pointings: tuple[Pointing, ...] = ()  # about the shifted centre; the rows' label "pointing" indexes them
    # A selection from a mosaic is still one, so that a model means the same for a part as for the whole.
    mosaic: bool = False

    @property
    def phase_centre(self) -> tuple[float, float] | None:
        if self.centre is None or not self.centre.is_fixed_ra_and_dec or isinstance(self.shift, np.ndarray):
            return None
        shifted = self.centre.at(self.shift)
        return shifted.ra, shifted.dec

    def shifted(self, step: complex) -> Geometry:
        pointings = tuple(placed(pointing, offset_of(pointing) - step) for pointing in self.pointings)
        return self._replace(shift=self.shift + step, pointings=pointings)

    def directions(self) -> list[Centre]:
        """Those of the fields or, if there are none, that of the centre. The rows must share their shift."""
        assert isinstance(self.shift, complex)
        if self.centre is None:
            return []
        fields = [offset_of(pointing) - complex(*pointing.beside_field) for pointing in self.pointings]
        return [self.centre.at(offset + self.shift) for offset in fields] or [self.centre]


def shift_of_rows(shift: Shift, index: NDArray[np.intp] | slice) -> Shift:
    return _compact(shift[index]) if isinstance(shift, np.ndarray) else shift


def joined_shifts(shifts: Sequence[Shift], lengths: Sequence[int]) -> Shift:
    if all(isinstance(shift, complex) and shift == shifts[0] for shift in shifts):
        return shifts[0]
    return _compact(np.concatenate([np.broadcast_to(*part) for part in zip(shifts, lengths, strict=True)]))


def _compact(shifts: NDArray[np.complex128]) -> Shift:
    if shifts.size == 0:
        return 0j
    return complex(shifts[0]) if (shifts == shifts[0]).all() else shifts
