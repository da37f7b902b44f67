"""Finding the brightest line with no guess: its place, its channels, its size, and any continuum under it."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._base.notices import silenced
from ..._core import ARCSEC
from ..._data.columns import SPEED_OF_LIGHT, Columns
from ..._data.doppler import frequency_in
from ..._data.windows import error_factor
from ..._engine.models import Gaussian, Model
from ..._fitting.fit import climb
from ..._fitting.parameters import Parameter
from ..._fitting.starts import tapered
from ..._imaging.grid import Grid
from ..._imaging.imager import imaged_rows, primary_beams
from ..._imaging.primary import FAINTEST
from ..._spectra.bins import Floats, binned, radio_velocity
from ..._spectra.cube import imagers_of
from ..._spectra.curves import Spectrum
from ..fitting import Job
from ..outcome import Outcome
from ..progress import report
from ..recipe import Recipe, Values, in_radians
from ..sight import Sight

# In σ. A search of so many places and velocities finds noise of over 5.
DETECTED_LINE, _DETECTED_CONTINUUM, _WING = 6.5, 5.0, 2.5
_MOST_PLANES, _MOST_PIXELS, _FEWEST_CHANNELS, _FEWEST_ROWS = 200, 160, 6, 0.01
_BLURS = (0.0, 1.0, 3.0, 9.0)  # in beams
# At least this share of the channels counts as free of the line.
_LEAST_FREE = 0.15
_GAUSSIAN = Recipe.parse("gaussian", {}, False)


class Spot(NamedTuple):
    """The most significant in a search, with angles in radians and frequencies in Hz."""

    significance: float
    place: complex
    blur: float
    frequency: float
    band: int


@dataclass(frozen=True)
class Line:
    """
    Attributes:
        sight: Has the band that holds the line, with its continuum.
        frequency: Of each of its rows, in `frame`.
        low, high: The frequencies between which the line shows.
        step: From one channel to the next, in Hz.
        shape: The Gaussian that fits those channels, with their mean flux.
        continuum: The fit of the other channels, if they show a source.
    """

    sight: Sight
    frame: str | None
    frequency: Floats
    low: float
    high: float
    step: float
    shape: Values
    significance: float
    continuum: Outcome | None = None

    @property
    def gaussian(self) -> Model:
        return Gaussian(**in_radians(self.shape | {"flux": 1.0}))

    def between(self, low: float, high: float) -> Sight:
        return _with_rows(self.sight, (low <= self.frequency) & (self.frequency <= high))

    def alone(self, low: float, high: float) -> Sight:
        """Those channels, less the continuum."""
        sight = self.between(low, high)
        return sight if self.continuum is None else sight.less(self.continuum.model)

    def beside(self) -> Sight:
        """The channels that are free of the line, or else those farthest from it."""
        distance = abs(self.frequency - (self.low + self.high) / 2)
        clear = min(0.75 * (self.high - self.low) + self.step, float(np.quantile(distance, 1 - _LEAST_FREE)))
        return _with_rows(self.sight, distance >= clear)

    def velocities(self, rest_frequency: float) -> tuple[float, float]:
        """In km/s."""
        return radio_velocity(self.high, rest_frequency) / 1e3, radio_velocity(self.low, rest_frequency) / 1e3


def searched_channels(sight: Sight, given: Namespace) -> Sight:
    """Those of `--velocities`, or else the band that holds the rest frequency, or else all."""
    if given.own_frame:
        sight = sight.of(sight.data.replace(frame=None))
    data, rest = sight.data._data, given.rest_frequency
    if not data.has_frequency:
        raise ValueError("a line needs each row's frequency, which this file lacks")
    bins = binned(data, "LSRK")
    if rest is not None and not bins.frequency[-1] / 1.5 < rest < 20 * bins.frequency[0]:
        span = f"{bins.frequency[-1] / 1e9:.6g} to {bins.frequency[0] / 1e9:.6g} GHz"
        raise ValueError(f"--rest-frequency is {rest / 1e9:.6g} GHz, but the channels are at {span}")
    if given.velocities is not None:
        velocity, (low, high) = radio_velocity(bins.row_frequency, rest) / 1e3, given.velocities
        if not (is_kept := (low <= velocity) & (velocity <= high)).any():
            span = f"{velocity.min():.6g} to {velocity.max():.6g}"
            raise ValueError(f"--velocities holds no channel; they run from {span}")
        return _with_rows(sight, is_kept)
    if rest is not None and (holds := abs(bins.frequency - rest) <= bins.width).any():
        return _with_rows(sight, bins.band[bins.of_row] == bins.band[holds.argmax()])
    return sight


def find_line(sight: Sight, given: Namespace) -> Line | None:
    report("looking for the line")
    bins = binned(sight.data._data, "LSRK")
    bands = [band for band, count in enumerate(np.bincount(bins.band)) if count >= _FEWEST_CHANNELS]
    if not bands:
        raise ValueError(f"a line needs at least {_FEWEST_CHANNELS} channels, and no window has so many")
    with silenced():
        spot = max(brightest_spot(_with_rows(sight, bins.band[bins.of_row] == band), band) for band in bands)
        if spot.significance < DETECTED_LINE:
            return None
        sight = _with_rows(sight, bins.band[bins.of_row] == spot.band)
        frequency, step = frequency_in(sight.data._data, bins.frame), float(bins.width[bins.band == spot.band][0])
        # Wider than the spot, which may be one side of a disc.
        sigma, place = 2 * max(spot.blur, sight.scales.beam / 2) / ARCSEC, spot.place / ARCSEC
        shape = {"flux": 0.0, "sigma": sigma, "inc": 30.0, "pa": 0.0, "dra": place.real, "ddec": place.imag}
        line = Line(sight, bins.frame, frequency, spot.frequency, spot.frequency, step, shape, spot.significance)
        line = _with_extent(line)
        rough = _with_extent(_with_shape(replace(line, continuum=_continuum(line, given))))
        # The first channels may have left some of the line in the continuum.
        if rough.low < line.low - step or rough.high > line.high + step:
            rough = replace(rough, continuum=_continuum(rough, given))
        return _with_shape(rough)


def _with_rows(sight: Sight, is_kept: NDArray[np.bool_]) -> Sight:
    return sight if is_kept.all() else sight.of(sight.data.select(is_kept))


def scatter_of(data: Columns) -> float:
    """The noise over what the weights imply. A source raises it only if it is far too bright to miss."""
    return float(np.sqrt(np.median(data.weights * np.abs(data.vis) ** 2) / np.log(4))) or 1.0


def brightest_spot(sight: Sight, band: int = 0, signed: bool = False) -> Spot:
    """In dirty cubes under several tapers, less each pixel's median, and summed over several numbers of planes."""
    live, options = imaged_rows(sight.data._data, sight.options | {"exact_beam": False})
    channels = binned(live, "LSRK")
    count = int(np.ceil(len(channels.frequency) / _MOST_PLANES))
    # What the noise that neighbouring planes share adds to the variance of a long sum of them.
    shared = (max(map(error_factor, live.live_windows())) ** 2 - 1) / count
    trusted, scatter = primary_beams(live, options).width_trusted(live.weights, 0j), scatter_of(live)
    best = Spot(0.0, 0j, 0.0, 0.0, band)
    for blur in sight.scales.beam * np.array(_BLURS):
        rows, pixel = tapered(live, blur), max(sight.scales.beam / 2, blur)
        # The few baselines that these pixels are too coarse for add little.
        if (rows := rows.take(np.flatnonzero(np.hypot(rows.u, rows.v) * pixel < 0.49))).size < _FEWEST_ROWS * live.size:
            break
        width = sight.width(pixel)
        if sight.within is None and not live.geometry.mosaic:
            width = min(width, _MOST_PIXELS * pixel)
        grid, bins = Grid.covering(min(width, trusted), pixel), binned(rows, "LSRK", count * channels.width[0])
        filled = {k: own for k, own in enumerate(bins.rows()) if own.size}
        planes, variances = np.zeros((2, len(filled), grid.side, grid.side), np.float32)
        for k, imager in enumerate(imagers_of(rows, options, [*filled.values()], None, grid)):
            planes[k], variances[k] = imager.image(imager.data.vis), imager.noise**2
        is_searched = (imager.response >= FAINTEST) & (abs(grid.offsets()) <= (sight.within or np.inf) + pixel)
        if not is_searched.any():
            continue
        planes, weights = planes[:, is_searched], 1 / variances[:, is_searched]
        planes -= np.median(planes, axis=0)
        sums, totals = (
            np.cumsum(np.pad(x, ((1, 0), (0, 0))), axis=0, dtype=float) for x in (planes * weights, weights)
        )
        for n in (2 ** np.arange(max(1, np.log2(len(planes)) - 0.5))).astype(int):
            variance = np.maximum(totals[n:] - totals[:-n], 1e-300) * (1 + shared * (1 - 1 / n))
            heights = (sums[n:] - sums[:-n]) / np.sqrt(variance) / scatter
            heights = abs(heights) if signed else heights
            first, at = np.unravel_index(heights.argmax(), heights.shape)
            if heights[first, at] > best.significance:
                middle = bins.frequency[[*filled]][first : first + n].mean()
                best = Spot(float(heights[first, at]), complex(grid.offsets()[is_searched][at]), blur, middle, band)
    return best


