"""The plan that a fit computes on: its rows, its effects, its tolerance, and any field that it is compressed to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .._base import convert
from .._data.columns import SPEED_OF_LIGHT, Columns
from .._data.gain_columns import ENDS
from .._data.instrument import ObservationOptions, column_of, plan_of, resolve_options
from .._data.spectral_nodes import Thinned
from .._data.totals import Totals
from .._engine.channels import frame_to_shift_to, lines_in
from .._engine.contents import epochs_of, live_rows, nodes_of, options_of, rows_of
from .._engine.discs import LineDisc, speeds_of
from .._engine.gains import Gains
from .._engine.models import Cube, Model, Point, Points, Profile, Sum
from .._engine.options import Options
from .._engine.plan import Plan, devices, enclosing_radius, new_plan, sample
from .._observation.visibilities import Visibilities
from .effects import SCALING, Effects
from .function import Sky
from .measurements import TooWide
from .summarised import Summarised
from .thinning import Thinning, for_nodes

# Compressing takes about as long as so many models do on the rows and on so many rows more.
_COMPRESSION_MODELS, _COMPRESSION_ROWS = 30, 10_000
# The host compresses, and a GPU computes a continuum on the rows about so many times as fast.
_GPU_SPEED = 100
# A plan uses its rows once the nodes pass a third of them.
_FEWEST_ROWS, _ROWS_FOR_A_NODE = 20_000, 3
_W_LAYERS, _FREQUENCY_LAYERS = 3, 7
# A line has a lattice for each channel, but its nodes need save less, since whitening costs them no more than rows.
_LINE_SHARE = 0.5
# What thinning may leave out of a point at the edge of a free profile, on the longest baseline.
_ANY_SKY_ERROR = 1e-4
_FIRST_MARGIN, _LATER_MARGIN = 1.05, 1.3
# The most that compression may add to χ², and that a model's errors may move a parameter, in its own σ.
_MOST_ADDED_CHI2, _MOST_BIAS = 0.1, 0.05
# By precision: the default tolerance, and the least.
_TOLERANCES = {"double": (1e-6, 1e-12), "single": (1e-4, 1e-5)}
_LEAST_COMPRESSED_TOLERANCE = 1e-9
# A trial model may always be this many fringes wide, or this many times as wide as the fit's latest.
_HARMLESS_FRINGES, _HARMLESS_GROWTH = 1000, 4
# In its least σ: how far from its centre a line is searched for its brightest channel.
_WIDEST_LINE = 1000


class Planner:
    """Keeps a plan that serves a fit's latest models. A copy goes its own way.

    Args:
        keywords: As for `Visibilities.plan`, but that `gains` is "auto" by default.
        may_replace: Whether a `Plan` with no field may give way to a compressed one.

    Attributes:
        options: The caller's, resolved. The present plan may have a tolerance, a field and gains besides.
        gains: The present priors.
        finds_gains: Whether those are left to the data.
    """

    def __init__(self, data: Visibilities | Plan, keywords: dict[str, Any], may_replace: bool = False) -> None:
        gains, keywords = keywords.get("gains", "auto"), {name: x for name, x in keywords.items() if name != "gains"}
        if not (isinstance(gains, Gains) or gains in ("auto", None, False)):
            raise TypeError(f'gains is {gains!r}, but must be "auto", None or Gains, such as Gains(phase=20 * deg)')
        self.data: Summarised | Plan = Summarised.of(data) if isinstance(data, Visibilities) else data
        self._keywords, data = keywords, self.data
        self.gains = gains if isinstance(gains, Gains) else None
        self.finds_gains = gains == "auto" and isinstance(data, Visibilities) and set(ENDS) <= set(data._data.labels)
        self._make: Callable[[Any], Plan] | None = None
        self._effects: Effects | None = None
        self._dropped: tuple[str, ...] | None = None
        self._thinning: Thinning | None = None
        self._nodes: int | None = None
        self.options: Options
        if isinstance(data, Summarised):
            self.options = resolved = resolve_options(data._data, keywords)
            self._make, self._effects = partial(plan_of, data._data), Effects(data, resolved, keywords)
            self._thinning = Thinning(data, resolved, keywords)
        elif not isinstance(data, Plan):
            raise TypeError(f"data must be Visibilities or a Plan, not {type(data).__name__}; cittert.read opens files")
        elif named := [*keywords, *["gains"] * bool(self.gains)]:
            raise TypeError(f"{', '.join(named)} cannot be given with a Plan; give its options when you make it")
        else:
            self.options, self.gains = options_of(data), data.gains
            if may_replace and data.field_radius is None:
                self._make = lambda options: new_plan(rows_of(data), options, epochs_of(data))
        self._plan = data if isinstance(data, Plan) else None
        self._whole: tuple[Plan, Plan] | None = None
        self._chosen: dict[str, Any] = {}
        self._extent, self._slow_models = 0.0, 0
        self._model: Any = None
        self._frame = self.options.frame

    @property
    def plan(self) -> Plan:
        if self._plan is None:
            assert self._make
            options = self._settled(self._needed)
            self._plan = plan_of(self.thinned.data, for_nodes(options)) if self.thinned else self._make(options)
        return self._plan

    def whole_plan(self) -> Plan:
        """The same on the data's own rows and frequencies, which is made on first use."""
        if not (self.thinned or SCALING in (self._dropped or ())):
            return self.plan
        assert self._make and self._effects
        if self._whole is None or self._whole[0] is not self.plan:
            dropped = tuple(name for name in self._dropped or () if name != SCALING)
            self._whole = self.plan, self._make(self._settled(self._effects.without(dropped)))
        return self._whole[1]

    @property
    def thinned(self) -> Thinned | None:
        """What the plan has in place of the data's rows."""
        return self._thinning.thinned(self._nodes) if self._thinning and self._nodes else None

    @property
    def table(self) -> Columns:
        """The rows of the plan, for `Visibilities`."""
        assert isinstance(self.data, Summarised)
        return self.thinned.data if self.thinned else self.data._data

    def _settled(self, options: Any) -> Any:
        return replace(options, frame=self._frame, gains=self.gains, **self._chosen)

    @property
    def _needed(self) -> Options:
        return self._effects.without(self._dropped) if self._effects and self._dropped else self.options

    @property
    def independent_rows(self) -> NDArray[np.float64]:
        """How many each dataset's count as, for the latest models."""
        return live_rows(self.plan, self._model) + (self.thinned.leftover.rows if self.thinned else 0.0)

    def thin_for(self, radius: float) -> None:
        """Prepares for any sky this near the phase centre."""
        if self._thinning and self._nodes != 0:
            nodes = self._thinning.within(radius, _ANY_SKY_ERROR)
            self._use_nodes(nodes and max(nodes, self._nodes or 0))

    def _use_nodes(self, nodes: int) -> None:
        if nodes != (self._nodes or 0):
            self._plan = None
        self._nodes = nodes

    def use_gains(self, gains: Gains | None) -> None:
        """For `Visibilities`. Gains leave the rows uncompressed."""
        self._chosen = {name: value for name, value in self._chosen.items() if name == "tolerance"}
        self.gains, self._plan = gains, None

    def prepare(self, sky: Sky, ahead: int = 0) -> bool:
        """Prepares for `ahead` more models like this one or this batch. Returns whether that changed the plan."""
        self._extent, self._model = self._costly_extent(sky), sky.model
        if self._make is None:
            return False
        # Left to itself, a plan would be made in the data's frame first, and again in the model's.
        if (frame := frame_to_shift_to(self.options, sky.model) or self.options.frame) != self._frame:
            self._frame, self._plan = frame, self._plan if self._plan is self.data else None
        if self._thinning:
            self._use_nodes(self._thinning.needed(sky, self._nodes))
        if self._effects and (dropped := self._effects.harmless(sky, self._dropped)) != self._dropped:
            self._dropped, self._plan = dropped, None
        wanted = self._choice(sky, self._slow_models + ahead)
        if self._plan is not None:
            field = self._chosen.get("field_radius", np.inf)
            is_too_coarse = wanted.get("tolerance", np.inf) < self._plan.tolerance / 2
            is_too_wide = wanted.get("field_radius", np.inf) < field / 2
            if not (is_too_coarse or is_too_wide or (field < np.inf and not self.holds(sky))):
                return False
        self._chosen, self._plan, self._slow_models = wanted, None, 0
        return True

    def admit(self, sky: Sky, walkers: int) -> None:
        """Raises for trial models that are not to be computed, and keeps count of those that will be slow."""
        extent = self._costly_extent(sky)
        if not self.keeps_rows:
            if not self.holds(sky):
                raise TooWide("the model leaves the field_radius of a plan that keeps no rows")
        elif extent > _HARMLESS_GROWTH * self._extent and extent * self.longest > _HARMLESS_FRINGES:
            raise TooWide(f"the model is over {_HARMLESS_FRINGES} fringes wide")
        if "field_radius" not in self._chosen:
            self._slow_models += walkers

    def holds(self, sky: Sky) -> bool:
        plan = self.plan
        if plan.field_radius is None or plan.gains:
            return True
        return enclosing_radius(*sky, field_centre=plan.field_centre, tolerance=plan.tolerance) <= plan.field_radius

    def added_chi2(self, sky: Sky) -> float:
        """The most that the plan's compression adds to the χ² of this model."""
        if self.plan.field_radius is None or (self.keeps_rows and self.plan.nodes >= self.computed_rows):
            return 0.0
        return 1e-4 * self.plan.tolerance * self._power(sky)

    @cached_property
    def rows(self) -> int:
        """How many are live."""
        if isinstance(self.data, Summarised):
            return self.data.totals.rows
        return self.data.nodes if self.data.field_radius is None else round(live_rows(self.data).sum())

    @property
    def computed_rows(self) -> int:
        """How many the plan has."""
        return self.thinned.data.size if self.thinned else self.rows

    @cached_property
    def keeps_rows(self) -> bool:
        return isinstance(self.data, Summarised) or nodes_of(self.data) is None

    @cached_property
    def sums(self) -> tuple[float, float]:
        """Σ w, and Σ w |V_obs|²."""
        if isinstance(self.data, Plan):
            point = Point(1.0).shift(*self.data.field_centre)
            return self.data.normal_equations(point * [1.0])[0].item(), self.data.chi2(0.0 * point)
        return self.data.totals.weight, self.data.totals.power

    @cached_property
    def longest(self) -> float:
        """The longest live baseline."""
        if isinstance(self.data, Plan) and (nodes := nodes_of(self.data)):
            return nodes.longest_baseline
        return self.totals.longest

    @cached_property
    def totals(self) -> Totals:
        """Those of a plan from pieces are of its nodes."""
        if isinstance(self.data, Summarised):
            if "frequency" not in (options := cast(ObservationOptions, self.options)).columns:
                return self.data.totals
            rows: Any = self.data._data
            frequency = column_of(rows, options, "frequency")
        else:
            rows = nodes.rows if (nodes := nodes_of(self.data)) else rows_of(self.data)
            frequency = rows.frequency
        weights = np.ones(len(rows.u)) if rows.weights is None else np.maximum(rows.weights, 0)
        frequency = None if frequency is None else np.broadcast_to(frequency, weights.shape)
        return Totals.of(Columns.table(rows.u, rows.v, np.zeros(len(weights), complex), weights, frequency))

    def _choice(self, sky: Sky, models: int) -> dict[str, Any]:
        """The options for so many models like these: compressed, if that is harmless and pays."""
        default, least = _TOLERANCES["single" if self.options.precision == "single" else "double"]
        given, power = self.options.tolerance, max(self._power(sky), 1.0)
        unbiased = float(np.clip(_rounded_down(_MOST_BIAS / np.sqrt(power)), least, default))
        plain = {} if given is not None else {"tolerance": unbiased}
        tolerance = min(unbiased, _rounded_down(_MOST_ADDED_CHI2 / (1e-4 * power))) if given is None else given
        is_continuum = getattr(self.options, "with_correlations", False) or self.options.correlations
        is_whitened = self.options.spectral_response and not (is_continuum or lines_in(sky.model))
        if "field_radius" in self._keywords or self.gains or is_whitened or not self._pays(sky, models, 0):
            return plain
        if tolerance < max(least, _LEAST_COMPRESSED_TOLERANCE) or 1e-4 * tolerance * power > _MOST_ADDED_CHI2:
            return plain
        middle, is_given = middle_of(sky.model), "field_centre" in self._keywords
        centres = [self.options.field_centre] if is_given else [(0.0, 0.0), (middle.real, middle.imag)]
        radii = [enclosing_radius(*sky, field_centre=centre, tolerance=tolerance) for centre in centres]
        margin, longest = _LATER_MARGIN if "field_radius" in self._chosen else _FIRST_MARGIN, max(self.longest, 1.0)
        fringes = margin * min(radii) * longest + 2
        if not self._pays(sky, models, nodes=self._layers(sky) * 22 * (np.sqrt(fringes) + 1.4) ** 4):
            return plain
        return {"field_radius": fringes / longest, "field_centre": centres[np.argmin(radii)], "tolerance": tolerance}

    def _layers(self, sky: Sky) -> int:
        """About how many lattices the nodes take: for each beam, and for a few values of w and of frequency."""
        options = self._needed
        has_spectra = options.beams or any(part.spectral_index is not None for part in sky.model.components)
        of_w = _W_LAYERS if getattr(options, "with_w", False) else 1
        has_spectra = has_spectra and SCALING not in (self._dropped or ())
        of_frequency = min(self._frequencies, _FREQUENCY_LAYERS) if has_spectra else 1
        if lines_in(sky.model):
            of_frequency = max(1, round(_LINE_SHARE * self._frequencies))
        return max(len(options.beams), 1) * of_w * of_frequency

    @cached_property
    def _frequencies(self) -> int:
        frequencies = self.data._data.block.frequencies if isinstance(self.data, Summarised) else None
        if isinstance(frequencies, np.ndarray):
            return len(np.unique(frequencies[:: 1 + len(frequencies) // 1009]))
        return 1 if frequencies is None else len(frequencies.values)

    def _pays(self, sky: Sky, models: int, nodes: float) -> bool:
        rows, speed = self.computed_rows, _GPU_SPEED if self._has_gpu and not lines_in(sky.model) else 1
        saved, cost = models / speed * (rows - nodes), _COMPRESSION_MODELS * (rows + _COMPRESSION_ROWS)
        return bool(rows >= max(_FEWEST_ROWS, _ROWS_FOR_A_NODE * nodes) and saved >= cost)

    @cached_property
    def _has_gpu(self) -> bool:
        return any(len(devices()) > 1 if name == "auto" else name != "cpu" for name in self.options.device)

    def _power(self, sky: Sky) -> float:
        """Σ w (|V_obs|² + flux²), to which the errors of compression are proportional."""
        weight, observed = self.sums
        return observed + weight * summed_flux(sky) ** 2

    def _costly_extent(self, sky: Sky) -> float:
        """The radius of the components whose cost grows with it."""
        all_are_drawn = bool(self.options.beams) and self.options.exact_beam is not False
        costly = [
            part for part in sky.model.components if all_are_drawn or isinstance(part, Profile | Points | LineDisc)
        ]
        return enclosing_radius(Sum(costly)) if costly else 0.0


def _rounded_down(tolerance: float) -> float:
    """To a power of ten, so that a changing flux seldom changes it."""
    return float(f"1e{int(np.floor(np.log10(max(tolerance, 1e-300))))}")


def middle_of(model: Model) -> complex:
    """East + i north, of the box around the components' centres."""
    east, north = (
        np.concatenate([np.ravel(convert.real(name, getattr(part, name))) for part in model.components])
        for name in ("dra", "ddec")
    )
    return complex(east.min() + east.max(), north.min() + north.max()) / 2


def _across_line(disc: LineDisc) -> Any:
    """The frequencies of some channels that hold a disc's line, or those of all its walkers."""
    speed, sigma, systemic, rest = speeds_of(disc)
    reach = min(abs(speed).max() + sigma.max(), _WIDEST_LINE * sigma.min())
    return rest.mean() * (1 - np.linspace(systemic.min() - reach, systemic.max() + reach, 32) / SPEED_OF_LIGHT)


def summed_flux(sky: Sky) -> float:
    """The components' absolute fluxes, summed; of a batch, the largest."""
    total = 0.0
    for part in sky.model.components:
        frequency = part.frequency if isinstance(part, Cube) else part.reference_frequency
        frequency = _across_line(part) if isinstance(part, LineDisc) else frequency
        frequency = None if frequency is None else np.ravel(convert.real("frequency", frequency))
        origin = np.zeros(1 if frequency is None else len(frequency))
        total += np.abs(sample(part, origin, origin, frequency=frequency)).max()
    return total
