"""What `cittert info` says of an observation."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from .._base.in_words import ANGLES, FLUXES, FREQUENCIES, in_words
from .._data.columns import SPEED_OF_LIGHT, Columns
from .._data.geometry import offset_of
from .._data.primary_beams import S_BAND, beam_of
from .._data.shared_noise import variance_shares
from .._data.statistics import scale_of_weights
from .._data.windows import Window, smoothing_in_words
from .._imaging.primary import PrimaryBeams, point_source_noise
from .._imaging.synthesised import fitted_beam, is_one_dimensional
from .._observation.visibilities import Visibilities
from .effects import about_effects

# Each is a heading and what is said under it. A heading is printed once for a run of them.
Facts = Iterator[tuple[str, str]]

_BASELINES = {"lambda": 1.0, "klambda": 1e3, "Mlambda": 1e6, "Glambda": 1e9}
_LENGTHS = {"mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3}
_SPEEDS = {"m/s": 1.0, "km/s": 1e3}
_DURATIONS = {"s": 1.0, "min": 60.0, "h": 3600.0, "days": 86400.0}
_HEADING_WIDTH, _LINE_WIDTH = 15, 100
_MOST_LISTED = 8
_MJD_0 = datetime(1858, 11, 17)
_PLAUSIBLE_TIMES = (3e9, 8e9)  # seconds from MJD 0, 1953 to 2112. Others count from a zero of their own.


def describe(data: Visibilities) -> str:
    """A summary for somebody who is about to fit these data. What they do not state is left out."""
    facts, live = list(_rows(data)), data._data.live()
    if live.size:
        for section in _target, _spectrum, _channels, _times, _array, _primary_beams, _effects, _noise:
            facts += section(live)
    lines, latest, indent = [], "", " " * _HEADING_WIDTH
    for heading, text in facts:
        first, latest = indent if heading == latest else heading.ljust(_HEADING_WIDTH), heading
        lines += textwrap.wrap(text, _LINE_WIDTH, initial_indent=first, subsequent_indent=indent)
    return "\n".join(lines)


def _rows(data: Visibilities) -> Facts:
    # Readers of Measurement Sets and UVFITS drop flagged rows, so finding none here does not show that there were none.
    flagged = int(np.count_nonzero(data.weights == 0))
    share = f", of which {flagged:,} ({100 * flagged / len(data):.3g}%) flagged" if flagged else ""
    yield "Rows", f"{len(data):,}{share}"


def _target(data: Columns) -> Facts:
    pointings, geometry = data.pointings_with_rows(), data.geometry
    if telescopes := sorted({one.telescope for one in pointings} - {""}):
        yield "Telescope", ", ".join(telescopes)
    if names := list(dict.fromkeys(one.name for one in pointings if one.name)):
        yield "Field" if len(names) == 1 else "Fields", ", ".join(_some(names))
    if geometry.centre is not None and geometry.phase_centre is not None:
        ra, dec = np.degrees(geometry.phase_centre)
        place = f"{_sexagesimal(ra / 15 % 24, 4, 24)} {'-' if dec < 0 else '+'}{_sexagesimal(abs(dec), 3, 360)}"
        yield "Phase centre", f"{place} {geometry.centre.frame}"
    elif geometry.centre is not None and geometry.centre.motion:
        yield "Phase centre", f"moves ({geometry.centre.motion})"
    if geometry.mosaic and pointings:
        places = np.unique([offset_of(one) for one in pointings])
        span = in_words(ANGLES, np.ptp(places.real), np.ptp(places.imag), between=" x ")
        yield "Pointings", f"{len(places)} of a mosaic, spread over {span}"
    if len(datasets := _parts(data, "dataset")) > 1:
        sizes = _some(f"{len(rows):,}" for rows in datasets.values())
        yield "Datasets", f"{len(datasets)}, with {', '.join(sizes)} rows"


def _spectrum(data: Columns) -> Facts:
    if data.frequency is None:
        return
    wavelength = SPEED_OF_LIGHT / np.average(data.frequency, weights=data.weights)
    yield "Frequency", f"{_range(FREQUENCIES, data.frequency, 6)} ({in_words(_LENGTHS, wavelength)})"
    windows = []
    for number, rows in _parts(data, "spw").items():
        channels = data.labels["channel"].codes if "channel" in data.labels else data.frequency
        count = _counted(len(np.unique(channels[rows])), "channel")
        windows.append(f"{number}: {count}, {_range(FREQUENCIES, data.frequency[rows], 6)}")
    yield from (("Windows", text) for text in _some(windows))


def _channels(data: Columns) -> Facts:
    windows, labels = data.window_labels()
    said = []
    for place in labels.present():
        own = data if len(labels.values) == 1 else data.take(np.flatnonzero(labels.column() == place))
        if text := _about_window(windows[place], own):
            # A dataset or a window is named only if it leaves others out.
            numbers = {name: list(_parts(own, name)) for name in ("dataset", "spw")}
            where = [
                f"{noun} {', '.join(_some(map(str, numbers[name])))}"
                for name, noun in (("dataset", "dataset"), ("spw", "window"))
                if numbers[name] and len(numbers[name]) < len(data.labels[name].present())
            ]
            said.append((list(numbers.values()), f"in {' and '.join(where)}: {text}" if where else text))
    yield from (("Channels", text) for text in _some(text for _, text in sorted(said)))


def _about_window(window: Window, data: Columns) -> str:
    facts = []
    if window.width is not None and data.frequency is not None:
        speed = in_words(_SPEEDS, SPEED_OF_LIGHT * window.width / np.median(data.frequency))
        facts.append(f"{in_words(FREQUENCIES, window.width, digits=4)} ({speed}) wide")
    if window.frame is not None:
        facts.append(f"in the frame {window.frame}")
    if window.binning is not None or window.effective_width is not None:
        facts.append(smoothing_in_words(window))
    return ", ".join(facts)


def _times(data: Columns) -> Facts:
    if "time" not in data.labels:
        return
    times = data.labels["time"].present()
    text = _counted(len(times), "time stamp")
    if len(times) > 1:
        text += f" over {in_words(_DURATIONS, times[-1] - times[0])}"
    if _PLAUSIBLE_TIMES[0] < times[0] < _PLAUSIBLE_TIMES[1]:
        text += f", from {_MJD_0 + timedelta(seconds=round(times[0])):%Y-%m-%d %H:%M:%S}"
    yield "Time", text


def _array(data: Columns) -> Facts:
    if {"antenna1", "antenna2"} <= data.labels.keys():
        first, second = data.labels["antenna1"].column(), data.labels["antenna2"].column()
        # Each dataset may number its antennas afresh.
        parts = _parts(data, "dataset").values() or [slice(None)]
        counts = sorted({len(np.union1d(first[rows], second[rows])) for rows in parts})
        text = f"{counts[0]}" if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
        dishes = sorted({size for one in data.pointings_with_rows() for size in one.dishes} - {0.0}, reverse=True)
        text += " in each dataset" if len(parts) > 1 else ""
        yield "Antennas", text + (f", of {', '.join(_some(f'{size:.3g}' for size in dishes))} m" if dishes else "")
    lengths = np.hypot(data.u, data.v)
    in_metres = "" if data.frequency is None else f" ({_range(_LENGTHS, lengths * SPEED_OF_LIGHT / data.frequency)})"
    yield "Baselines", _range(_BASELINES, lengths) + in_metres
    if not lengths.any():
        return
    if is_one_dimensional(data.u, data.v, data.weights):
        yield "Resolution", f"{in_words(ANGLES, 1 / lengths.max())} fringes, in one direction only"
    else:
        yield "Resolution", f"{fitted_beam(data.u, data.v, data.weights)}, with natural weights"
    largest = min(1 / np.percentile(lengths[lengths > 0], 5), np.pi)
    yield "Largest scale", f"about {in_words(ANGLES, largest, digits=2)}, from the shortest 5% of baselines"


def _primary_beams(data: Columns) -> Facts:
    if data.frequency is None:
        return
    frequency = np.average(data.frequency, weights=data.weights)
    widths = {}
    for one in sorted(data.pointings_with_rows(), key=lambda one: -one.dishes[1]):
        small, large = one.dishes
        if small != large or not large or large in widths:
            continue
        beam, weight = beam_of(one, bool(frequency > S_BAND)), np.ones(1)
        assert beam is not None
        width = PrimaryBeams([beam], None, frequency, weight).widths(weight, 0.5)[0j]
        widths[large] = f"about {in_words(ANGLES, width, digits=2)}" if beam.trusted_above else in_words(ANGLES, width)
    for text in _some(f"{width} FWHM for {size:.3g} m dishes" for size, width in widths.items()):
        yield "Primary beam", text


def _effects(data: Columns) -> Facts:
    yield from (("Modelled", text) for text in about_effects(data))


def _noise(data: Columns) -> Facts:
    place, where = None, ""
    if data.geometry.mosaic and "pointing" in data.labels:
        places = np.unique([offset_of(one) for one in data.geometry.pointings], return_inverse=True)[1]
        place, where = places[data.labels["pointing"].column()], " in the deepest pointing alone"
    noise = point_source_noise(data.weights, variance_shares(data, data.weights), place)
    smoothing = " and the smoothing" if data.shares_noise() else ""
    yield "Noise", f"{in_words(FLUXES, noise)} for a point source{where}, by the weights{smoothing}"

    datasets = _parts(data, "dataset")
    parts = {f"dataset {number}: ": data.take(rows) for number, rows in datasets.items()} if len(datasets) > 1 else {}
    verdicts, is_doubtful = [], False
    for name, part in (parts or {"": data}).items():
        try:
            scale = scale_of_weights(part, are_residuals=False)
        except ValueError:  # too few neighbours, or no scatter
            continue
        scatter = f"neighbours in (u, v) scatter by {scale**-0.5:.3g} sigma"
        # About a quarter of the rows give a pair, whose two parts measure σ to 1 / √rows.
        if abs(np.log(scale) / 2) <= max(0.1, 3 / np.sqrt(part.size)):
            verdicts.append(f"{name}look right: {scatter}")
        else:
            verdict = f"{'may be too high' if scale < 1 else 'look too low'} by a factor of {max(scale, 1 / scale):.2f}"
            verdicts.append(f"{name}{verdict}: {scatter}")
            is_doubtful |= scale < 1
    yield from (("Weights", verdict) for verdict in _some(verdicts))
    if is_doubtful:
        yield "Weights", "Bright sky and gain errors also add to that scatter; a fit's reduced chi2 tells more."


def _parts(data: Columns, name: str) -> dict[int, Any]:
    """The rows that have each value of a column."""
    if name not in data.labels:
        return {}
    column = data.labels[name].column()
    return {int(value): np.flatnonzero(column == value) for value in data.labels[name].present()}


def _some(items: Iterable[str]) -> list[str]:
    listed = list(items)
    if len(listed) <= _MOST_LISTED:
        return listed
    return [*listed[: _MOST_LISTED - 1], f"and {len(listed) - _MOST_LISTED + 1} more"]


def _range(units: dict[str, float], values: Any, digits: int = 3) -> str:
    low, high = (in_words(units, end, digits=digits) for end in (values.min(), values.max()))
    return low if low == high else f"{low.removesuffix(' ' + high.split()[1])} to {high}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _sexagesimal(value: float, decimals: int, full_turn: int) -> str:
    # Rounding comes first, so that no field reads 60.
    minutes, ticks = divmod(round(value * 3600 * 10**decimals), 60 * 10**decimals)
    return f"{minutes // 60 % full_turn:02}:{minutes % 60:02}:{ticks / 10**decimals:0{decimals + 3}.{decimals}f}"
