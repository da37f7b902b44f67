"""The plan that a fit computes on: its tolerance, whether it is compressed, and to what field."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from .._base import convert
from .._data.response_options import chosen_response
from .._engine.models import Cube, Point, Points, Profile, Sum
from .._engine.plan import Plan, enclosing_radius, sample
from .._observation.visibilities import Visibilities
from .function import Sky
from .measurements import TooWide

# Compressing takes about as long as this many models do on the rows.
_COST_OF_COMPRESSING = 40
_FEWEST_ROWS, _ROWS_FOR_A_NODE = 30_000, 4
_FIRST_MARGIN, _LATER_MARGIN = 1.05, 1.3
# The most that compression may add to χ², and that a model's errors may move a parameter, in its own σ.
_MOST_ADDED_CHI2, _MOST_BIAS = 0.1, 0.05
# By precision: the default tolerance, and the least.
_TOLERANCES = {"double": (1e-6, 1e-12), "single": (1e-4, 1e-5)}
_LEAST_COMPRESSED_TOLERANCE = 1e-9
# A trial model may always be this many fringes wide, or this many times as wide as the fit's latest.
_HARMLESS_FRINGES, _HARMLESS_GROWTH = 1000, 4


class Plans:
    """Keeps a plan that suits where a fit has got to. A copy goes its own way.

    Attributes:
        chosen: The options that were chosen here for the present plan, which are added to the user's.
    """

    def __init__(self, data: Visibilities | Plan, options: dict[str, Any]) -> None:
        if not isinstance(data, Visibilities | Plan):
            found = type(data).__name__
            raise TypeError(f"data must be Visibilities, Closures or a Plan, not {found}; cittert.read opens files")
        if isinstance(data, Plan) and options:
            raise TypeError(f"{', '.join(options)} cannot be given with a Plan; give a plan's options when you make it")
        self.data, self.options = data, options
        self.chosen: dict[str, Any] = {}
        self._plan = data if isinstance(data, Plan) else None
        self._extent = 0.0
        self._slow_models = 0

    @property
    def plan(self) -> Plan:
        if self._plan is None:
            assert isinstance(self.data, Visibilities)
            self._plan = self.data.plan(**self.options | self.chosen)
        return self._plan

    def suit(self, sky: Sky, ahead: int = 0) -> bool:
        """Prepares for `ahead` more models like this one or this batch. Returns whether that changed the plan."""
        self._extent = self._costly_extent(sky)
        if isinstance(self.data, Plan):
            return False
        wanted = self._choice(sky, _LATER_MARGIN if "field_radius" in self.chosen else _FIRST_MARGIN)
        is_worth_it = self._slow_models + ahead >= _COST_OF_COMPRESSING
        if "field_radius" in wanted and not is_worth_it:
            wanted = self._choice(sky, None)
        if self._plan is not None:
            field = self.chosen.get("field_radius", np.inf)
            is_too_coarse = wanted.get("tolerance", np.inf) < self._plan.tolerance / 2
            is_too_wide = wanted.get("field_radius", np.inf) < field / 2
            if not (is_too_coarse or is_too_wide or (field < np.inf and not self.holds(sky))):
                return False
        self.chosen, self._plan, self._slow_models = wanted, None, 0
        return True

    def admit(self, sky: Sky, walkers: int) -> None:
        """Raises for trial models that are not to be computed, and keeps count of those that will be slow."""
        extent = self._costly_extent(sky)
        if self._keeps_no_rows:
            if not self.holds(sky):
                raise TooWide("the model leaves the field_radius of a plan that keeps no rows")
        elif extent > _HARMLESS_GROWTH * self._extent and extent * self._longest > _HARMLESS_FRINGES:
            raise TooWide(f"the model is over {_HARMLESS_FRINGES} fringes wide")
        if "field_radius" not in self.chosen:
            self._slow_models += walkers

    def holds(self, sky: Sky) -> bool:
        plan = self.plan
        if plan.field_radius is None:
            return True
        return enclosing_radius(*sky, field_centre=plan.field_centre, tolerance=plan.tolerance) <= plan.field_radius

    def added_chi2(self, sky: Sky) -> float:
        """The most that the plan's compression adds to the χ² of this model."""
        if self.plan.field_radius is None or not (self.plan.nodes < self.rows or self._keeps_no_rows):
            return 0.0
        return 1e-4 * self.plan.tolerance * self._power(sky)

    @cached_property
    def rows(self) -> int:
        """Those that are live."""
        if isinstance(self.data, Visibilities):
            return int(np.count_nonzero(self.data.weights))
        return self.data.nodes if self.data.field_radius is None else int(self.rows_by_dataset.sum())

    @cached_property
    def rows_by_dataset(self) -> Any:
        if stored := self.plan._core.compressed():
            return np.array([count for count, *_ in stored["datasets"]])
        rows = self.plan._core.data()
        is_live = rows["weights"] > 0
        dataset = np.zeros(len(is_live), int) if rows["dataset"] is None else rows["dataset"]
        return np.bincount(dataset[is_live], minlength=self.plan.datasets)

    def _choice(self, sky: Sky, margin: float | None) -> dict[str, Any]:
        """The options for these models: compressed if there is a `margin`, and if that is harmless and saves rows."""
        default, least = _TOLERANCES["single" if self.options.get("precision") == "single" else "double"]
        given = self.options.get("tolerance")
        power = max(self._power(sky), 1.0)
        unbiased = float(np.clip(_rounded_down(_MOST_BIAS / np.sqrt(power)), least, default))
        plain = {} if given is not None else {"tolerance": unbiased}
        harmless = min(unbiased, _rounded_down(_MOST_ADDED_CHI2 / (1e-4 * power)))
        tolerance = harmless if given is None else given
        if margin is None or "field_radius" in self.options or self.rows < _FEWEST_ROWS or self._has_response:
            return plain
        if tolerance < max(least, _LEAST_COMPRESSED_TOLERANCE) or 1e-4 * tolerance * power > _MOST_ADDED_CHI2:
            return plain
        centres = [self.options["field_centre"]] if "field_centre" in self.options else _likely_centres(sky)
        radii = [enclosing_radius(*sky, field_centre=centre, tolerance=tolerance) for centre in centres]
        fringes = margin * min(radii) * self._longest + 2
        if _ROWS_FOR_A_NODE * 22 * (np.sqrt(fringes) + 1.4) ** 4 > self.rows:
            return plain
        field = {"field_radius": fringes / self._longest, "field_centre": centres[int(np.argmin(radii))]}
        return field | {"tolerance": tolerance}

    def _power(self, sky: Sky) -> float:
        """Σ w (|V_obs|² + flux²), to which the errors of compression are proportional."""
        weight, observed = self._sums
        return observed + weight * summed_flux(sky) ** 2

    def _costly_extent(self, sky: Sky) -> float:
        """The radius of the components whose cost grows with it."""
        options = self.data._options if isinstance(self.data, Plan) else self.options
        is_mosaic = isinstance(self.data, Visibilities) and self.data._data.geometry.mosaic
        all_are_drawn = options.get("exact_beam", is_mosaic)
        costly = [part for part in sky.model.components if all_are_drawn or isinstance(part, Profile | Points)]
        return enclosing_radius(Sum(costly)) if costly else 0.0

    @cached_property
    def _sums(self) -> tuple[float, float]:
        """Σ w, and Σ w |V_obs|²."""
        if isinstance(self.data, Plan):
            return self.data.normal_equations(self._unit_point * [1.0])[0].item(), self.data.chi2(self._nothing)
        weights, vis = self.data.weights, self.data.vis
        return float(weights.sum()), float(np.sum(weights * (vis.real**2 + vis.imag**2), where=weights > 0))

    @cached_property
    def _longest(self) -> float:
        rows = self.data._core.data() if isinstance(self.data, Plan) else vars(self.data)
        return float(np.sqrt(np.max(rows["u"] ** 2 + rows["v"] ** 2, where=rows["weights"] > 0, initial=1.0)))

    @cached_property
    def _has_response(self) -> bool:
        assert isinstance(self.data, Visibilities)
        return chosen_response(self.data._data, self.options.get("spectral_response")) is not None

    @cached_property
    def _keeps_no_rows(self) -> bool:
        return isinstance(self.data, Plan) and self.data._core.compressed() is not None

    @property
    def _unit_point(self) -> Point:
        return Point(1.0).shift(*self.plan.field_centre)

    @property
    def _nothing(self) -> Point:
        return 0.0 * self._unit_point


def _rounded_down(tolerance: float) -> float:
    """To a power of ten, so that a changing flux seldom changes it."""
    return float(f"1e{int(np.floor(np.log10(max(tolerance, 1e-300))))}")


def _likely_centres(sky: Sky) -> list[tuple[float, float]]:
    """The phase centre, and the middle of the components."""
    middles = []
    for name in "dra", "ddec":
        offsets = np.concatenate([np.ravel(convert.real(name, getattr(part, name))) for part in sky.model.components])
        middles.append(float(offsets.min() + offsets.max()) / 2)
    return [(0.0, 0.0), (middles[0], middles[1])]


def summed_flux(sky: Sky) -> float:
    """The components' absolute fluxes, summed; of a batch, the largest."""
    total = 0.0
    for part in sky.model.components:
        frequency = part.frequency if isinstance(part, Cube) else part.reference_frequency
        frequency = None if frequency is None else np.ravel(convert.real("frequency", frequency))
        origin = np.zeros(1 if frequency is None else len(frequency))
        total += np.abs(sample(part, origin, origin, frequency=frequency)).max()
    return total
