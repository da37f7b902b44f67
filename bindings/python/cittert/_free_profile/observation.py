"""The data of a profile's fit: their rows, and a plan that follows the disc."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._data.instrument import ObservationOptions, column_of
from .._engine.contents import factors_in, rows_of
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


class _Rows(NamedTuple):
    samples: Samples
    live: Any
    """Their places among the plan's."""
    dataset: Any
    w: Any


class Observation:
    """`Visibilities` and a plan's options, or a `Plan`. A field that the caller chose is kept.

    Attributes:
        weights: What follows their scales.
        longest: The longest live baseline.
        power: Σ w |V_obs|², or a little more, with scaled weights.
        band: The frequencies, if known.
    """

    def __init__(self, data: Visibilities | Plan, keywords: dict[str, Any], trust_weights: bool) -> None:
        self.planner = planner = Planner(data, keywords, may_replace=True)
        self._is_prepared = False
        if isinstance(data, Plan) and planner.keeps_rows and rows_of(data).vis is None:
            raise ValueError("the plan has no vis and weights to fit")
        self.longest = planner.longest
        if not (planner.rows and self.longest):
            raise ValueError("there is nothing to fit: no baseline has a positive weight")
        self.power = planner.sums[1]
        self._held: tuple[Any, _Rows] | None = None
        measurements = VisibilityMeasurements(planner)
        self.band, self._joint = measurements.band, Joint({None: measurements})
        self.weights = Weights(self._joint, trust_weights)

    @property
    def rows(self) -> Samples | None:
        """The plan's live ones, with scaled weights; or None for a plan that keeps no rows."""
        if not self.planner.keeps_rows:
            return None
        samples, dataset = self._given.samples, self._given.dataset
        # Asking for the scales any sooner would make a plan that is never used.
        if not self.weights.scatters or (self.scales == 1).all():
            return samples
        return samples._replace(weights=self.scales[0 if dataset is None else dataset] * samples.weights)

    @property
    def _given(self) -> _Rows:
        planner = self.planner
        if self._held is None or self._held[0] is not planner.thinned:
            columns: Any
            if isinstance(planner.data, Plan):
                columns = rows_of(planner.data)
                others = [columns.dataset, columns.w]
            else:
                assert isinstance(planner.options, ObservationOptions)
                columns = planner.table
                others = [column_of(columns, planner.options, name) for name in ("dataset", "w")]
            is_live = columns.weights != 0
            live = slice(None) if is_live.all() else is_live
            dataset, w = (x if x is None else np.broadcast_to(x, is_live.shape)[live] for x in others)
            samples = Samples(columns.u, columns.v, columns.vis, columns.weights).take(live)
            self._held = planner.thinned, _Rows(samples, live, dataset, w)
        return self._held[1]

    @property
    def independent(self) -> int:
        """How many the live rows count as. A smoothed channel is less than one."""
        return round(float(self.planner.independent_rows.sum()))

    @property
    def scales(self) -> Floats:
        """The factor on each dataset's weights."""
        return self._joint.scales[None]

    @property
    def farthest_pointing(self) -> float:
        return max((float(np.hypot(beam.dra, beam.ddec)) for beam in self.planner.options.beams), default=0.0)

    def centred_on(self, dra: float, ddec: float) -> Samples:
        """The rows with their phase centre moved to this place."""
        rows = self.rows
        assert rows
        plan = Plan(rows.u, rows.v, w=self._given.w, w_centre=self.planner.options.w_centre)
        return rows._replace(vis=rows.vis * plan.sample(Point(1.0, dra=dra, ddec=ddec)).conj())

    def equations(self, walkers: Model, count: int, model: Model) -> tuple[float, Floats, Floats]:
        """The model's χ², and the normal equations of the changes to the walkers, on the latest plan."""
        batch, centre = {None: Sky(walkers, None)}, {None: Sky(model, None)}
        return self._joint.marginal_chi2(centre), *self._joint.normal_equations(batch, count, centre)

    def follow(self, model: Model, determined: float) -> bool:
        """Scales the weights to this model's residuals, and returns whether that changed them."""
        has_changed = self.weights.follow({None: Sky(model, None)}, determined)
        self.power = self.scales.max() * self.planner.sums[1]
        return has_changed

    @property
    def freedom(self) -> Freedom:
        return Freedom.of(self.planner.plan) if self.planner.gains else Freedom(False, False)

    def gains(self, model: Model) -> GainSolutions | None:
        return self._joint.gains({None: Sky(model, None)})[None]

    def spots(self, model: Model) -> Spots | None:
        return self.weights.spots(None, Sky(model, None))

    def chi2(self, model: Model) -> float:
        """On the latest plan, and the weights as they were given."""
        return self._joint.given_chi2({None: Sky(model, None)})

    def residuals(self, plan: Plan, model: Any) -> Samples:
        rows, live = self.rows, self._given.live
        assert rows
        predicted = plan.sample(model).ravel()[live]
        if not (solutions := self.gains(model)):
            return rows._replace(vis=rows.vis - predicted)
        factors = factors_in(plan, solutions)[live]
        return rows._replace(vis=rows.vis / factors - predicted, weights=rows.weights * abs(factors) ** 2)

    def plan_for(self, centre: tuple[float, float], radius: float, modes: int) -> Plan:
        """A plan for a disc there. A fixed flux stands for the profile's, so that the tolerance stays as it is."""
        flux = np.sqrt(_POWER_OF_FLUX * self.planner.sums[1] / (self.planner.sums[0] or np.inf))
        disc = Disk(flux, _MARGIN * radius, dra=centre[0], ddec=centre[1])
        thinned = self.planner.thinned
        self.planner.thin_for(np.hypot(*centre) + radius)
        if not (self._is_prepared and thinned is self.planner.thinned and self.planner.holds(Sky(disc, None))):
            self.planner.prepare(Sky(disc, None), ahead=_USUAL_STEPS * modes)
            self._is_prepared = True
        return self.planner.plan
