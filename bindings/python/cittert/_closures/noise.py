"""The noise of closure quantities, whose covariance is C = A diag(variances) Aᵀ for loops A.

C is dense within a snapshot, and has (stations² / 2)² entries there. But rᵀ C⁻¹ r is also the χ² that is left when the
stations' gains are fitted to any baseline residuals e with A e = r, and that takes only a matrix of stations.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .snapshots import Indices

Floats = NDArray[np.float64]


class Noise:
    """
    Args:
        loops: The sparse matrix A, with a row for each quantity and a column for each baseline.
        closing: For each loop, the baseline that no earlier loop holds.
        ends: Of shape (2, baselines). Their stations, numbered from 0 and apart in each snapshot.
        variances: The variance of each baseline's phase, and equally of its log amplitude.
        of_amplitudes: Whether the gains at the two ends add, where for phases they subtract.

    Attributes:
        log_determinant: ln det C.
    """

    def __init__(self, loops: Any, closing: Indices, ends: Indices, variances: Floats, of_amplitudes: bool) -> None:
        from scipy.sparse import csr_matrix
        from scipy.sparse.linalg import splu

        self._closing, self._roots = closing, variances[:, None] ** -0.5
        # This matrix is triangular as it stands.
        self._unloop = splu(loops[:, closing].tocsc(), permc_spec="NATURAL", diag_pivot_thresh=0)
        entries = np.outer([1, 1 if of_amplitudes else -1], self._roots)
        baselines = np.broadcast_to(np.arange(len(variances)), ends.shape)
        is_free, odd_networks = _free_gains(ends, of_amplitudes)
        self._gains = csr_matrix((entries.ravel(), (baselines.ravel(), ends.ravel())))[:, is_free]
        self._normal = splu((self._gains.T @ self._gains).tocsc(), permc_spec="NATURAL", diag_pivot_thresh=0)
        of_gains = np.log(abs(self._normal.U.diagonal())).sum() - odd_networks * np.log(4)
        self.log_determinant = float(np.log(variances).sum() + of_gains)

    def whitened(self, residuals: Floats) -> Floats:
        """From (quantities, models) to (baselines, models), such that the columns' products are those under C⁻¹."""
        on_baselines = np.zeros((len(self._roots), residuals.shape[1]))
        on_baselines[self._closing] = self._unloop.solve(residuals)
        on_baselines *= self._roots
        best_gains = self._normal.solve(self._gains.T @ on_baselines)
        return np.asarray(on_baselines - self._gains @ best_gains)


def _free_gains(ends: Indices, of_amplitudes: bool) -> tuple[NDArray[np.bool_], int]:
    """The stations whose gains are fitted, and how many connected networks have all of theirs fitted.

    Each network needs one station as its reference, except that a loop with an odd number of sides fixes amplitudes.
    """
    stations = int(ends.max()) + 1
    references = np.unique(_networks(ends, stations), return_index=True)[1]
    is_fixed = np.zeros(len(references), bool)
    if of_amplitudes:
        # With a twin for each station, and each baseline crossing to the twins, an odd loop joins a station to its own.
        first, second = ends
        twinned = _networks(np.hstack([[first, second + stations], [first + stations, second]]), 2 * stations)
        is_fixed = twinned[references] == twinned[references + stations]
    is_free = np.ones(stations, bool)
    is_free[references[~is_fixed]] = False
    return is_free, int(is_fixed.sum())


def _networks(ends: Indices, stations: int) -> Indices:
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import connected_components

    links = csr_matrix((np.ones(ends.shape[1]), tuple(ends)), shape=(stations, stations))
    return np.asarray(connected_components(links, directed=False)[1])
