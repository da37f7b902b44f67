"""Walkers and their Metropolis moves."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..parameters import Floats, Mask
from .proposals import LogDensity, Mixture, Proposal

WALKERS = 32
_MOST_STEPS_AT_ONCE = 16
_BEST_ACCEPTANCE = 0.3


class Step(NamedTuple):
    """Where the walkers stand after a move. `held` and `offered` are as `bridge` takes them, or NaN after no jump."""

    points: Floats
    values: Floats
    held: Floats
    offered: Floats

    @classmethod
    def at(cls, points: Floats, values: Floats) -> Step:
        return cls(points, values, *np.full((2, *values.shape), np.nan))


def offers(log_density: LogDensity, proposal: Proposal, count: int, taken: int) -> Iterator[tuple[Floats, ...]]:
    """For each of `count` steps: a draw for each walker, and the log densities of posterior and proposal there.

    Many steps make one batch, but not many more than have been `taken`, so that an interrupt loses little.
    """
    while count:
        steps = min(count, _MOST_STEPS_AT_ONCE, 1 + taken)
        points = proposal.draw(steps * WALKERS)
        columns = points, log_density(points), proposal.log_density(points)
        yield from zip(*(np.split(column, steps) for column in columns), strict=True)
        count, taken = count - steps, taken + steps


class Walkers:
    """A *jump* offers each walker a fresh draw from the proposal. The other moves are local.

    Attributes:
        steps: The whole chain so far.
    """

    def __init__(self, log_density: LogDensity, steps: list[Step], random: np.random.Generator) -> None:
        self._log_density, self.steps, self._random = log_density, steps, random
        self._sizes = np.full(3, 0.5)

    def advance(self, is_jump: Mask, proposal: Proposal, past: Floats) -> Iterator[None]:
        """Takes a step for each element of `is_jump`, and yields after each. `past` holds earlier points."""
        draws = offers(self._log_density, proposal, int(is_jump.sum()), len(self.steps))
        points, values = self.steps[-1][:2]
        # Random walks go where the proposal does not, but in many dimensions they are slow.
        walking = min(0.8, 0.1 + 1.6 / points.shape[1])
        for jumps in is_jump:
            if jumps:
                new_points, new_values, densities = next(draws)
                held, offered = values - proposal.log_density(points), new_values - densities
                gains = offered - held
            else:
                kind = self._random.choice(3, p=[1 - walking, 0.6 * walking, 0.4 * walking])
                new_points, odds = self._local(kind, points, proposal.mixture, past)
                new_values = self._log_density(new_points)
                gains = new_values - values + odds
            moves = gains > -self._random.standard_exponential(len(points))
            points, values = np.where(moves[:, None], new_points, points), np.where(moves, new_values, values)
            self.steps.append(Step(points, values, held, offered) if jumps else Step.at(points, values))
            if not jumps:
                self._sizes[kind] = min(self._sizes[kind] * np.exp(moves.mean() - _BEST_ACCEPTANCE), 1.0 + 3 * kind)
            yield

    def _local(self, kind: int, points: Floats, mixture: Mixture, past: Floats) -> tuple[Floats, Floats]:
        """New points, and the log odds of the way back over the way there."""
        sizes = self._sizes[kind] * self._random.lognormal(0, 0.7, len(points))
        if kind == 0:
            return mixture.crank_nicolson(points, np.minimum(sizes, 1), self._random)
        if kind == 1:
            return mixture.walk(points, sizes, self._random)
        # Differential evolution.
        first, second = past[self._random.integers(len(past), size=(2, len(points)))]
        return points + sizes[:, None] * (first - second), np.zeros(len(points))
