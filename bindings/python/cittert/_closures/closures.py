"""`Closures`: what is left of an observation when its stations' gains are unknown."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base import convert, pickling
from .._data import stored_form
from .._data.block import Floats
from .._data.columns import Columns
from .._data.instrument import plan_of, resolve_options
from .._data.intervals import checked_length
from .._engine.contents import options_of, rows_of
from .._engine.gains import Gains, with_legend
from .._engine.models import Model
from .._engine.options import COLUMNS
from .._engine.plan import Plan, new_plan
from .quantities import Quantities
from .snapshots import in_snapshots, snapshots_of

Complexes = NDArray[np.complex128]

_KINDS = {None: "closure quantities", "phases": "closure phases", "amplitudes": "closure amplitudes"}
_FREE = {None: Gains(np.inf, np.inf), "phases": Gains(np.inf, 0.0), "amplitudes": Gains(0.0, np.inf)}
_AVERAGE = "average them first, with time= or with data.average(channels=...)"


class Closures:
    """An independent set of closure phases and log closure amplitudes, made by `Visibilities.closures`.

    Neither depends on the stations' gains, nor on a model's total flux and position. `cittert.fit` takes them as its
    data. They pickle.

    Attributes:
        phases, log_amplitudes: Each has `values`, `errors`, `covariance`, `antennas`, `time` and `frequency`.
        plan: That of the averaged visibilities, with free gains for each time and channel. It is their likelihood.
    """

    __module__ = "cittert"

    phases: Quantities
    log_amplitudes: Quantities
    plan: Plan

    def __init__(self) -> None:
        raise TypeError("Closures are made from Visibilities, by data.closures()")

    def __len__(self) -> int:
        return len(self.phases) + len(self.log_amplitudes)

    def __repr__(self) -> str:
        counts = f"{len(self.phases)} phases and {len(self.log_amplitudes)} log amplitudes"
        return f"<Closures: {counts}, from {self._rows.size} visibilities>"

    def chi2(self, model: Model) -> Any:
        """That of the visibilities under the best gains: a float, or for a batch an array with one for each walker.

        On strong data it is ``rᵀ C⁻¹ r`` of the `residuals` r. Unlike that, it stays right on weak ones.
        """
        return self.plan.chi2(model)

    def log_likelihood(self, model: Model) -> Any:
        """That of the visibilities, marginalised over the gains, and shaped as `chi2` is."""
        return self.plan.log_likelihood(model)

    def residuals(self, model: Model) -> tuple[Floats, Floats]:
        """The `phases` less the model's, wrapped to ±π, and the `log_amplitudes` less the model's.

        A batch adds a leading axis to each.
        """
        samples = self.plan.sample(model)
        ratios = _log_ratios(self._rows.vis[self._strong], np.atleast_2d(samples)[:, self._strong])
        phases, amplitudes = self.phases._of(ratios).T, self.log_amplitudes._of(ratios).T
        return (phases, amplitudes) if samples.ndim > 1 else (phases[0], amplitudes[0])

    def __getstate__(self) -> dict[str, Any]:
        settings = {"systematic": self._systematic, "only": self._only, "min_snr": self._min_snr}
        return pickling.versioned({"rows": stored_form.pickled(self._rows), "plan": self.plan, **settings})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = pickling.unversioned(state)
        self._hold(stored_form.unpickled(state["rows"]), state["systematic"], state["only"], state.get("min_snr", 0.0))
        self.plan = plan = state["plan"]
        if plan.gains is None:
            # Release 0.2.0 stored a plan that only sampled.
            rows, legend = with_legend(rows_of(plan)._replace(**self._columns()), _FREE[self._only])
            self.plan = new_plan(
                rows, replace(options_of(plan), gains=_FREE[self._only], legend=legend, only=self._only)
            )

    def _hold(self, rows: Columns, systematic: float, only: str | None, min_snr: float) -> None:
        self._rows, self._systematic, self._only, self._min_snr = rows, systematic, only, min_snr
        snr = abs(rows.vis) * np.sqrt(rows.weights)
        self._strong = np.flatnonzero((snr >= min_snr) & (snr > 0))
        listed, variances = rows.take(self._strong), np.asarray(snr[self._strong] ** -2 + systematic**2, float)
        self.phases = Quantities(listed, variances, of_amplitudes=False, wanted=only != "amplitudes")
        self.log_amplitudes = Quantities(listed, variances, of_amplitudes=True, wanted=only != "phases")

    @property
    def _weights(self) -> Floats:
        """With the systematic error."""
        return np.asarray(1 / (1 / self._rows.weights + (self._systematic * abs(self._rows.vis)) ** 2))

    def _columns(self) -> dict[str, Any]:
        ends = {name: self._rows.labels[name].column().astype(np.uint32) for name in ("antenna1", "antenna2")}
        return ends | {"weights": self._weights, "interval": snapshots_of(self._rows).astype(np.uint32)}


def _log_ratios(above: Complexes, below: Complexes) -> Complexes:
    """ln(above / below), from (models, baselines) to (baselines, models)."""
    if not (above.all() and below.all()):
        raise ValueError("the model's visibility is 0 on a baseline, where it has no phase and no log amplitude")
    above, below = np.asarray(above, np.complex128), np.asarray(below, np.complex128)
    # A quotient might overflow, and NumPy's complex logarithm is slow.
    return np.asarray((np.log(abs(above)) - np.log(abs(below)) + 1j * (np.angle(above) - np.angle(below))).T)


def closures_of(
    data: Columns, time: Any, min_snr: Any, systematic: Any, only: str | None, options: dict[str, Any]
) -> Closures:
    least, fraction = convert.number("min_snr", min_snr), convert.number("systematic", systematic)
    if not 0 <= least < np.inf:
        raise ValueError(f"min_snr is {least:g}, but must be a finite number from 0 up")
    if not 0 <= fraction < 1:
        raise ValueError(f"systematic is {fraction:g}, but must be a fraction from 0 to below 1, such as 0.01 for 1%")
    if only not in list(_KINDS):
        raise ValueError(f'only is {only!r}, but must be "phases", "amplitudes" or None')
    for name in COLUMNS:
        if np.ndim(options.get(name, 0)):
            raise ValueError(
                f"{name}= cannot be an array, since closures have rows of their own; use the data's column"
            )

    rows = in_snapshots(data, checked_length(time))
    # An exact zero is a dropout.
    rows = rows.take(np.flatnonzero(rows.vis))
    closures = object.__new__(Closures)
    closures._hold(rows, fraction, only, least)
    if not len(closures):
        needs = "a phase takes a loop of 3 antennas at one time and channel, and an amplitude a loop of 4"
        weak = rows.size - len(closures._strong)
        cause = f", and {weak} of the {rows.size} visibilities are below min_snr={least:g}; {_AVERAGE}" if weak else ""
        raise ValueError(f"there are no {_KINDS[only]}: {needs}{cause}")
    resolved = resolve_options(rows, options | {"interval": snapshots_of(rows)}, _FREE[only])
    closures.plan = plan_of(rows.with_weights(closures._weights), replace(resolved, only=only))
    return closures
