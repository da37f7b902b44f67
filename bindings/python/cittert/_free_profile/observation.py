"""The data of a profile's fit: their rows, and a plan that follows the disc."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._data.instrument import ObservationOptions, column_of
from .._engine.contents import factors_in, nodes_of, rows_of
from .._engine.gain_solutions import GainSolutions
from .._engine.models import Disk, Model, Point
from .._engine.plan import Plan
from .._fitting.free_gains import Freedom
from .._fitting.function import Sky
from .._fitting.joint import Joint
from .._fitting.measurements import Spots
from .._fitting.parameters import Floats
from .._fitting.planner import Planner
from .._fitting.starts import Samples
from .._fitting.visibility_measurements import VisibilityMeasurements
from .._fitting.weights import Weights
from .._observation.visibilities import Visibilities

# For a resolved disc, Σ w flux² is about this many times Σ w |V_obs|².
_POWER_OF_FLUX = 30
# The steps that give derivatives take the disc a little beyond its radius.
_MARGIN = 1.01
# About how many times a fit takes the normal equations.
_USUAL_STEPS = 8


class Observation:
    """`Visibilities` and a plan's options, or a `Plan`. A field that the caller chose is kept.

    Attributes:
        weights: What follows their scales.
        rows: The live ones, with scaled weights; or None for a plan that keeps no rows.
        count: How many are live.
        longest: The longest of their baselines.
        power: Σ w |V_obs|², or a little more, with scaled weights.
        band: Their frequencies, if known.
    """

    def __init__(self, data: Visibilities | Plan, keywords: dict[str, Any], trust_weights: bool) -> None:
        self.planner = planner = Planner(data, keywords, may_replace=True)
        self._is_prepared = False
        columns: Any = data
        if isinstance(data, Plan):
            columns = nodes.rows if (nodes := nodes_of(data)) else rows_of(data)
            dataset, w = columns.dataset, columns.w
            if columns.vis is None:
                raise ValueError("the plan has no vis and weights to fit")
        else:
            assert isinstance(planner.options, ObservationOptions)
            dataset, w = (column_of(data._data, planner.options, name) for name in ("dataset", "w"))
        self.count, self.longest = round(planner.rows), planner.longest
        if not (self.count and self.longest):
            raise ValueError("there is nothing to fit: no baseline has a positive weight")
        self.power = planner.sums[1]

        is_live = columns.weights != 0
        self._live = slice(None) if is_live.all() else is_live
        rows = Samples(columns.u, columns.v, columns.vis, columns.weights).take(self._live)
        self.rows = self._given_rows = rows if planner.keeps_rows else None
        self._dataset, self._w = (
            x if x is None else np.broadcast_to(x, is_live.shape)[self._live] for x in (dataset, w)
        )
        measurements = VisibilityMeasurements(planner)
        self.band, self._joint = measurements.band, Joint({None: measurements})
        self.weights = Weights(self._joint, trust_weights)

    @property
    def scales(self) -> Floats:
        """The factor on each dataset's weights."""
        return self._joint.scales[None]

    @property
    def farthest_pointing(self) -> float:
        return max((float(np.hypot(beam.dra, beam.ddec)) for beam in self.planner.options.beams), default=0.0)

    def centred_on(self, dra: float, ddec: float) -> Samples:
        """The rows with their phase centre moved to this place."""
        assert self.rows
        plan = Plan(self.rows.u, self.rows.v, w=self._w, w_centre=self.planner.options.w_centre)
        return self.rows._replace(vis=self.rows.vis * plan.sample(Point(1.0, dra=dra, ddec=ddec)).conj())

    def equations(self, walkers: Model, count: int, model: Model) -> tuple[float, Floats, Floats]:
        """The model's χ², and the normal equations of the changes to the walkers, on the latest plan."""
        centre = {None: Sky(model, None)}
        return self._joint.marginal_chi2(centre), *self._joint.normal_equations(
            {None: Sky(walkers, None)}, count, centre
        )

    def follow(self, model: Model, determined: float) -> bool:
        """Scales the weights to this model's residuals, and returns whether that changed them."""
        has_changed = self.weights.follow({None: Sky(model, None)}, determined)
        self.power = self.scales.max() * self.planner.sums[1]
        if rows := has_changed and self._given_rows:
            scales = self.scales[0 if self._dataset is None else self._dataset]
            self.rows = rows._replace(weights=scales * rows.weights)
        return has_changed

    @property
    def freedom(self) -> Freedom:
        return Freedom.of(self.planner.plan) if self.planner.gains else Freedom(False, False)

    def gains(self, model: Model) -> GainSolutions | None:
        return self._joint.gains({None: Sky(model, None)})[None]

    def spots(self, model: Model) -> Spots | None:
        return self.weights.spots(None, Sky(model, None))

    def residuals(self, plan: Plan, model: Any) -> Samples:
        assert self.rows
        predicted = plan.sample(model).ravel()
        if not (solutions := self.gains(model)):
            return self.rows._replace(vis=self.rows.vis - predicted[self._live])
        factors = factors_in(plan, solutions)[self._live]
        return self.rows._replace(
            vis=self.rows.vis / factors - predicted[self._live], weights=self.rows.weights * abs(factors) ** 2
        )

    def plan_for(self, centre: tuple[float, float], radius: float, modes: int) -> Plan:
        """A plan for a disc there. A fixed flux stands for the profile's, so that the tolerance stays as it is."""
        flux = np.sqrt(_POWER_OF_FLUX * self.planner.sums[1] / (self.planner.sums[0] or np.inf))
        disc = Disk(flux, _MARGIN * radius, dra=centre[0], ddec=centre[1])
        if not (self._is_prepared and self.planner.holds(Sky(disc, None))):
            self.planner.prepare(Sky(disc, None), ahead=_USUAL_STEPS * modes)
            self._is_prepared = True
        return self.planner.plan
