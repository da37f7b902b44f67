"""How few rows a fit can thin each spectrum to."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .._base import convert
from .._data.instrument import ObservationOptions
from .._data.response_options import is_auto
from .._data.spectral_nodes import MOST_NODES, Polynomials, Thinned
from .._engine.channels import lines_in
from .._engine.plan import Plan
from .effects import allowed_shift, exact_plan
from .function import Sky
from .summarised import Summarised

# So many spectra stand for the rest, on enough nodes to show what the most would leave out.
_SAMPLED_SPECTRA, _SAMPLED_NODES = 400, MOST_NODES + 4
# Those are few, and the model may change, so they must leave out this many times less than is allowed.
_ROOM = 2.0
# The residuals are searched, and other peaks tried, so many fringes beyond the model's centres. They may lose this
# share there, on the longest baseline.
_SEARCHED_FRINGES, SEARCH_ERROR = 30, 0.03


def for_nodes(options: ObservationOptions) -> ObservationOptions:
    """Their noise is independent."""
    return replace(options, spectral_response=None, with_correlations=False)


class Thinning:
    """Measures, on some of the spectra, how much of a model so many nodes leave out."""

    def __init__(self, data: Summarised, options: ObservationOptions, keywords: dict[str, Any]) -> None:
        self._data, self._options = data, options
        # The nodes follow the data's own columns and response.
        self._is_allowed = not options.columns and is_auto(keywords.get("spectral_response", "auto"))

    def thinned(self, nodes: int) -> Thinned:
        assert self._data.thinner
        return self._data.thinner.thinned(nodes)

    def within(self, radius: float, error: float) -> int:
        """The nodes for any sky this near the phase centre, or 0 if thinning does not pay."""
        if not (self._is_allowed and (thinner := self._data.thinner)):
            return 0
        nodes = thinner.nodes_for(radius * self._data.totals.longest, error)
        return nodes if thinner.pays(nodes) else 0

    def needed(self, sky: Sky, so_far: int | None) -> int:
        """The same for this model or batch. It never goes back on a finer choice that was made `so_far`."""
        if so_far == 0 or lines_in(sky.model) or not self.within(0.0, 1.0):
            return 0
        offsets = (np.hypot(convert.real("dra", x.dra), convert.real("ddec", x.ddec)) for x in sky.model.components)
        farthest = max((float(np.max(offset)) for offset in offsets), default=0.0)
        if not (least := self.within(farthest + _SEARCHED_FRINGES / (self._data.totals.longest or 1), SEARCH_ERROR)):
            return 0
        some, polynomials, plan = self._sample
        data, starts, totals = some.data, some.starts, self._data.totals
        predicted = np.atleast_2d(plan.sample(*sky))
        allowed = allowed_shift(data, predicted, totals.power) ** 2 * some.share
        left = abs(predicted) ** 2 @ data.weights
        for nodes, values in enumerate(polynomials.values, start=1):
            left -= np.sum(abs(np.add.reduceat(data.weights * values * predicted, starts, axis=1)) ** 2, axis=1)
            if nodes >= max(least, so_far or 0) and left.max() <= allowed / (1 if nodes == so_far else _ROOM**2):
                assert self._data.thinner
                return nodes if self._data.thinner.pays(nodes) else 0
        return 0

    @cached_property
    def _sample(self) -> tuple[Thinned, Polynomials, Plan]:
        assert self._data.thinner
        some = self._data.thinner.some(_SAMPLED_SPECTRA, _SAMPLED_NODES)
        polynomials = Polynomials.of(some.frequency, some.data.weights, some.starts, MOST_NODES)
        return some, polynomials, exact_plan(some.data, self._options)
