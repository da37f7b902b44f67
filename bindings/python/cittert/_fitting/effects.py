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

# No parameter moves by more σ than the change in the prediction is long, in units of the noise.
_MOST_SHIFT = 0.05
# An effect is dropped with room for the model to change, so that it is seldom taken up again.
_ROOM = 2.0
# Fewer rows cost too little to be worth the test, and about so many stand for the rest in it.
_FEWEST_ROWS, _SAMPLED_ROWS = 20_000, 4_000


class Effects:
    """Measures, on some of the rows, what each effect that was left to the data does to a model."""

    def __init__(self, data: Columns, options: ObservationOptions, keywords: dict[str, Any]) -> None:
        self._data, self._options = data, options
        # In the order in which they are dropped. The first two make compressing cost more.
        changes: dict[str, dict[str, Any]] = {
            "smearing": {"with_smearing": False} if options.with_smearing else {},
            "w": {"with_w": False, "w_centre": (0.0, 0.0)} if options.with_w else {},
            "beam": {"beam": None, "beam_of_pointing": None} if options.beams else {},
            "exact_beam": {"exact_beam": False} if options.beams else {},
        }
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
        if so_far and self._shift(so_far, sky, whole) <= _MOST_SHIFT:
            return so_far
        dropped: tuple[str, ...] = ()
        for name in self._changes if so_far is None else so_far:
            if self._shift((*dropped, name), sky, whole) <= _MOST_SHIFT / _ROOM:
                dropped += (name,)
        return dropped

    @cached_property
    def _some(self) -> Columns:
        """Their weights add up to those of all the rows."""
        some = self._data.take(np.sort(np.random.default_rng(0).integers(self._data.size, size=_SAMPLED_ROWS)))
        return some.with_weights(some.weights * (self._data.size / _SAMPLED_ROWS)).live()

    def _plan(self, dropped: tuple[str, ...]) -> Plan:
        if dropped not in self._plans:
            sharp = replace(self.without(dropped), spectral_response=None, with_correlations=False, field_radius=None)
            options = replace(sharp, field_centre=(0.0, 0.0), device=("cpu",), precision="double", tolerance=1e-9)
            self._plans[dropped] = plan_of(self._some, options, with_vis=False)
        return self._plans[dropped]

    def _shift(self, dropped: tuple[str, ...], sky: Sky, whole: Any) -> float:
        return float(np.sqrt(np.max(np.abs(self._plan(dropped).sample(*sky) - whole) ** 2 @ self._some.weights)))
