"""Which components of a fitted sum the data need."""

from __future__ import annotations

from dataclasses import replace

from .._engine.models import Model, Sum
from .._fitting.result import Fit
from .recipe import Part, Recipe
from .sight import Sight
from .starts import Fitter, Trial

# In σ. Noise reaches 5 somewhere in a large field, and a free shape adds to that.
DETECTED_ANYWHERE, _DETECTED_IN_PLACE = 6.0, 3.0
# A part that shares another's centre is free only in its sizes.
_DETECTED_AROUND = 4.0
# Up to this factor above the threshold, a flux must also be so many of its own errors.
_MARGINAL, _MEASURED = 1.3, 3.0


def threshold_of(part: Part) -> float:
    return _DETECTED_IN_PLACE if part.is_placed else DETECTED_ANYWHERE


def needed_parts(sight: Sight, recipe: Recipe, fit: Fit) -> tuple[list[int], Model]:
    """Their places in the recipe, and their own best model, for a sum that is detected as a whole.

    A part is not needed if the others, fitted again, do about as well. The faintest such part goes first.
    """
    kept = list(range(len(recipe.parts)))
    best = Trial(sight.chi2(fit.model), recipe.by_part(fit.values), fit.model)
    while len(kept) > 1:
        bare = {place: _without(sight, best, place) for place in range(len(kept))}
        for place in sorted(bare, key=lambda place: bare[place].chi2):
            k, others = kept[place], kept[:place] + kept[place + 1 :]
            smaller = replace(recipe, parts=tuple(recipe.parts[j] for j in others))
            again = Fitter(sight, smaller).refined(bare[place].values)
            rest = min(bare[place], again._replace(chi2=sight.chi2(again.model)), key=lambda trial: trial.chi2)
            name = recipe.names[k]["flux"]
            is_measured = abs(fit.values[name]) >= _MEASURED * fit.errors[name]
            threshold = threshold_of(recipe.parts[k])
            if recipe.concentric and recipe.parts[k].shape and any(recipe.parts[j].shape for j in others):
                threshold = min(threshold, _DETECTED_AROUND)
            if sight.significance(rest.chi2, best.chi2) < threshold * (1 if is_measured else _MARGINAL):
                kept, best = others, rest
                break
        else:
            break
    return kept, best.model


def _without(sight: Sight, trial: Trial, place: int) -> Trial:
    model = Sum(one for k, one in enumerate(trial.model.components) if k != place)
    return Trial(sight.chi2(model), trial.values[:place] + trial.values[place + 1 :], model)
