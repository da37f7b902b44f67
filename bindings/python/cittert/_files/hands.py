"""Which correlations make up a polarisation, and how they combine."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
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

    def of(self, values: NDArray[Any]) -> NDArray[Any]:
        """From all of a file's correlations, which lie along the last axis."""
        return values if self.positions == list(range(values.shape[-1])) else values.take(self.positions, axis=-1)

    def usable(self, good: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which samples have enough good hands, which lie along the last axis."""
        return np.array(reduce(np.logical_and if self.responses else np.logical_or, _hands(good)))

    def combined(
        self, vis: NDArray[Any], weights: NDArray[Any], good: NDArray[np.bool_]
    ) -> tuple[NDArray[np.complex128], NDArray[np.float64]]:
        """The polarisation and its weight, wherever it is `usable`."""
        if not good.all():
            vis, weights = np.where(good, vis, 0), np.where(good, weights, 0)
        of_hands = [hand.astype(np.float64) for hand in _hands(weights)]
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.responses:
                # Each hand holds another Stokes parameter too, which only the plain mean cancels.
                total = 4 / reduce(np.add, (1 / hand for hand in of_hands))
                shares = list(np.conj(self.responses).astype(np.complex128).reshape(2, 1) / 2)
            else:
                total = reduce(np.add, of_hands)
                shares = [hand / total for hand in of_hands]
            mean = reduce(
                operator.iadd, (hand * (self.factor * share) for hand, share in zip(_hands(vis), shares, strict=True))
            )
        return mean, total / self.factor**2

    def of_one_jansky(self, correlations: int) -> NDArray[np.complex128]:
        """What each of a file's correlations holds for 1 Jy of this polarisation alone."""
        values = np.zeros(correlations, np.complex128)
        values[self.positions] = self.responses or 1
        return values / self.factor


def _hands(values: NDArray[Any]) -> NDArray[Any]:
    """Each in turn, since NumPy is slow to sum along a short last axis."""
    return np.moveaxis(values, -1, 0)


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
