"""Derivatives by differences, with steps that are found from how the prediction responds to them.

A *response* is the norm of the change in the prediction, in units of the noise. It puts parameters of any size and
unit on one footing.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .likelihood import Likelihood
from .measurements import Equations
from .parameters import Floats, Indices, Mask


class _Accuracy(NamedTuple):
    """Responses, as shares of the prediction's own norm."""

    aim: float
    least: float
    most: float
    rounding: float


_DOUBLE, _SINGLE = _Accuracy(1e-6, 3e-9, 2e-5, 1e-13), _Accuracy(1e-3, 3e-4, 3e-3, 3e-6)
_STEP_FROM_ZERO, _LARGEST_STEP_FROM_ZERO = 1e-12, 1e15
_GROWTH, _MOST_SHRINKING, _NEARLY_LINEAR, _MOST_TRIES = 4, 1e-3, 0.8, 60
_RUNG = 4


class Differences:
    """Keeps a step for each parameter, and tunes it when it has ceased to suit.

    Attributes:
        responds: Whether each parameter changed the prediction at the latest point.
        is_hidden: Whether it changed the model there, but in a way that the data cannot see.
        signal: The norm of the prediction there.
    """

    def __init__(self, likelihood: Likelihood, start: Floats) -> None:
        self.likelihood, self.space = likelihood, likelihood.space
        space = self.space
        self._accuracy = _SINGLE if likelihood.is_single else _DOUBLE
        self._steps = np.where(start == 0, _STEP_FROM_ZERO, self._accuracy.aim * abs(start))
        self._steps = np.minimum(self._steps, (space.high - space.low) / 4)
        self.responds, self.is_hidden = np.ones(len(space.start), bool), np.zeros(len(space.start), bool)
        self.signal = 0.0

    def equations(self, point: Floats, final: bool) -> Equations:
        """The normal equations in the parameters' own units.

        `final` ones are of second order in the steps, and look as far as they can for a parameter's effect.
        """
        self.signal = self.likelihood.signal(point)
        multiples = [1.0, -1.0] if final or self.likelihood.is_single else [1.0]
        everything = np.arange(len(point))
        moves, found = self._stepped(point, everything, multiples)
        responses = np.sqrt(abs(found.matrix.diagonal())).reshape(moves.shape)
        unsuited = np.flatnonzero(~self._suits(responses[0]) | np.isnan(responses).any(axis=0))
        self.responds, self.is_hidden = np.ones(len(point), bool), np.zeros(len(point), bool)
        for index in unsuited.tolist():
            self.responds[index] = self._tune(point, index, final)
        if not self.responds.any():
            return Equations(np.zeros((len(point), len(point))), np.zeros(len(point)))
        if self.responds[unsuited].any():
            moves, found = self._stepped(point, everything, multiples)
        return self._derivatives(moves, found)

    def overlaps(self, point: Floats, others: Floats) -> Floats:
        """The product of each derivative with the change in the prediction to each row of `others`, in its row."""
        everything = np.arange(len(point))
        steps = np.where(self._allowed(point, everything, self._steps), self._steps, -self._steps)
        matrix = self.likelihood.normal_equations(point, np.vstack([point + np.diag(steps), others])).matrix
        return np.asarray(np.nan_to_num(matrix[len(point) :, : len(point)]) / steps * self.responds)

    def reaches(self, point: Floats, directions: Floats, slopes: Floats, wanted: float) -> Floats:
        """How far each parameter goes to bring about the response `wanted`, or before its effect stops growing.

        Its slope alone would send it far off where that nearly vanishes, as for an inclination of 0. So each climbs a
        ladder of distances, unless it gets there within its own size.
        """
        is_near = slopes * abs(point) >= wanted
        on_ladder = self.responds & ~is_near
        distances = np.maximum(self._steps, abs(point) / _RUNG**2)
        latest = self._responses(point, on_ladder, directions * distances)
        # It starts where the response is still at least linear, and not far past the one wanted.
        while True:
            is_fit_to_start = (_NEARLY_LINEAR * slopes * distances < latest) & (latest < _RUNG * wanted)
            descending = on_ladder & (distances > self._steps) & ~is_fit_to_start
            if not descending.any():
                break
            distances[descending] /= _RUNG
            latest = np.where(descending, self._responses(point, descending, directions * distances), latest)
        reaches = np.where(is_near, wanted / slopes, distances / 2)
        climbing = on_ladder & (latest < wanted)
        while climbing.any():
            farther = self._responses(point, climbing, directions * _RUNG * distances)
            climbing &= farther > 2 * latest
            between_rungs = distances * _RUNG ** (np.log(wanted / latest) / np.log(farther / latest))
            distances, latest = _RUNG * distances, farther
            reaches[climbing] = np.where(farther >= wanted, between_rungs, distances / 2)[climbing]
            climbing &= farther < wanted
        return reaches

    def _suits(self, responses: Floats | float) -> Mask:
        shares = np.asarray(responses) / (self.signal or 1.0)
        return np.asarray((self._accuracy.least <= shares) & (shares <= self._accuracy.most))

    def _stepped(self, point: Floats, indices: Indices, multiples: list[float]) -> tuple[Floats, Equations]:
        """The moves, with a row for each multiple of the steps, and their equations. Those that meet a bound or an
        invalid model go the other way."""
        steps = self._steps[indices]
        moves = np.outer(multiples, steps)
        moves[0] = np.where(self._allowed(point, indices, moves[0]), steps, -steps)
        if len(moves) > 1:
            moves[1] = np.where(self._allowed(point, indices, -moves[0]), -moves[0], 2 * moves[0])
        found = self._at(point, indices, moves)
        invalid = np.isnan(found.vector).reshape(moves.shape)
        if invalid.any():
            valid_way = np.where(invalid[0], -moves[0], moves[0])
            moves = np.where(invalid.any(axis=0), np.outer([1, 2][: len(moves)], valid_way), moves)
            found = self._at(point, indices, moves)
        # What the function was given, after rounding.
        given = np.clip(point[indices] + moves, self.space.low[indices], self.space.high[indices])
        return given - point[indices], found

    def _allowed(self, point: Floats, indices: Indices, moves: Floats) -> Mask:
        values = point[indices] + moves
        return np.asarray((self.space.low[indices] <= values) & (values <= self.space.high[indices]))

    def _at(self, point: Floats, indices: Indices, moves: Floats) -> Equations:
        neighbours = point + (moves[..., None] * np.eye(len(point))[indices]).reshape(moves.size, len(point))
        return self.likelihood.normal_equations(point, np.clip(neighbours, self.space.low, self.space.high))

    def _responses(self, point: Floats, chosen: Mask, moves: Floats) -> Floats:
        """The responses to each chosen move or, if that is invalid, to its opposite. All others are NaN."""
        responses = np.full(len(point), np.nan)
        for tried in moves, -moves:
            indices = np.flatnonzero(chosen & ~np.isfinite(responses))
            indices = indices[self._allowed(point, indices, tried[indices])]
            if indices.size:
                responses[indices] = np.sqrt(abs(self._at(point, indices, tried[indices]).matrix.diagonal()))
        return np.where(np.isfinite(responses), responses, np.nan)

    def _tune(self, point: Floats, index: int, final: bool) -> bool:
        """Finds a parameter's step, and returns whether any step has an effect."""
        aim, rounding = self._accuracy.aim * (self.signal or 1.0), self._accuracy.rounding * self.signal
        # The function is spared wild values for as long as the parameter may only be waiting for another to move.
        size = abs(point[index])
        limit = (max(size, 1.0) if size else _LARGEST_STEP_FROM_ZERO) if final else (size / 2 or 1.0)
        if self._is_unseen(point, index, limit):
            self.is_hidden[index] = True
            return False
        step, too_large = abs(self._steps[index]), np.inf
        alone = np.arange(len(point)) == index
        # The largest step known to be too small, and its response.
        small, weak = 0.0, 0.0
        for _ in range(_MOST_TRIES):
            response = self._responses(point, alone, step * alone)[index]
            if weak > rounding and response < _NEARLY_LINEAR * weak * step / small:
                # The component is too faint to give the response aimed at while its change is still linear.
                break
            if self._suits(response):
                self._steps[index] = step
                return True
            if response < aim:
                small, weak = step, response
                step = min(step * _GROWTH**2, limit) if response <= rounding else step * min(aim / response, _GROWTH)
            else:
                too_large = step
                step *= np.fmax(aim / response, _MOST_SHRINKING)
            if too_large < np.inf and not small < step < too_large:
                step = np.sqrt(small * too_large)
            if step <= small or too_large < 2 * small:
                break
        if weak > rounding:
            self._steps[index] = small / 2
        return bool(weak > rounding)

    def _is_unseen(self, point: Floats, index: int, limit: float) -> bool:
        """Whether the parameter changes the model, but in a way that the data cannot see, as under free phases they
        cannot see a shift. Ever longer steps would in the end take its rounding for a response."""
        step, alone = abs(self._steps[index]), np.arange(len(point)) == index
        room_above, room_below = self.space.high[index] - point[index], point[index] - self.space.low[index]
        direction = 1 if room_above >= room_below else -1
        while 0 < step <= min(limit, max(room_above, room_below)):
            if (is_blind := self.likelihood.is_blind_to(point, point + direction * step * alone)) is not None:
                return is_blind
            step *= _GROWTH**2
        return False

    def _derivatives(self, moves: Floats, found: Equations) -> Equations:
        usable = self.responds & ~np.isnan(found.vector).reshape(moves.shape).any(axis=0) & moves.all(axis=0)
        if len(moves) == 1:
            weights = 1 / moves
        else:
            # The slope at 0 of the parabola through 0 and both moves.
            first, second = moves
            weights = np.array([second / first, -first / second]) / (second - first)
        combining = np.hstack([np.diag(row) for row in np.where(usable & np.isfinite(weights).all(axis=0), weights, 0)])
        matrix = combining @ np.nan_to_num(found.matrix) @ combining.T
        # A slope far below that of either move is what is left of a derivative that vanishes.
        first_responses = abs(found.matrix.diagonal()[: moves.shape[1]])
        is_real = matrix.diagonal() * moves[0] ** 2 > 1e-3 * first_responses
        return Equations(matrix * np.outer(is_real, is_real), is_real * (combining @ np.nan_to_num(found.vector)))
