"""Sources outside the place that the user asked about, which would draw a fit to them or leave sidelobes in it."""

from __future__ import annotations

from contextlib import suppress

from .._core import ARCSEC
from .._engine.models import Sum
from .progress import report
from .recipe import Part, Recipe, Values, centre_of
from .sight import Sight
from .starts import Fitter, Trial

_MOST_NEIGHBOURS, _TURNS = 5, 2
# In σ: a neighbour, and a component of the target that may own what lies within its reach.
_SIGNIFICANT = 7.0
_GAUSSIAN = Part("gaussian")


def without_neighbours(sight: Sight, recipe: Recipe) -> tuple[Sight, Trial, list[Values]]:
    """The data less a Gaussian for each neighbour, the recipe's search of those data, and the neighbours.

    With no `within` and a part that may go anywhere, the brightest source is the target and nothing is taken out.
    """
    cleared, target, neighbours = sight, Fitter(sight, recipe).search(), Trial(sight.power, [], Sum([]))
    if sight.within is None and not all(part.is_placed for part in recipe.parts):
        return cleared, target, []
    anywhere = sight.widened(max(sight.within or 0.0, *(abs(centre_of(values)) * ARCSEC for values in target.values)))
    searched = anywhere.of(anywhere.thinned(anywhere.width(anywhere.pixel) / 2))
    # A neighbour may lie where its model cannot be computed, as beyond the known part of a primary beam.
    with suppress(ValueError):
        for _ in range(_MOST_NEIGHBOURS):
            # No neighbour can lower χ² by more than there is.
            if sight.significance(target.chi2, 0.0) < _SIGNIFICANT and sight.scatter_scale(target.chi2) == 1:
                break
            report("looking for neighbours")
            left = searched.less(neighbours.model + target.model)
            new = Fitter(left, Recipe((_GAUSSIAN,))).search()
            if left.significance(left.power, new.chi2) < _SIGNIFICANT or not _is_outside(sight, new.values[0]):
                break
            found, every = target, Recipe((_GAUSSIAN,) * (len(neighbours.values) + 1))
            more = Trial(new.chi2, neighbours.values + new.values, neighbours.model + new.model)
            # The target may have taken some of the neighbour, so it is first searched for anew.
            for turn in range(_TURNS + 1):
                more = Fitter(anywhere.less(found.model) if turn else anywhere, every).refined(more.values)
                less = sight.less(more.model)
                found = Fitter(less, recipe).refined(found.values) if turn else Fitter(less, recipe).search()
            is_better = less.significance(target.chi2, found.chi2) > _SIGNIFICANT
            if not (is_better and all(_is_apart(less, recipe, found, values) for values in more.values)):
                break
            cleared, target, neighbours = less, found, more
    return cleared, target, neighbours.values


def _is_outside(sight: Sight, values: Values) -> bool:
    return sight.within is None or abs(centre_of(values)) * ARCSEC > sight.within


def _is_apart(sight: Sight, recipe: Recipe, target: Trial, neighbour: Values) -> bool:
    """What lies on a component that is detected is a fault of that component's shape, and no other source."""
    components = target.model.components
    for part, values, own in zip(recipe.parts, target.values, components, strict=True):
        distance = abs(centre_of(neighbour) - centre_of(values))
        if distance < sight.scales.beam / ARCSEC + _GAUSSIAN.reach(neighbour) / 3:
            return False
        others = Sum([0.0 * own, *(one for one in components if one is not own)])
        if distance < part.reach(values) and sight.significance(sight.chi2(others), target.chi2) > _SIGNIFICANT:
            return False
    return _is_outside(sight, neighbour)
