"""Whether the pieces of an observation belong together."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.notices import warn
from .columns import Columns
from .geometry import Geometry
from .polarisation import common_stokes


class EarlierPieces(NamedTuple):
    first: Geometry
    stokes: str | None = None
    shifts_differ: bool = False

    def followed_by(self, data: Columns) -> EarlierPieces:
        first, own = self.first, data.geometry
        if first.centre and own.centre and not first.centre.coincides(own.centre):
            raise ValueError(
                "its phase centre is not that of the first; read the files together with read_pieces([...]), "
                "or each with the same phase_centre="
            )
        shifts_differ = bool(np.ndim(first.shift) == 0 and np.any(own.shift != first.shift))
        if shifts_differ and not self.shifts_differ:
            warn("the pieces were shifted by different amounts, and are taken as they stand")
        stokes = common_stokes([self.stokes, data.stokes])
        return EarlierPieces(first, stokes, shifts_differ or self.shifts_differ)
