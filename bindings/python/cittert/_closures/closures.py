"""`Closures`: what is left of an observation when its stations' gains are unknown."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base import convert, pickling
from .._base.notices import warn
from .._data import stored_form
from .._data.columns import Columns
from .._data.extra_columns import number_in
from .._data.instrument import plan_of, resolve_options
from .._data.windows import error_factor
from .._engine.models import Model
from .._engine.options import COLUMNS
from .._engine.plan import Plan
from .noise import Floats
from .quantities import Quantities
from .snapshots import in_snapshots

Complexes = NDArray[np.complex128]

_KINDS = {None: "closure quantities", "phases": "closure phases", "amplitudes": "closure amplitudes"}
# A batch is sampled at once, and then goes through NumPy in parts of about this many visibilities.
_PART = 1 << 18
_SAFE_SNR, _MOST_MARGINAL = 5, 0.2
_NOTABLE_ERROR_FACTOR = 1.05
_AVERAGE = "average them first, with time= or with data.average(channels=...)"


class Closures:
    """An independent set of closure phases and log closure amplitudes, made by `Visibilities.closures`.

    Neither depends on the stations' gains, nor on a model's total flux and position. `cittert.fit` takes them as its
    data, and counts its degrees of freedom from their `len`. They pickle.

    Attributes:
        phases, log_amplitudes: Each has `values`, `errors`, `covariance`, `antennas`, `time` and `frequency`.
        plan: The plan that samples models, on the baselines that were kept.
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
        """``rᵀ C⁻¹ r`` of the `residuals` r: a float, or for a batch an array with one for each walker.

        It is inf for a model that vanishes on a baseline, since that has no phase and no logarithm.
        """
        samples = self.plan.sample(model)
        batch = np.atleast_2d(samples)
        chi2 = np.full(len(batch), np.inf)
        valid = np.flatnonzero(batch.all(axis=1))
        walkers_in_part = max(1, _PART // batch.shape[1])
        for first in range(0, len(valid), walkers_in_part):
            part = valid[first : first + walkers_in_part]
            chi2[part] = np.sum(self._whitened(log_ratios(self._rows.vis, batch[part])) ** 2, axis=0)
        return chi2 if samples.ndim > 1 else float(chi2[0])

    def log_likelihood(self, model: Model) -> Any:
        """``−χ² / 2 − ln det(2π C) / 2``, shaped as `chi2` is."""
        log_determinant = sum(kind._noise.log_determinant for kind in self._kinds)
        return -(self.chi2(model) + log_determinant + len(self) * float(np.log(2 * np.pi))) / 2

    def residuals(self, model: Model) -> tuple[Floats, Floats]:
        """The `phases` less the model's, wrapped to ±π, and the `log_amplitudes` less the model's.

        A batch adds a leading axis to each.
        """
        samples = self.plan.sample(model)
        ratios = log_ratios(self._rows.vis, np.atleast_2d(samples))
        phases, amplitudes = self.phases._of(ratios).T, self.log_amplitudes._of(ratios).T
        return (phases, amplitudes) if samples.ndim > 1 else (phases[0], amplitudes[0])

    def __getstate__(self) -> dict[str, Any]:
        rows = stored_form.pickled(self._rows)
        return pickling.versioned({"rows": rows, "systematic": self._systematic, "only": self._only, "plan": self.plan})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = pickling.unversioned(state)
        self._hold(stored_form.unpickled(state["rows"]), state["systematic"], state["only"])
        self.plan = state["plan"]

    def _hold(self, rows: Columns, systematic: float, only: str | None) -> None:
        self._rows, self._systematic, self._only = rows, systematic, only
        self._variances: Floats = _signal_to_noise(rows) ** -2 + systematic**2
        self.phases = Quantities(rows, self._variances, of_amplitudes=False, wanted=only != "amplitudes")
        self.log_amplitudes = Quantities(rows, self._variances, of_amplitudes=True, wanted=only != "phases")

    @property
    def _kinds(self) -> list[Quantities]:
        return [kind for kind in (self.phases, self.log_amplitudes) if len(kind)]

    def _whitened(self, ratios: Complexes) -> Floats:
        """For each column of `log_ratios`, a column whose squares sum to χ². Phases are wrapped before they mix."""
        return np.vstack([kind._noise.whitened(kind._of(ratios)) for kind in self._kinds])


def log_ratios(above: Complexes, below: Complexes) -> Complexes:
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
    if options.get("spectral_response") is not None:
        raise ValueError(
            "closure quantities take channels as independent, so they have no spectral_response; "
            "bin smoothed channels first, with data.average(channels=...)"
        )
    for name in COLUMNS:
        if np.ndim(options.get(name, 0)):
            raise ValueError(f"{name}= cannot be an array, since closures keep only some rows; use the data's column")

    rows = in_snapshots(data, _interval(time))
    snr = _signal_to_noise(rows)
    strong = np.flatnonzero((snr >= least) & (snr > 0))
    closures = object.__new__(Closures)
    if len(strong):
        closures._hold(rows.take(strong), fraction, only)
    if not len(strong) or not len(closures):
        needs = "a phase takes a loop of 3 antennas at one time and channel, and an amplitude a loop of 4"
        weak = len(snr) - len(strong)
        cause = f", and {weak} of the {len(snr)} visibilities are below min_snr={least:g}; {_AVERAGE}" if weak else ""
        raise ValueError(f"there are no {_KINDS[only]}: {needs}{cause}")
    if (marginal := np.mean(snr[strong] < _SAFE_SNR)) > _MOST_MARGINAL:
        warn(
            f"{marginal:.0%} of the visibilities that are kept have |V| / σ below {_SAFE_SNR}. Noise has raised many "
            f"of those, which biases a fit; {_AVERAGE}, or set min_snr={_SAFE_SNR}"
        )
    factor = max(map(error_factor, closures._rows.live_windows()))
    channels = closures._rows.labels["channel"].present() if "channel" in closures._rows.labels else [0, 1]
    if factor >= _NOTABLE_ERROR_FACTOR and 1 in np.diff(channels) and "spectral_response" not in options:
        warn(
            "the channels are smoothed, but closure quantities take their noise as independent, so the errors "
            f"should be up to {factor:.2f} times as large; first use data.average(channels=16)"
        )
    closures.plan = plan_of(closures._rows, resolve_options(closures._rows, options | {"spectral_response": None}))
    return closures


def _interval(time: Any) -> float | str | None:
    if time is None or (isinstance(time, str) and time == "scan"):
        return time
    if isinstance(time, str) or not (seconds := number_in("s", "time", time)) > 0:
        raise ValueError(f'time is {time!r}, but must be a positive number of seconds, or "scan"')
    return seconds


def _signal_to_noise(rows: Columns) -> Floats:
    return np.asarray(abs(rows.vis) * np.sqrt(rows.weights))
