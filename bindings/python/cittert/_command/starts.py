"""Fitting a sum of components with no guess.

The best fit of a sum is sought among the best fits of the sums with one part fewer: the missing part is matched to
their residuals, and all are then fitted together. So every order of adding the parts is tried, and a ring that would
settle on a bright point if it came first also gets its turn after that point. Two kinds that fit a source about as
well may still have taken each other's sources, so at the end each pair changes places.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from .._base.notices import silenced
from .._core import ARCSEC
from .._engine.gains import Gains
from .._engine.models import Model, Point, Sum
from .._fitting.fit import climb, fit
from .._fitting.parameters import Parameter
from .._fitting.result import Fit
from .matching import Match, Matcher
from .progress import report
from .recipe import FIELDS, GEOMETRY, Part, Recipe, Values, centre_of
from .sight import Sight

_MOST_STARTS, _WORTH_TRYING = 2, 0.3  # the second is a share of the best match's gain
_TRIAL_ITERATIONS, _MOST_ROUNDS, _SELF_CALIBRATIONS = 30, 3, 2
# The fall in χ², on the scale of the scatter, that makes a trial another and better fit.
_BETTER = 0.5
# How far a centre may move from its start, in beams, and how large a size may grow, in the largest scale.
_MOST_DRIFT, _LARGEST_SIZE = 10, 3


class Trial(NamedTuple):
    chi2: float
    values: list[Values]
    model: Model
    """With a component for each of the values, and any spectral index."""


class Fitter:
    def __init__(self, sight: Sight, recipe: Recipe) -> None:
        self._final, self._recipe = sight, recipe
        # A beam across a component changes little of where it is, and costs more.
        self._sight = replace(sight, options=sight.options | {"exact_beam": False})
        self._best: dict[tuple[Part, ...], Trial] = {(): Trial(np.inf, [], Sum([]))}
        self._matchers: dict[tuple[Part, ...], Matcher] = {}
        self._trials = 0

    def search(self) -> Trial:
        """Near the best, with values for each of the recipe's parts."""
        parts = self._recipe.parts
        order = sorted(range(len(parts)), key=parts.__getitem__)
        with silenced():
            found = self._best_of(tuple(parts[k] for k in order))
            back = np.argsort(order)
            best = Trial(found.chi2, [found.values[k] for k in back], Sum(found.model.components[k] for k in back))
            for _ in range(_MOST_ROUNDS):
                trials = (self._trial(self._recipe, starts) for starts in self._rearranged(best))
                other = min(trials, key=lambda trial: trial.chi2, default=best)
                if self._final.significance(best.chi2, other.chi2) ** 2 < _BETTER:
                    break
                best = other
        return best

    def search_under(self, gains: Gains | str | None) -> Trial:
        """Under given gains, the search is on data that are self-calibrated: first on a point, and then on its
        result."""
        if not isinstance(gains, Gains):
            return self.search()
        data = self._final.data
        plan = data.plan(gains=gains, **self._final.options)
        model: Model = Point(float(np.average(abs(data.vis), weights=data.weights)))
        for _ in range(_SELF_CALIBRATIONS):
            found = Fitter(self._final.corrected(plan.solve_gains(model)), self._recipe).search()
            model = found.model
        return found._replace(chi2=plan.chi2(model))

    def refined(self, starts: list[Values]) -> Trial:
        with silenced():
            return self._trial(self._recipe, starts)

    def fit(self, found: list[Values], **settings: Any) -> Fit:
        """With equal parts in order. The `settings` are those of `fit`."""
        sight, recipe = self._final, self._recipe
        report(f"fitting {recipe.name} and checking it")
        settings |= {"vectorize": True, "spectral_index": sight.spectral_index, **sight.options}
        return fit(recipe.model, sight.data, self._parameters(recipe, recipe.in_order(found)), **settings)

    def _best_of(self, parts: tuple[Part, ...]) -> Trial:
        """`parts` are sorted, so that each sum is searched for once."""
        if parts not in self._best:
            recipe, trials = replace(self._recipe, parts=parts), []
            for place in sorted({parts.index(part) for part in parts}):
                others = parts[:place] + parts[place + 1 :]
                known = self._best_of(others)
                if others not in self._matchers:
                    self._matchers[others] = Matcher(self._sight, known.model)
                for match in self._matches(self._matchers[others], parts[place], known.values):
                    trials.append(self._trial(recipe, [*known.values[:place], match.values, *known.values[place:]]))
            self._best[parts] = min(trials, key=lambda trial: trial.chi2)
        return self._best[parts]

    def _rearranged(self, best: Trial) -> Iterator[list[Values]]:
        """Starts in which two unlike parts have changed places, or one has been found afresh beside all the others."""
        parts, components = self._recipe.parts, best.model.components
        if len(parts) < 2:
            return
        # Each sees what one component stood for.
        matchers = [Matcher(self._sight, Sum(one for one in components if one is not own)) for own in components]
        for first, second in combinations(range(len(parts)), 2):
            if parts[first].kind == parts[second].kind or parts[first].is_placed or parts[second].is_placed:
                continue
            starts = list(best.values)
            for taker, giver in (first, second), (second, first):
                place = {name: best.values[giver][name] for name in ("dra", "ddec")}
                if matches := matchers[giver].matches(parts[taker], place | dict(parts[taker].held)):
                    starts[taker] = matches[0].values
            yield starts
        for k, part in enumerate(parts):
            for match in self._matches(matchers[k], part, best.values[:k] + best.values[k + 1 :]):
                yield [*best.values[:k], match.values, *best.values[k + 1 :]]

    def _matches(self, matcher: Matcher, part: Part, known: list[Values]) -> list[Match]:
        """Starts for `part`: anywhere, and with the geometry of one of the others, as the rings of a disc have."""
        report(f"looking for a {part.kind}")
        held = dict(part.held)
        geometries = {tuple(values[name] for name in GEOMETRY) for values in known if part.shape and "inc" in values}
        around = [
            match
            for geometry in sorted(geometries)
            for match in matcher.matches(part, dict(zip(GEOMETRY, geometry, strict=True)) | held)
        ]
        anywhere = [] if around and self._recipe.concentric else matcher.matches(part, held)
        return _promising(around) + _promising(anywhere)

    def _trial(self, recipe: Recipe, starts: list[Values]) -> Trial:
        self._trials += 1
        report(f"trial {self._trials}, of {recipe.name}")
        sight, parameters = self._sight, self._parameters(recipe, starts)
        if all(parameter.fixed for parameter in parameters.values()):
            model = recipe.model(**_named(recipe, starts))
            return Trial(sight.chi2(model), starts, model)
        settings: dict[str, Any] = {"vectorize": True, "max_iterations": _TRIAL_ITERATIONS, **sight.options}
        found = climb(recipe.model, sight.data, parameters, spectral_index=sight.spectral_index, **settings)
        return Trial(found.chi2, recipe.by_part(found.values), found.model)

    def _parameters(self, recipe: Recipe, starts: list[Values]) -> dict[str, Parameter]:
        """Angles are bounded, so that a faint source still has a posterior to sample."""
        parameters, scales = {}, self._final.scales
        for part, names, values in zip(recipe.parts, recipe.names, starts, strict=True):
            for name, full in names.items():
                start, (_, low, high) = values[name], FIELDS[name]
                if name in dict(part.held):
                    parameters[full] = Parameter(start, fixed=True)
                    continue
                if name == "flux" and len(recipe.parts) > 1 and not self._final.is_signed:
                    # Or two components could grow without end, and cancel.
                    low = 0.0
                elif name in ("radius", "sigma"):
                    high = _LARGEST_SIZE * scales.largest / ARCSEC
                elif name == "pa":
                    start %= 180
                    low, high = start - 90, start + 90
                elif name in ("dra", "ddec"):
                    farthest = np.inf if self._final.within is None else _box(self._final.within / ARCSEC, values)[name]
                    start = float(np.clip(start, -farthest, farthest))
                    drift = _MOST_DRIFT * scales.beam / ARCSEC + part.reach(values)
                    low, high = max(start - drift, -farthest), min(start + drift, farthest)

                parameters[full] = Parameter(float(np.clip(start, low, high)), low=low, high=high)
        return {full: parameters[full] for full in recipe.fields}


def _box(radius: float, values: Values) -> dict[str, float]:
    """The half widths of a box inside the circle of this radius, which holds the centre with what room it can."""
    longer, shorter = sorted(["dra", "ddec"], key=lambda name: -abs(values[name]))
    inwards = min(1.0, 0.99 * radius / (abs(centre_of(values)) or radius))
    along, across = inwards * abs(values[longer]), inwards * abs(values[shorter])
    half = max(radius / np.sqrt(2), (along + np.sqrt(radius**2 - across**2)) / 2)
    return {longer: half, shorter: np.sqrt(radius**2 - half**2)}


def _named(recipe: Recipe, values: list[Values]) -> dict[str, float]:
    return {full: own[name] for names, own in zip(recipe.names, values, strict=True) for name, full in names.items()}


def _promising(matches: list[Match]) -> list[Match]:
    best = sorted(matches, key=lambda match: -match.gain)[:_MOST_STARTS]
    return best[:1] + [match for match in best[1:] if match.gain > _WORTH_TRYING * best[0].gain]
