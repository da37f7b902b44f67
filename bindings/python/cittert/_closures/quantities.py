"""The closure quantities of one kind: how they follow from visibilities, and what was observed."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.convert import read_only
from .._data.block import Floats
from .._data.columns import Columns
from .loops import Baseline, Loop, independent_loops
from .snapshots import Indices, snapshots_of

# Of a loop's perimeter. Averaging baselines over unequal parts of a scan leaves far less.
_WIDEST_GAP = 0.03


class Quantities:
    """Closure phases in radians, or natural logarithms of closure amplitudes. Each array has one entry for each.

    Attributes:
        values: As observed. Phases lie between −π and π.
        errors: Their standard deviations. Those that share a baseline are correlated; see `covariance`.
        antennas: A tuple for each. (a, b, c) is the phase of V_ab V_bc V_ca, and (a, b, c, d) the amplitude
            ``|V_ab V_cd| / |V_bc V_da|``. Longer loops go on in the same way.
        time: In seconds.
        frequency: In Hz, or None if that is not known.
    """

    def __init__(self, rows: Columns, variances: Floats, of_amplitudes: bool, wanted: bool = True) -> None:
        from scipy.sparse import csr_matrix

        self._variances, self._of_amplitudes = variances, of_amplitudes
        snapshots = snapshots_of(rows)
        antennas = np.array([rows.labels[name].column() for name in ("antenna1", "antenna2")])
        loops = _loops(snapshots, antennas, variances, of_amplitudes) if wanted else []
        sides = np.array([side for loop in loops for side in loop.sides], np.intp)
        signs = np.array([sign for loop in loops for sign in loop.signs], np.float64)
        # Whether each side runs from its lower antenna, as its row does.
        directions = np.where(antennas[0, sides] == [station for loop in loops for station in loop.stations], 1, -1)
        starts = np.cumsum([0, *(len(loop.sides) for loop in loops)])
        self._closing = sides[starts[:-1]]
        self._loops = csr_matrix((signs, sides, starts), shape=(len(loops), len(variances)), copy=True)
        self._loops.sum_duplicates()
        self._loops.eliminate_zeros()

        self.antennas = tuple(loop.stations for loop in loops)
        self.values = read_only(self._of(np.log(rows.vis)[:, None])[:, 0])
        self.errors = read_only(np.sqrt(self._loops.power(2) @ variances))
        self.time = read_only(rows.labels["time"].column()[self._closing])
        self.frequency = None if rows.frequency is None else read_only(rows.frequency[self._closing])
        self._require_closed(directions * (rows.u + 1j * rows.v)[sides], starts[:-1])

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<{len(self)} {'log closure amplitudes' if self._of_amplitudes else 'closure phases'}>"

    @property
    def covariance(self) -> Any:
        """``A diag(σ² / |V|² + systematic²) Aᵀ``, as a sparse matrix of SciPy. It is made at each use."""
        return (self._loops.multiply(self._variances) @ self._loops.T).tocsr()

    def _of(self, logarithms: NDArray[np.complex128]) -> Floats:
        """The quantities, given the logarithms of visibilities or of their ratios, with a column for each model."""
        if self._of_amplitudes:
            return np.asarray(self._loops @ logarithms.real)
        phases = self._loops @ logarithms.imag
        return np.asarray(phases - 2 * np.pi * np.rint(phases / (2 * np.pi)))

    def _require_closed(self, sides: NDArray[np.complex128], starts: Indices) -> None:
        """`sides` has the u + iv of every loop's sides in turn."""
        gaps, perimeters = abs(np.add.reduceat(sides, starts)), np.add.reduceat(abs(sides), starts)
        if (is_open := gaps > _WIDEST_GAP * perimeters).any():
            loop = is_open.argmax()
            raise ValueError(
                f"the baselines between antennas {self.antennas[loop]} at time {self.time[loop]:.12g} do not close: "
                f"their u and v miss by {gaps[loop] / perimeters[loop]:.0%} of the way round. Either they are averaged "
                "over too long a time, or antenna1, antenna2 and time do not describe these rows"
            )


def _loops(snapshots: Indices, antennas: Indices, variances: Floats, of_amplitudes: bool) -> list[Loop]:
    """The loops of every snapshot, with rows for their sides.

    Phases take the strongest baselines first. A weak one, whose phase may wrap, is then never a side of a loop that
    is better known than it is, where a slip of 2π would count as an enormous error. Amplitudes do not wrap, and go
    station by station, which gives quadrangles and lets snapshots with the same baselines share their loops.
    """
    # In single precision, so that the rounding of a gain does not decide between equal baselines.
    rounded = variances.astype(np.float32)
    order = np.lexsort((*antennas, snapshots) if of_amplitudes else (*antennas, rounded, snapshots))
    loops_of = lru_cache(maxsize=64)(independent_loops)
    loops = []
    for in_snapshot in np.split(order, np.cumsum(np.bincount(snapshots))[:-1]):
        rows = in_snapshot.tolist()
        baselines: tuple[Baseline, ...] = tuple(zip(*antennas[:, in_snapshot].tolist(), strict=True))
        for stations, sides, signs in loops_of(baselines, of_amplitudes):
            loops.append(Loop(stations, tuple(rows[side] for side in sides), signs))
    return loops
