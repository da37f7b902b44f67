"""Fitting a sum of components with no guess.

The best fit of a sum is sought among the best fits of the sums with one part fewer: the missing part is matched to
their residuals, and all are then fitted together. So every order of adding the parts is tried, and a ring that would
settle on a bright point if it came first also gets its turn after that point.
"""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from .._base.notices import silenced
from .._core import ARCSEC
from .._engine.models import Model
from .._fitting.fit import fit
from .._fitting.parameters import Parameter
from .._fitting.result import Fit
from .._observation.visibilities import Visibilities
from .matching import Match, Matcher, Scales
from .recipe import FIELDS, GEOMETRY, Part, Recipe, Values

_MOST_STARTS, _WORTH_TRYING = 2, 0.3  # the second is a share of the best match's gain
_TRIAL_ITERATIONS = 30
_PLAIN: dict[str, Any] = {"trust_weights": True, "spectral_index": None, "starts": 1, "check_errors": False}
# How far a centre may move from its start, in beams, and how large a size may grow, in the largest scale.
_MOST_DRIFT, _LARGEST_SIZE = 10, 3


class Trial(NamedTuple):
    chi2: float
    values: list[Values]


class Fitter:
    """For live rows. The arguments after `recipe` are those of `Matcher`."""

    def __init__(
        self, data: Visibilities, recipe: Recipe, within: float | None, signed: bool, options: dict[str, Any]
    ) -> None:
        self._data, self._recipe, self._within, self._signed, self._options = data, recipe, within, signed, options
        # A beam across a component changes little of where it is, and would make every trial an image.
        self._trial_options = options | {"exact_beam": False}
        self.scales = Scales.of(data)
        self._best: dict[tuple[Part, ...], Trial] = {(): Trial(np.inf, [])}
        self._matchers: dict[tuple[Part, ...], Matcher] = {}

    def search(self) -> list[Values]:
        """Values near the best, for each of the recipe's parts."""
        parts = self._recipe.parts
        order = sorted(range(len(parts)), key=parts.__getitem__)
        with silenced():
            found = self._best_of(tuple(parts[k] for k in order)).values
        return self._recipe.in_order([found[place] for place in np.argsort(order)])

    def model(self, values: list[Values]) -> Model:
        return self._recipe.model(**_named(self._recipe, values))

    def fit(self, starts: list[Values], weight_scale: float = 1.0) -> Fit:
        data = self._data.replace(weights=weight_scale * self._data.weights)
        return fit(
            self._recipe.model, data, self._parameters(self._recipe, starts), vectorize=True, **_PLAIN, **self._options
        )

    def _best_of(self, parts: tuple[Part, ...]) -> Trial:
        """`parts` are sorted, so that each sum is searched for once."""
        if parts not in self._best:
            recipe, trials = dataclasses.replace(self._recipe, parts=parts), []
            for place in sorted({parts.index(part) for part in parts}):
                others = parts[:place] + parts[place + 1 :]
                known = self._best_of(others).values
                for match in self._matches(parts[place], others):
                    trials.append(self._trial(recipe, [*known[:place], match.values, *known[place:]]))
            self._best[parts] = min(trials, key=lambda trial: trial.chi2)
        return self._best[parts]

    def _matches(self, part: Part, others: tuple[Part, ...]) -> list[Match]:
        """Starts for `part`: anywhere, and with the geometry of one of the others, as the rings of a disc have."""
        known, held = self._best[others].values, dict(part.held)
        if others not in self._matchers:
            recipe, data = dataclasses.replace(self._recipe, parts=others), self._data
            if others:
                data = data.residuals(recipe.model(**_named(recipe, known)), **self._trial_options)
            self._matchers[others] = Matcher(data, self.scales, self._within, self._signed, self._trial_options)
        matcher = self._matchers[others]
        geometries = {tuple(values[name] for name in GEOMETRY) for values in known if part.shape and "inc" in values}
        around = [
            match
            for geometry in sorted(geometries)
            for match in matcher.matches(part, dict(zip(GEOMETRY, geometry, strict=True)) | held)
        ]
        anywhere = [] if around and self._recipe.concentric else matcher.matches(part, held)
        return _promising(around) + _promising(anywhere)

    def _trial(self, recipe: Recipe, starts: list[Values]) -> Trial:
        parameters = self._parameters(recipe, starts)
        if all(parameter.fixed for parameter in parameters.values()):
            return Trial(self._data.plan(**self._trial_options).chi2(recipe.model(**_named(recipe, starts))), starts)
        settings: dict[str, Any] = {
            "vectorize": True,
            "max_iterations": _TRIAL_ITERATIONS,
            **_PLAIN,
            **self._trial_options,
        }
        found = fit(recipe.model, self._data, parameters, **settings)
        return Trial(found.chi2, recipe.by_part(found.values))

    def _parameters(self, recipe: Recipe, starts: list[Values]) -> dict[str, Parameter]:
        """Angles are bounded, so that a faint source still has a posterior to sample."""
        parameters = {}
        for part, names, values in zip(recipe.parts, recipe.names, starts, strict=True):
            for name, full in names.items():
                start, (_, low, high) = values[name], FIELDS[name]
                if name in dict(part.held):
                    parameters[full] = Parameter(start, fixed=True)
                    continue
                if name == "flux" and len(recipe.parts) > 1 and not self._signed:
                    # Or two components could grow without end, and cancel.
                    low = 0.0
                elif name in ("radius", "sigma"):
                    high = _LARGEST_SIZE * self.scales.largest / ARCSEC
                elif name == "pa":
                    start %= 180
                    low, high = start - 90, start + 90
                elif name in ("dra", "ddec"):
                    drift = _MOST_DRIFT * self.scales.beam / ARCSEC + part.reach(values)
                    low, high = start - drift, start + drift

                parameters[full] = Parameter(float(np.clip(start, low, high)), low=low, high=high)
        return {full: parameters[full] for full in recipe.fields}


def _named(recipe: Recipe, values: list[Values]) -> dict[str, float]:
    return {full: own[name] for names, own in zip(recipe.names, values, strict=True) for name, full in names.items()}


def _promising(matches: list[Match]) -> list[Match]:
    best = sorted(matches, key=lambda match: -match.gain)[:_MOST_STARTS]
    return best[:1] + [match for match in best[1:] if match.gain > _WORTH_TRYING * best[0].gain]
