"""The search for the best peak: a climb, a look at what it leaves, and further climbs where those may pay."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from .further_starts import Start, drawn, loose_steps, placed, scanned
from .likelihood import Likelihood
from .measurements import Spot
from .parameters import Floats
from .search import Search
from .weights import Weights

_MOST_CLIMBS, _CLIMBS_IN_A_ROUND, _MOST_FAILED_ROUNDS = 24, 4, 2
_MOST_TRIAL_ITERATIONS, _MOST_RESCALINGS = 40, 6
# The χ² that residuals may hold in all, over the square of their highest spot.
_SPREAD = 30
# In σ: the least change in the prediction that is thought too large for a rival's.
_DISTINCT = 40.0
# Fewer measurements than this may repeat a prediction far away, however bright the source.
_SPARSE = 1000
# In σ: how far a place on the same peak may lie, and how closely a twin repeats the prediction.
_NEAR, _TWIN = 3.0, 0.15
# In log posterior: a better peak, and one that may share the posterior with the best.
_BETTER, _COMPARABLE = 0.05, 12.0


class Peaks:
    """
    Attributes:
        best: The highest, climbed on the fit's own likelihood.
        others: The rest. No two predict alike, so of the twins that a symmetry gives only the first is kept.
        spots: For each key, what the best leaves; None where no image can be made.
    """

    def __init__(self, first: Search, weights: Weights) -> None:
        self._likelihood, self._weights, self._first = first.likelihood, weights, first
        self._most_iterations, self._random = first.most_iterations, np.random.default_rng(0)
        self._tried: list[Floats] = []
        self.others: list[Search] = []
        self._adopt(first)

    @property
    def highest_spot(self) -> tuple[Any, Spot] | None:
        """With its key."""
        tops = [(key, spots.found[0]) for key, spots in self.spots.items() if spots and spots.found]
        return max(tops, key=lambda top: abs(top[1].significance), default=None)

    @property
    def has_structure(self) -> bool:
        return any(spots.has_structure if spots else self._weights.excess(key) for key, spots in self.spots.items())

    def explore(self, starts: int | None) -> None:
        """Climbs from so many `starts` in all or, given None, from as many as look worth it."""
        left = (_MOST_CLIMBS if starts is None else starts) - 1
        if not self._first.converged and self._most_iterations < _MOST_TRIAL_ITERATIONS:
            return
        failures = 0
        while left > 0 and not self._weights.is_noiseless:
            points = self._starts(starts is not None)[:left]
            left -= len(points)
            if self._merge(self._climbed(points)):
                continue
            failures += 1
            # Where every climb comes back to the one peak, what the residuals hold is the model's fault.
            is_worth_more = self.has_structure and self.others and failures < _MOST_FAILED_ROUNDS
            if not points or (starts is None and not is_worth_more):
                break
        self._refresh()

    def try_start(self, point: Floats) -> bool:
        """Returns whether the climb from there gave a new best."""
        is_better = self._merge(self._climbed([point]))
        self._refresh()
        return is_better

    def move_to(self, likelihood: Likelihood) -> None:
        """Takes a more accurate likelihood of the same data for the fit's own."""
        self._likelihood = likelihood
        self._adopt(self.best)

    def heights(self) -> Floats:
        """The log posterior of each, the best first."""
        return self._likelihood.log_posteriors(np.array([search.point for search in (self.best, *self.others)]))

    def comparable(self) -> list[Search]:
        """Those that may share the posterior, the best first."""
        heights, searches = self.heights(), (self.best, *self.others)
        return [search for search, height in zip(searches, heights, strict=True) if height > heights[0] - _COMPARABLE]

    def _adopt(self, search: Search) -> None:
        """Makes it the best, scales the weights to its residuals, and looks at those."""
        likelihood = self._likelihood
        if search.likelihood is not likelihood:
            search = self._resumed(search, likelihood)
        skies = likelihood.function.one(search.point)
        for _ in range(_MOST_RESCALINGS):
            if not self._weights.follow(skies, len(search.point) - search.quadratic.nullity):
                break
            search = self._resumed(search, likelihood)
            skies = likelihood.function.one(search.point)
        self.best = search
        self.spots = {key: self._weights.spots(key, sky) for key, sky in skies.items()}

    def _resumed(self, search: Search, likelihood: Likelihood) -> Search:
        is_spent = not search.converged and search.iterations >= self._most_iterations
        again = Search(likelihood, 0 if is_spent else self._most_iterations, search.point).run()
        again.iterations, again.most_iterations = again.iterations + search.iterations, self._most_iterations
        return again

    def _starts(self, takes_any: bool) -> list[Floats]:
        """The most promising that have not been tried."""
        best, likelihood, start = self.best, self._likelihood.aside(), self._likelihood.space.start
        held = _SPREAD * max((top[1].significance ** 2 for top in [self.highest_spot] if top), default=0.0)
        for key in [key for key, spots in self.spots.items() if spots is None]:
            held += _SPREAD * self._weights.excess(key) * likelihood.measurements.scales[key].max()
        is_sparse = likelihood.measurements.count < _SPARSE or not any(self.spots.values())
        response = max(_DISTINCT, 2 * np.sqrt(held), 2 * best.differences.signal if takes_any or is_sparse else 0)
        steps = loose_steps(best, likelihood, response)
        if (steps == np.inf).all():
            return []
        first_steps = np.where(steps < np.inf, self._first.first_reach / 2, np.inf)
        found = [*scanned(likelihood, best.point, steps, True), *scanned(likelihood, start, first_steps, False)]
        with suppress(ValueError):
            found += placed(likelihood, [best.point, start], steps)
        found += drawn(likelihood, best.point, steps, self._random)
        found += drawn(likelihood, start, first_steps, self._random)
        height = likelihood.log_posteriors(best.point[None]).item()
        lowest = -np.inf if takes_any else height - 2 * _COMPARABLE - held / 2
        return self._chosen([one for one in found if one.value > lowest], height, np.minimum(steps, first_steps))

    def _chosen(self, starts: list[Start], height: float, steps: Floats) -> list[Floats]:
        chosen: list[Floats] = []
        known = [search.point for search in (self.best, *self.others)] + self._tried
        for value, point in sorted(starts, key=lambda start: -start.value):
            if len(chosen) >= _CLIMBS_IN_A_ROUND and not abs(value - height) < _COMPARABLE / 2:
                continue
            if len(chosen) < 2 * _CLIMBS_IN_A_ROUND and (abs(point - [*known, *chosen]) > steps).any(axis=1).all():
                chosen.append(point)
        return chosen

    def _climbed(self, starts: list[Floats]) -> list[Search]:
        """From those of the starts from which a climb can be made."""
        self._tried += starts
        found, iterations = [], min(self._most_iterations, _MOST_TRIAL_ITERATIONS)
        for start in starts:
            with suppress(ValueError):
                found.append(Search(self._likelihood.aside(), iterations, start).run())
        return found

    def _merge(self, found: list[Search]) -> bool:
        """Returns whether there is a new best."""
        searches = [self.best, *self.others, *found]
        heights = self._likelihood.aside().log_posteriors(np.array([search.point for search in searches]))
        # Among equals the present best stays, and otherwise the one that is nearest to the user's start leads.
        distances = [np.linalg.norm((one.point - one.space.start) / self._first.first_reach) for one in searches]
        equals = np.flatnonzero(heights > heights.max() - _BETTER)
        leader = min(equals, key=lambda k: (k > 0, distances[k]))
        kept = [searches[leader]]
        for k in np.argsort(-heights, kind="stable"):
            # A climb that has lost a parameter has ended on a saddle or a plateau.
            is_peak = searches[k].converged and heights[k] > -np.inf and not searches[k].lost.any()
            if is_peak and self._is_new(searches[k], kept):
                kept.append(searches[k])
        self.others = kept[1:]
        if leader:
            self._adopt(kept[0])
        return bool(leader)

    def _is_new(self, search: Search, known: list[Search]) -> bool:
        """Whether it is neither one of them nor the twin of one. A peak a fringe away may predict nearly the same."""
        others = np.array([one.point for one in known])
        changes = self._likelihood.aside().normal_equations(search.point, others).matrix.diagonal()
        offsets = others - search.point
        is_near = np.sum(offsets @ search.quadratic.matrix * offsets, axis=1) < _NEAR**2
        return not (changes < np.where(is_near, 1, _TWIN**2)).any()

    def _refresh(self) -> None:
        """Climbs again those that matter, if they were found under other weights, and puts all in order."""
        comparable, kept, measurements = self.comparable(), [self.best], self._likelihood.measurements
        for search in self.others:
            is_current = search is not self._first and measurements.is_like(search.likelihood.measurements)
            if not is_current and search in comparable:
                with suppress(ValueError):
                    search = self._resumed(search, self._likelihood.aside())
            if self._is_new(search, kept):
                kept.append(search)
        self.others = kept[1:]
        self.others = [self.others[k] for k in np.argsort(-self.heights()[1:], kind="stable")]


def log_mass(search: Search, height: float) -> float:
    """The posterior under a peak of this height, by Laplace's approximation and up to a constant."""
    scaled = search.quadratic.matrix * np.outer(search.reach, search.reach) + np.eye(len(search.point))
    return float(height + np.log(search.reach).sum() - np.linalg.slogdet(scaled)[1] / 2)