def _spectrum(line: Line, sight: Sight, width: float) -> Spectrum:
    """In channels of about so many Hz."""
    steps = {"rest_frequency": line.high, "width": SPEED_OF_LIGHT * width / line.high}
    return sight.data.spectrum(line.gaussian, frame=line.frame, **steps, **sight.options)


def _with_extent(line: Line) -> Line:
    """The run of channels that stands out most from the rest, and any wings that go on from it."""
    spectrum = _spectrum(line, line.sight, line.step)
    frequency, weights = spectrum.frequency, (spectrum.error * scatter_of(line.sight.data._data)) ** -2.0
    weights /= max(map(error_factor, line.sight.data._data.live_windows())) ** 2
    sums, totals = (np.cumsum(np.pad(x, (1, 0))) for x in (weights * spectrum.flux, weights))
    count, middle = len(frequency), int(abs(frequency - (line.low + line.high) / 2).argmin())

    def excess(
        first: NDArray[np.intp] | int, end: NDArray[np.intp] | int, base: tuple[int, int] | None = None
    ) -> Floats:
        """In σ, of a run's mean over that of the channels outside it, or outside `base`."""
        left, right = base or (first, end)
        inside, outside = totals[end] - totals[first], totals[-1] - totals[right] + totals[left]
        inside, outside = (np.maximum(x, 1e-9 * totals[-1]) for x in (inside, outside))
        difference = (sums[end] - sums[first]) / inside - (sums[-1] - sums[right] + sums[left]) / outside
        return np.asarray(difference / np.sqrt(1 / inside + 1 / outside))

    firsts, ends = np.arange(middle + 1)[:, None], np.arange(middle + 1, count + 1)
    heights = np.where(ends - firsts <= (1 - _LEAST_FREE) * count, excess(firsts, ends), -np.inf)
    first, end = (int(x) for x in np.add(np.unravel_index(heights.argmax(), heights.shape), (0, middle + 1)))
    wing = max(1, (end - first) // 6)
    while end - first + 2 * wing <= (1 - _LEAST_FREE) * count:
        wider = max(first - wing, 0), min(end + wing, count)
        is_lit = [a < b and excess(a, b, wider) > _WING for a, b in ((wider[0], first), (end, wider[1]))]
        if not any(is_lit):
            break
        first, end = wider[0] if is_lit[0] else first, wider[1] if is_lit[1] else end
    return replace(line, low=frequency[end - 1] - line.step / 2, high=frequency[first] + line.step / 2)


def _with_shape(line: Line) -> Line:
    report("measuring the line's size")
    sight, start, scales = line.alone(line.low, line.high), line.shape, line.sight.scales
    flux = float(_spectrum(line, sight, line.high - line.low).flux.max())
    drift = 3 * (start["sigma"] + scales.beam / ARCSEC)
    least = scales.beam / 10 / ARCSEC
    parameters = {
        "flux": Parameter(flux),
        "sigma": Parameter(start["sigma"], low=least, high=max(start["sigma"], scales.largest / ARCSEC)),
        "inc": Parameter(float(np.clip(start["inc"], 20, 75)), low=0, high=80),
        "pa": Parameter(start["pa"]),
        **{name: Parameter(start[name], low=start[name] - drift, high=start[name] + drift) for name in ("dra", "ddec")},
    }
    options = sight.options | {"exact_beam": False}
    found = climb(_GAUSSIAN.model, sight.data, parameters, vectorize=True, max_iterations=20, **options)
    return replace(line, shape=found.values)


def _continuum(line: Line, given: Namespace) -> Outcome | None:
    """What `--model auto` makes of the channels away from the line."""
    free, significances = line.beside(), []
    for sigma in line.shape["sigma"] * np.array([0.1, 0.4, 1]):
        shape = replace(line, shape=line.shape | {"sigma": sigma}).gaussian
        power, overlap = (one.item() for one in free.plan.normal_equations(shape * [1.0]))
        significances.append(overlap / np.sqrt(power) / scatter_of(free.data._data))
    if max(significances) < _DETECTED_CONTINUUM:
        return None
    report("fitting the continuum")
    plain: dict[str, Any] = dict.fromkeys(["average_channels", "within", "outer_radius", "spectral_index"])
    plain |= {"model": "auto", "recipes": [], "fix": {}, "scale_weights": True, "positive": False, "gains": "none"}
    outcome = Job(free.data, Namespace(**vars(given) | plain)).run()
    return outcome if outcome.detected else None
