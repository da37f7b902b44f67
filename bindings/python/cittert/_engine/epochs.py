"""When, where and towards what a plan's rows were observed, and their frequencies in another frame."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.motion import Floats, approach
from . import flat_rows
from .flat_rows import Rows
from .options import Options

_LIGHT = 299_792_458.0
# In channels. The core's work grows with the distinct shifts, so those within this of one value share it.
_MOST_ROUNDING = 0.0075
# In seconds from MJD 0: the years 1950 and 2200. Other times are counted from something else.
_EARLIEST, _LATEST = 2.87e9, 1.08e10


class Epochs(NamedTuple):
    """A table with an entry for each time, window and pointing. What is not known is not finite."""

    frame: NDArray[np.str_]  # "" if none is stated
    time: Floats  # these three are as for `approach`
    site: NDArray[np.complex128]
    direction: NDArray[np.complex128]
    width: Floats  # of a channel, in Hz
    series: NDArray[np.intp]  # numbers its execution and window
    is_live: NDArray[np.bool_]
    # The rows, as runs that share an entry.
    entries: NDArray[np.unsignedinteger[Any]]
    lengths: NDArray[np.unsignedinteger[Any]]

    def of_rows(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(values[self.entries], self.lengths.astype(np.intp))

    def obstacle(self, frame: str) -> str | None:
        """Why live rows cannot be shifted to a frame, if they cannot."""
        for remedy, is_lacking in self._lacks(frame).items():
            if (is_stuck := is_lacking & self.is_live).any():
                own = self.frame[is_stuck][0]
                return f"the data's frequencies are in the frame {own}, and to shift them to {frame} {remedy}"
        return None

    def shifts(self, frame: str) -> Floats:
        """For each entry, the logarithm of the factor that takes its frequencies to a frame."""
        if obstacle := self.obstacle(frame):
            raise ValueError(f"{obstacle}. With frame=None nothing is shifted")
        is_shifted, shifts = self._differs(frame) & ~np.any([*self._lacks(frame).values()], 0), np.zeros(len(self.time))
        for own in np.unique(self.frame[is_shifted]):
            some = is_shifted & (self.frame == own)
            speeds = [approach(one, self.direction[some], self.time[some], self.site[some]) for one in (own, frame)]
            shifts[some] = np.arctanh(speeds[1] / _LIGHT) - np.arctanh(speeds[0] / _LIGHT)
        return shifts

    def _differs(self, frame: str) -> NDArray[np.bool_]:
        return np.asarray((self.frame != "") & (self.frame != frame))

    def _lacks(self, frame: str) -> dict[str, NDArray[np.bool_]]:
        def involves(*frames: str) -> NDArray[np.bool_]:
            return self._differs(frame) & (np.isin(self.frame, frames) | (frame in frames))

        return {
            "would take the source's own velocity; give the model the data's frame": involves("REST"),
            "needs their direction; replace(phase_centre=(ra, dec)) gives it": (
                self._differs(frame) & ~np.isfinite(self.direction)
            ),
            "needs their times, in seconds from MJD 0; replace(time=...) gives them": (
                involves("TOPO", "GEO") & ~((self.time > _EARLIEST) & (self.time < _LATEST))
            ),
            'needs the site of the telescope; replace(site="ALMA") or replace(site=(x, y, z)) gives it': (
                involves("TOPO") & ~np.isfinite(self.site)
            ),
        }


def shifted(
    rows: Rows, options: Options, epochs: Epochs | None, frame: str, known: list[float] | None = None
) -> tuple[Rows, Options]:
    """With the frequencies in a frame, and the baselines as they were. `known` collects the pieces' shifts."""
    if epochs is None or rows.frequency is None or set(options.frames) <= {frame}:
        return rows, options
    shifts, rows = epochs.shifts(frame), flat_rows.unpacked(rows)
    frequency = np.asarray(rows.frequency)
    highest = np.zeros(len(shifts))
    starts = np.cumsum(epochs.lengths, dtype=np.intp) - epochs.lengths.astype(np.intp)
    np.fmax.at(highest, epochs.entries, np.fmax.reduceat(frequency, starts))
    if np.isfinite(epochs.width[epochs.is_live]).all():
        for series in np.unique(epochs.series[epochs.is_live]):
            some = (epochs.series == series) & epochs.is_live
            error = _MOST_ROUNDING * epochs.width[some].min() / highest[some].max()
            shifts[some] = _rounded(shifts[some], error, [] if known is None else known)
        rows, options = _with_widths(rows, options, epochs)
    elif np.ptp(shifts[epochs.is_live]):
        raise ValueError(
            f"to shift these data to the frame {frame} needs the width of their channels; replace(channel_width=...) "
            "gives it, in Hz"
        )
    frequency = frequency * epochs.of_rows(np.exp(shifts))
    live = frequency if rows.weights is None or rows.weights.all() else frequency[rows.weights > 0]
    band = float(live.min()), float(live.max())
    return rows._replace(frequency=frequency), replace(options, frames=(frame,), shifted_band=band)


def _rounded(shifts: Floats, error: float, known: list[float]) -> Floats:
    """To few values, none further off than `error`: those that are `known`, and others that are added to them."""
    rounded = np.full(len(shifts), np.nan)
    for value in known:
        rounded[abs(shifts - value) <= error] = value
    if (rest := shifts[is_new := np.isnan(rounded)]).size:
        # Equal steps, each stood for by its middle, leave an execution's mean shift as it is.
        count = np.ptp(rest) // (2 * error) + 1
        steps = np.minimum((rest - rest.min()) * count // (np.ptp(rest) or 1.0), count - 1)
        step = np.unique(steps, return_inverse=True)[1]
        low, high = np.full(step.max() + 1, np.inf), np.full(step.max() + 1, -np.inf)
        np.minimum.at(low, step, rest)
        np.maximum.at(high, step, rest)
        rounded[is_new] = (middles := (low + high) / 2)[step]
        known.extend(middles.tolist())
    return rounded


def _with_widths(rows: Rows, options: Options, epochs: Epochs) -> tuple[Rows, Options]:
    """Setups that all state a width, since shifted frequencies no longer show the core how far apart channels are."""
    channels = [own for _, _, own in options.setups] or [(0.0, None)]
    if all(width for width, _ in channels):
        return rows, options
    widths, of_entry = np.unique(np.nan_to_num(epochs.width), return_inverse=True)
    setup = 0 if rows.setup is None else np.minimum(rows.setup, len(channels) - 1).astype(np.intp)
    pairs, places = np.unique(setup * len(widths) + epochs.of_rows(of_entry), return_inverse=True)
    old, new = np.divmod(pairs, len(widths))
    return rows._replace(setup=places.astype(np.uint32) if len(pairs) > 1 else None), replace(
        options,
        smearing=options.smearing and tuple(options.smearing[one] for one in old),
        correlations=options.correlations and tuple(options.correlations[one] for one in old),
        channels=tuple(
            (channels[one][0] or float(width), channels[one][1]) for one, width in zip(old, widths[new], strict=True)
        ),
    )
