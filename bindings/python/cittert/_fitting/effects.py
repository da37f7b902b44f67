"""Which of the telescope's effects a fit can do without."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .._data.columns import Columns
from .._data.instrument import ObservationOptions, plan_of
from .._engine.channels import lines_in
from .._engine.plan import Plan
from .function import Sky
from .summarised import Summarised

SCALING = "the beam's scaling"

# No parameter moves by more σ than the change in the prediction is long, in units of the noise.
_MOST_SHIFT = 0.05
# An effect is dropped with room for the model to change, so that it is seldom taken up again.
_ROOM = 2.0
# Fewer rows cost too little to be worth the test, and about so many stand for the rest in it.
_FEWEST_ROWS, _SAMPLED_ROWS = 20_000, 4_000
# Data with no noise count as having this share of their power in it.
_LEAST_NOISE = 1e-10


def allowed_shift(some: Columns, predicted: Any, power: float) -> float:
    """On the weights as they were given, which may be far too low. The scatter of `some` rows shows that.

    Args:
        power: Σ w |V_obs|² of all the rows.
    """
    variance = np.min(abs(some.vis - predicted) ** 2 @ some.weights) / (2 * some.size)
    return float(min(_MOST_SHIFT, np.sqrt(max(_MOST_SHIFT**2 * variance, _LEAST_NOISE * power))))


def exact_plan(some: Columns, options: ObservationOptions) -> Plan:
    """One that samples a few rows, far more finely than any effect that matters."""
    sharp = replace(options, spectral_response=None, with_correlations=False, field_radius=None, gains=None)
    options = replace(sharp, field_centre=(0.0, 0.0), device=("cpu",), precision="double", tolerance=1e-9)
    return plan_of(some, options, with_vis=False)


class Effects:
    """Measures, on some of the rows, what each effect that was left to the data does to a model."""

    def __init__(self, observation: Summarised, options: ObservationOptions, keywords: dict[str, Any]) -> None:
        data, self._totals = observation._data, observation.totals
        self._data, self._options, band = data, options, self._totals.band
        # In the order in which they are dropped. The first two make compressing cost more.
        changes: dict[str, dict[str, Any]] = {
            "smearing": {"with_smearing": False} if options.with_smearing else {},
            "w": {"with_w": False, "w_centre": (0.0, 0.0)} if options.with_w else {},
            "beam": {"beam": None, "beam_of_pointing": None} if options.beams else {},
            "exact_beam": {"exact_beam": False} if options.beams else {},
        }
        if options.beams and "beam" not in keywords and band and band.lowest < band.highest:
            # Compression then needs no layers for the beam's change across the band.
            changes[SCALING] = {"columns": {"frequency": band.mean}}
        is_worthwhile = data.size >= _FEWEST_ROWS and not options.columns
        self._changes = {name: own for name, own in changes.items() if own and name not in keywords and is_worthwhile}
        # A few rows do not show how far apart the channels are.
        self._knows_channels = "channel_width" in data.labels or any(window.width for window in data.windows)
        self._plans: dict[tuple[str, ...], Plan] = {}

    def without(self, dropped: tuple[str, ...]) -> ObservationOptions:
        return replace(
            self._options, **{field: value for name in dropped for field, value in self._changes[name].items()}
        )

    def harmless(self, sky: Sky, so_far: tuple[str, ...] | None) -> tuple[str, ...]:
        """The effects to drop for this model or batch: those dropped `so_far`, while they stay harmless."""
        if not self._changes or so_far == () or (lines_in(sky.model) and not self._knows_channels):
            return ()
        if lines_in(sky.model):
            # Each walker of a line costs a whole cube, so the first stands for all.
            sky = sky.of_walkers(slice(1))
        whole = self._plan(()).sample(*sky)
        allowed = allowed_shift(self._some, whole, self._totals.power)
        names = [name for name in self._changes if so_far is None or name in so_far]
        # With one frequency no spectrum could be fitted.
        if lines_in(sky.model) or any(part.spectral_index is not None for part in sky.model.components):
            names = [name for name in names if name != SCALING]
        if so_far and tuple(names) == so_far and self._shift(so_far, sky, whole) <= allowed:
            return so_far
        dropped: tuple[str, ...] = ()
        for name in names:
            is_needless = name == SCALING and "beam" in dropped
            if not is_needless and self._shift((*dropped, name), sky, whole) <= allowed / _ROOM:
                dropped += (name,)
        return dropped

    @cached_property
    def _some(self) -> Columns:
        """Live rows. One is of the last dataset, so that a calibration suits them."""
        data = self._data
        rows = np.random.default_rng(0).integers(data.size, size=_SAMPLED_ROWS)
        if "dataset" in data.labels and len(data.labels["dataset"].values) > 1:
            codes = data.labels["dataset"].codes
            rows[0] = np.argmax((codes == codes.max()) & (data.weights > 0))
        return data.take(np.sort(rows)).live()

    def _plan(self, dropped: tuple[str, ...]) -> Plan:
        if dropped not in self._plans:
            self._plans[dropped] = exact_plan(self._some, self.without(dropped))
        return self._plans[dropped]

    def _shift(self, dropped: tuple[str, ...], sky: Sky, whole: Any) -> float:
        squares = np.abs(self._plan(dropped).sample(*sky) - whole) ** 2 @ self._some.weights
        return float(np.sqrt(np.max(squares) * self._data.size / _SAMPLED_ROWS))
