"""The antennas' best gains for one model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._base.motion import Floats
from .._base.pickling import Record
from .._base.plot_style import _DATA, _GUIDE, _TWO_COLUMNS, Axes, _axes, _finish
from .gains import Gains, Legend, widths_of

_Data = TypeVar("_Data", covariant=True)
_MOST_IN_LEGEND = 12


class _Correctable(Protocol[_Data]):
    def _corrected(self, solutions: GainSolutions) -> _Data: ...


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class GainSolutions(Record):
    """The best gain of each antenna in each interval, from `Plan.solve_gains` or a fit. Each array has one for each.

    Attributes:
        priors: The `Gains` that they were solved under.
        dataset, antenna, name: Whose gain it is. A name is empty if the data state none.
        interval: A number that the gains of one interval share.
        start, end: Of that interval, in the seconds of the data's `time`.
        phase: In radians. Free phases are relative to that of the lowest antenna which baselines connect them to.
        log_amplitude: The logarithm of the gain's amplitude.
        phase_error, amplitude_error: Their σ with the model held, which is 0 for a reference and for what is held.
    """

    __module__ = "cittert"

    priors: Gains
    dataset: NDArray[np.int64]
    antenna: NDArray[np.int64]
    name: NDArray[np.str_]
    interval: NDArray[np.int64]
    start: Floats
    end: Floats
    phase: Floats
    log_amplitude: Floats
    phase_error: Floats
    amplitude_error: Floats

    def __len__(self) -> int:
        return len(self.antenna)

    @property
    def gain(self) -> NDArray[np.complex128]:
        """The complex gains themselves."""
        return np.asarray(np.exp(self.log_amplitude + 1j * self.phase))

    def apply(self, data: _Correctable[_Data]) -> _Data:
        """`Visibilities` divided by the gains, with weights to match. They may be any on the same antennas and times,
        such as a line's or another Stokes parameter's.

        An antenna with no solution in an interval is left as it is, or flagged if its prior is free. A time outside
        every interval is an error. Fit the data as they were, with `gains=`: a fit to these would repeat the model.
        """
        if not hasattr(data, "_corrected"):
            raise TypeError(f"apply takes Visibilities, not {type(data).__name__}")
        return data._corrected(self)

    def plot(self, *, axes: Any = None) -> list[Axes]:
        """The phases and the amplitudes that were solved, against time, or for one interval against the antenna."""
        parts = self._solved_parts() or {"Phase (deg)": (self.phase, self.phase_error)}
        axes = list(np.ravel(_axes(axes, (_TWO_COLUMNS, 0.6 + 2.0 * len(parts)), len(parts), sharex=True)))
        if len(axes) != len(parts):
            raise ValueError(f"there are {len(axes)} axes, but {len(parts)} parts of the gains were solved")
        labels = np.where(self.name == "", self.antenna.astype(str), self.name)
        antennas = list(dict.fromkeys(labels[np.argsort(self.antenna, kind="stable")].tolist()))
        for ax, (quantity, (values, errors)) in zip(axes, parts.items(), strict=True):
            if np.ptp(self.interval) == 0:
                ax.errorbar(labels, values, errors, fmt="o", color=_DATA, markersize=3, linewidth=0.8)
                ax.tick_params(axis="x", labelrotation=90, labelsize=7)
            else:
                for antenna in antennas:
                    own = labels == antenna
                    ax.errorbar(self._abscissa[1][own], values[own], errors[own], fmt=".", linewidth=0.5, label=antenna)
            ax.axhline(0, color=_GUIDE, linewidth=0.6, zorder=0)
            ax.set_ylabel(quantity)
            _finish(ax)
        axes[-1].set_xlabel(self._abscissa[0] if np.ptp(self.interval) else "Antenna")
        if np.ptp(self.interval) and len(antennas) <= _MOST_IN_LEGEND:
            axes[0].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=7)
        return list(axes)

    def to_dict(self) -> dict[str, Any]:
        """The arrays as lists, for `json` or a table. None stands for a time that is not known."""
        return {
            name: [x if x == x and x not in (np.inf, -np.inf) else None for x in one.tolist()]
            for name, one in self._columns().items()
        }

    def __repr__(self) -> str:
        return f"<GainSolutions: {self._in_words()}>"

    def _in_words(self) -> str:
        antennas = len({*zip(self.antenna.tolist(), self.name.tolist(), strict=True)})
        intervals = len({*zip(self.dataset.tolist(), self.interval.tolist(), strict=True)})
        sizes = [
            f"{np.sqrt(np.mean(values**2)):.3g}{'° in phase' if quantity.startswith('Phase') else '% in amplitude'}"
            for quantity, (values, _) in self._solved_parts().items()
        ]
        counts = f"{antennas} antennas in {intervals} interval{'s' * (intervals != 1)}"
        return f"{counts}, with an rms of {' and '.join(sizes)}" if sizes else counts

    @property
    def _abscissa(self) -> tuple[str, NDArray[Any]]:
        if not np.isfinite([self.start, self.end]).all():
            return "Interval", self.interval
        return "Time (h)", ((self.start + self.end) / 2 - self.start.min()) / 3600

    def _solved_parts(self) -> dict[str, tuple[Floats, Floats]]:
        parts = {
            "Phase (deg)": (np.degrees(self.phase), np.degrees(self.phase_error)),
            "ln amplitude (%)": (100 * self.log_amplitude, 100 * self.amplitude_error),
        }
        return {quantity: part for quantity, part in parts.items() if part[1].any()}

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name != "priors"}

    def _is_free(self, numbers: NDArray[Any], names: NDArray[np.str_]) -> NDArray[np.bool_]:
        both = [widths_of(widths, numbers, names) for widths in (self.priors.phase, self.priors.amplitude)]
        return np.asarray(np.isinf(both).any(axis=0))


def solutions_of(solved: Mapping[str, Any], priors: Gains, legend: Legend) -> GainSolutions:
    """From what the core gives."""
    antenna, interval = solved["antenna"], solved["interval"]
    return GainSolutions(
        priors=priors,
        dataset=solved["dataset"].astype(np.int64),
        antenna=legend["antenna"][antenna],
        name=legend["name"][antenna],
        interval=interval.astype(np.int64),
        start=legend["start"][interval] if len(legend["start"]) else np.full(len(interval), np.nan),
        end=legend["end"][interval] if len(legend["end"]) else np.full(len(interval), np.nan),
        **{name: solved[name] for name in ("phase", "log_amplitude", "phase_error", "amplitude_error")},
    )
