"""Which correlations make up a polarisation, and how they combine."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

STOKES = ("I", "Q", "U", "V")
_PARALLEL_HANDS = ("XX", "YY", "RR", "LL")
# What 1 Jy of a Stokes parameter adds to each of two correlations, for circular and for linear feeds.
_RESPONSES: dict[str, list[dict[str, complex]]] = {
    "Q": [{"RL": 1, "LR": 1}, {"XX": 1, "YY": -1}],
    "U": [{"RL": 1j, "LR": -1j}, {"XY": 1, "YX": 1}],
    "V": [{"RR": 1, "LL": -1}, {"XY": 1j, "YX": -1j}],
}


class Hands(NamedTuple):
    """The correlations to read, and the factor that turns their mean into the polarisation asked for."""

    stokes: str  # or one correlation
    positions: list[int]
    factor: float = 1.0
    responses: tuple[complex, ...] = ()  # only for Stokes Q, U and V

    def combined(self, vis: NDArray[Any], weights: NDArray[np.float64]) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """The polarisation and its weight, from (samples, hands) that `usable` has let through."""
        if self.responses:
            # Each hand holds another Stokes parameter too, which only the plain mean cancels.
            mean, total = (vis * np.conj(self.responses)).astype(np.complex128).mean(axis=1), 4 / (1 / weights).sum(1)
        else:
            total = weights.sum(axis=1)
            mean = (vis * (weights / total[:, None])).sum(axis=1)
        return mean * self.factor, total / self.factor**2

    def usable(self, good: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which samples have enough good hands, which lie along the last axis."""
        return np.asarray(good.all(axis=-1) if self.responses else good.any(axis=-1))

    def of_one_jansky(self, correlations: int) -> NDArray[np.complex128]:
        """What each of a file's correlations holds for 1 Jy of this polarisation alone."""
        values = np.zeros(correlations, np.complex128)
        values[self.positions] = self.responses or 1
        return values / self.factor


def choose_hands(wanted: str, names: Sequence[str], summed: bool, janskys: float = 1.0) -> Hands:
    """Out of the correlations `names`, whose unit is `janskys`. If `summed`, each holds half of a Stokes parameter."""
    if wanted in names:
        return Hands(wanted, [names.index(wanted)], janskys)
    factor = 2 * janskys if summed else janskys
    parallel = [index for index, name in enumerate(names) if name in _PARALLEL_HANDS]
    if wanted == "I" and parallel:
        return Hands(wanted, parallel, factor)
    for responses in _RESPONSES.get(wanted, []):
        if set(responses) <= set(names):
            return Hands(wanted, [names.index(name) for name in responses], factor, tuple(responses.values()))
    missing = "no Stokes I and no parallel hand" if wanted == "I" else f"no polarisation {wanted}"
    if wanted in _RESPONSES:
        missing += f", which needs {', or '.join(' and '.join(pair) for pair in _RESPONSES[wanted])}"
    if any(set(name) & set("XY") and set(name) & set("RL") for name in names):
        missing += ", since the feeds are mixed"
    raise ValueError(f"there is {missing}; choose from {', '.join(names)} with polarisation=")
