"""`Visibilities`: an observation, and what is done to one before and after a fit."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base import convert
from .._base.angles import LARGEST_INCLINATION, checked_angle, largest_offset
from .._closures.closures import Closures, closures_of
from .._data import exposure, rephasing, stored_form
from .._data.averaging import average
from .._data.columns import Columns
from .._data.doppler import epochs_of, velocity_in
from .._data.gain_columns import antennas_of, factors_of
from .._data.geometry import Geometry, Pointing
from .._data.given_columns import checked_table, replaced, with_given
from .._data.instrument import plan_inputs, plan_of, resolve_options, sampling_plan
from .._data.intervals import checked_length
from .._data.joining import join, refuse_separate_targets
from .._data.pieces import EarlierPieces
from .._data.response_options import stated_response, with_chosen_response, with_given_spectra
from .._data.selection import in_velocities, meets
from .._data.shared_noise import unit_noise
from .._data.statistics import Binned, bin_by_length, calibrated_weights, scale_of_weights, scales_by
from .._data.windows import Window
from .._engine.epochs import Epochs
from .._engine.flat_rows import Rows
from .._engine.gain_solutions import GainSolutions
from .._engine.instrument import Hanning
from .._engine.models import Model, Point
from .._engine.options import Options
from .._engine.plan import Plan
from .._files.dispatch import write
from .._files.ms_write import destinations, write_ms
from .._imaging.corrections import calibrated, divided
from .._imaging.image import DirtyImage, dirty_image
from .._spectra.cube import DirtyCube, dirty_cube
from .._spectra.curves import FilterResponse, Spectrum
from .._spectra.extraction import spectrum_of
from .._spectra.matching import matched_filter

_Range = tuple[float | None, float | None]


def _column(name: str, description: str) -> Any:
    def column(self: Visibilities) -> NDArray[Any] | None:
        array = getattr(self._data, name)
        return None if array is None else convert.read_only(array.view())

    column.__doc__ = f"{description}."
    return cached_property(column)


def _label(name: str, description: str) -> Any:
    def column(self: Visibilities) -> NDArray[Any] | None:
        return self._data.labels[name].column() if name in self._data.labels else None

    return property(column, doc=f"{description}, or None if that is not known. It is unpacked at each use.")


class Visibilities:
    """An observation, one row for each baseline, time and channel.

    The columns are flat and read-only, and every method returns something new. A row with weight 0, or one that is
    masked, is kept but takes no part in any sum.

    Each column is an attribute, which is None if it is not known. Data from a Measurement Set or UVFITS are held as
    spectra, and a column is made when it is first asked for. `time` and the numbered columns are made anew at each use,
    so keep one in a variable for a loop. One more, `pointing`, is each row's place in `pointings`.

    Args:
        u, v: in wavelengths, of any one shape.
        vis: complex, in Jy, of that shape.
        weights: 1 / σ² of the real part, and equally of the imaginary part, in Jy⁻²; broadcast against `u`.
        frequency: in Hz, broadcast against `u`; None if it is not known. So are the columns that follow.
        w: in wavelengths.
        time: in seconds. From a file, they count from MJD 0 on the file's own time scale.
        antenna1, antenna2, field: whole numbers from 0 up. A file's are kept: from 0 in a Measurement Set, and usually
            from 1 in UVFITS.
        spw, channel: the spectral window, and the channel within it, from 0.
        dataset: the execution, and so the row's place in a `Calibration`. From a file it is OBSERVATION_ID, or a
            UVFITS subarray from 0.
        scan: a whole number from 0 up. Where there is none, as in UVFITS, a scan ends at a pause of over 5 usual steps.
        antenna_names: a list, or a dictionary by number.
        channel_width, integration_time: the Hz and the seconds that a row is a mean over, which smear the sky.
            The second counts only with a `phase_centre`.
        phase_centre: (ra, dec) in radians.
        frame: that of the frequencies, such as "LSRK".
        site: the telescope's, for a Doppler shift from TOPO: a name such as "ALMA", an `EarthLocation`, or (x, y, z) in
            metres from the Earth's centre.
        spectral_response: a `Hanning`, which says that the channels are smoothed.
        stokes: what `vis` holds: "I", "Q", "U", "V", or a correlation such as "XX".
    """

    __module__ = "cittert"

    _data: Columns

    u: NDArray[np.float64] = _column("u", "Each row's u in wavelengths")
    v: NDArray[np.float64] = _column("v", "Each row's v in wavelengths")
    vis: NDArray[np.complex128] = _column("vis", "Each row's visibility in Jy")
    weights: NDArray[np.float64] = _column("weights", "Each row's 1 / σ² in Jy⁻²")
    frequency: NDArray[np.float64] | None = _column("frequency", "Each row's frequency in Hz, or None")
    w: NDArray[np.float64] | None = _column("w", "Each row's w in wavelengths, or None")

    time = _label("time", "Each row's time in seconds, which from a file count from MJD 0")
    antenna1 = _label("antenna1", "The number of each row's first antenna")
    antenna2 = _label("antenna2", "The number of each row's second antenna")
    spw = _label("spw", "Each row's spectral window")
    channel = _label("channel", "Each row's channel within its window")
    field = _label("field", "The number that each row's field has in its file")
    dataset = _label("dataset", "Each row's execution, and so its place in a `Calibration`")
    scan = _label("scan", "The number of each row's scan")
    pointing = _label("pointing", "Each row's place in `pointings`")

    def __init__(
        self,
        u: ArrayLike,
        v: ArrayLike,
        vis: ArrayLike,
        weights: ArrayLike,
        frequency: ArrayLike | None = None,
        *,
        w: ArrayLike | None = None,
        time: ArrayLike | None = None,
        antenna1: ArrayLike | None = None,
        antenna2: ArrayLike | None = None,
        spw: ArrayLike | None = None,
        channel: ArrayLike | None = None,
        field: ArrayLike | None = None,
        dataset: ArrayLike | None = None,
        scan: ArrayLike | None = None,
        antenna_names: Sequence[str] | Mapping[Any, str] | None = None,
        channel_width: ArrayLike | None = None,
        integration_time: ArrayLike | None = None,
        phase_centre: tuple[float, float] | None = None,
        frame: str | None = None,
        site: Any = None,
        spectral_response: Hanning | None = None,
        stokes: str | None = None,
    ) -> None:
        data = checked_table(u, v, vis, weights, frequency)
        extra: dict[str, Any] = {"w": w, "time": time, "antenna1": antenna1, "antenna2": antenna2, "spw": spw}
        extra |= {"channel": channel, "field": field, "dataset": dataset, "phase_centre": phase_centre}
        extra |= {"channel_width": channel_width, "integration_time": integration_time, "scan": scan}
        extra |= {"frame": frame, "site": site, "spectral_response": spectral_response, "stokes": stokes}
        extra |= {"antenna_names": antenna_names}
        self._hold(with_given(data, {name: value for name, value in extra.items() if value is not None}, u))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Visibilities cannot be changed; use replace({name}=...) to make new ones")

    def __len__(self) -> int:
        return self._data.size

    def __repr__(self) -> str:
        live, frequency = self.baseline[self._data.weights > 0] / 1e3, self._data.frequency
        parts = [f"{len(self)} rows"]
        if live.size:
            parts.append(f"baselines {live.min():.4g} to {live.max():.4g} klambda")
        if frequency is not None and len(self):
            ends = np.unique([frequency.min(), frequency.max()]) / 1e9
            parts.append(" to ".join(f"{end:.7g}" for end in ends) + " GHz")
        if self._data.geometry.mosaic:
            parts.append("a mosaic")
        return f"<Visibilities: {', '.join(parts)}>"

    def __getstate__(self) -> dict[str, Any]:
        return stored_form.pickled(self._data)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._hold(stored_form.unpickled(state))

    @property
    def baseline(self) -> NDArray[np.float64]:
        """Each row's distance from the origin of the uv plane, in wavelengths."""
        return np.asarray(np.hypot(self._data.u, self._data.v))

    @property
    def channel_width(self) -> NDArray[np.float64]:
        """The Hz that each row is a mean over, and 0 where that is not known."""
        return exposure.label(self._data, "channel_width").column()

    @property
    def integration_time(self) -> NDArray[np.float64]:
        """The seconds that each row is a mean over, and 0 where that is not known."""
        return exposure.label(self._data, "integration_time").column()

    @property
    def phase_centre(self) -> tuple[float, float] | None:
        """(ra, dec) in radians and in the file's frame, after any `shift`. None if it is unknown, for a moving target,
        and in a frame other than ICRS, J2000 and B1950."""
        return self._data.geometry.phase_centre

    @property
    def pointings(self) -> tuple[Pointing, ...]:
        """One for each field and kind of baseline that was read. They cannot be replaced, and `select` keeps all."""
        return self._data.geometry.pointings

    @property
    def windows(self) -> dict[tuple[int, int], Window]:
        """What is known of the channels of each (dataset, spw): their `width`, `effective_width` and `resolution` in
        Hz, their `frame`, and their `spectral_response`."""
        return self._data.windows_by_number()

    @property
    def antenna_names(self) -> dict[tuple[int, int], str]:
        """The name of each (dataset, antenna) that has rows, which is empty if the data state none."""
        return antennas_of(self._data)

    @property
    def frame(self) -> str | None:
        """That of the frequencies, such as "LSRK" or "TOPO". None if it is unknown, or the `windows` differ in it."""
        frames = {window.frame for window in self._data.live_windows()}
        return frames.pop() if len(frames) == 1 else None

    @property
    def spectral_response(self) -> Hanning | None:
        """How the channels are smoothed. None if they are not, if that is unknown, or if the `windows` differ in it."""
        return stated_response(self._data)

    @property
    def stokes(self) -> str | None:
        """The Stokes parameter, or a correlation such as "XX". None if it is unknown. Unlike ones cannot be joined."""
        return self._data.stokes

    def velocity(self, rest_frequency: float, frame: str | None = "LSRK") -> NDArray[np.float64]:
        """Each row's velocity in m/s, in the radio convention, for the line at `rest_frequency` in Hz.

        Args:
            frame: what it is measured in. None takes the data's own, and data that state none are taken to be in it.
        """
        return velocity_in(self._data, rest_frequency, frame)

    def plan(self, **options: Any) -> Plan:
        """A `Plan` for these data, with any of its options. It models whatever the data state of the telescope.

        Five options are "auto" by default, and None or False turns each off. `gains` take the data's own antennas
        and times.

        Args:
            beam: those of the file's dishes, where they point. A beam with no offset goes at each pointing, and a list
                has a beam for each of `pointings`. With None, fluxes are apparent.
            w: the data's own, if they have any.
            smearing: over each row's `channel_width` and `integration_time`.
            spectral_response: the smoothing of each of the `windows`. A cube is smoothed likewise, and its residuals
                are whitened. Any other model gets a continuum's weights, which compress.
            frame: that of each cube or disc, to which the frequencies are Doppler-shifted when it first comes. A name
                such as "LSRK" shifts them at once, and the plan then serves that frame alone.
        """
        gains = options.pop("gains", None)
        return plan_of(self._data, resolve_options(self._data, options, gains))

    def _as_piece(
        self, keywords: dict[str, Any], earlier: EarlierPieces | None
    ) -> tuple[Rows, Options, Epochs | None, EarlierPieces]:
        """For `Plan.from_pieces`."""
        earlier = (earlier or EarlierPieces(self._data.geometry)).followed_by(self._data)
        return *plan_inputs(self._data, resolve_options(self._data, keywords)), epochs_of(self._data), earlier

    def closures(
        self,
        *,
        time: float | Literal["scan"] | None = None,
        min_snr: float = 3.0,
        systematic: float = 0.0,
        only: Literal["phases", "amplitudes"] | None = None,
        **options: Any,
    ) -> Closures:
        """Independent closure phases and log closure amplitudes for each time and channel, which no gain changes.

        Args:
            time: the seconds to average each baseline over first, or "scan". The gains, phases included, must be
                steady for that long.
            min_snr: a visibility whose |V| / σ is lower, after averaging, is left out of the quantities that are
                listed. χ² and fits still use it, since such a cut would bias them.
            systematic: an error that gains do not explain, as a fraction of each amplitude. It is added to σ in
                quadrature, after averaging.
            only: "phases" or "amplitudes", to leave out the other kind.
            options: as for `plan`.
        """
        return closures_of(self._data, time, min_snr, systematic, only, options)

    def replace(self, **columns: Any) -> Visibilities:
        """The same rows with some columns replaced, as in `data.replace(weights=0.8 * data.weights)`.

        None removes a column. `phase_centre`, `frame`, `site`, `spectral_response` and `stokes` only relabel.
        """
        return self._of(replaced(self._data, columns))

    def select(
        self,
        rows: Any = None,
        *,
        baseline: _Range | None = None,
        frequency: _Range | None = None,
        channel: _Range | None = None,
        velocity: _Range | None = None,
        rest_frequency: float | None = None,
        frame: str | None = "LSRK",
        time: _Range | None = None,
        field: int | str | Sequence[int | str] | None = None,
        spw: int | Sequence[int] | None = None,
        dataset: int | Sequence[int] | None = None,
        antenna: int | Sequence[int] | None = None,
    ) -> Visibilities:
        """The rows that meet every condition. A number that no row has is an error, and a range that none is in warns.

        Args:
            rows: a boolean mask, indices or a slice.
            baseline: the shortest and the longest to keep, in wavelengths; None for no limit.
            frequency: the lowest and the highest to keep, in Hz.
            channel: the first and the last to keep of each window.
            velocity: the lowest and the highest to keep, in m/s, of the line at `rest_frequency` and in `frame`. A
                channel that is between them at any time is kept for its whole execution.
            time: the first and the last to keep, in the seconds of the column `time`.
            field, spw, dataset: a number or a list of them. A field may be given by its name.
            antenna: a number or a list; baselines with one of them at either end are kept.
        """
        index = np.arange(len(self))[slice(None) if rows is None else rows].reshape(-1)
        ranges = {"baseline": baseline, "frequency": frequency, "channel": channel, "time": time}
        numbers = {"field": field, "spw": spw, "dataset": dataset, "antenna": antenna}
        for name, condition in {**ranges, **numbers}.items():
            if condition is not None:
                index = index[meets(self._data, name, condition)[index]]
        if velocity is not None:
            index = index[in_velocities(self._data.take(index), velocity, rest_frequency, frame)]
        elif rest_frequency is not None:
            raise ValueError("rest_frequency= selects nothing without velocity=(lowest, highest), in m/s")
        return self._of(self._data.take(index))

    def join(self, *others: Visibilities, align: bool | None = None) -> Visibilities:
        """These rows followed by those of `others`, with the parts' datasets numbered in turn from 0.

        Args:
            align: whether to turn the parts whose phase centre is known to that of the first. By default they are,
                unless they were shifted by different amounts or cannot be, which warns.
        """
        parts = [self, *others]
        if not all(isinstance(part, Visibilities) for part in parts):
            raise TypeError("join takes Visibilities one by one; for a list, call Visibilities.join(*parts)")
        joined = join([part._data for part in parts], None if align is None else bool(align))
        if align is None:
            refuse_separate_targets(joined, "pass align=False to stack them about their centres, or else align=True")
        return self._of(joined)

    def shift(self, *, dra: float = 0.0, ddec: float = 0.0) -> Visibilities:
        """Move the phase centre `dra` east and `ddec` north, in radians: a source at that offset ends up centred.

        Only the phases change, by u dra + v ddec. The dishes still point at the old centre, which is then at
        (-dra, -ddec).
        """
        largest = self._largest_offset()
        dra, ddec = checked_angle("dra", dra, largest, "arcsec"), checked_angle("ddec", ddec, largest, "arcsec")
        return self._of(rephasing.shifted(self._data, complex(dra, ddec)))

    def deproject(self, *, inc: float, pa: float, dra: float = 0.0, ddec: float = 0.0, **options: Any) -> Visibilities:
        """The data as if a thin disc with this geometry were centred and face-on, with its major axis along v.

        The total flux stays the disc's own. What the beam, w and smearing do to its centre is taken out, and the result
        has none of them, nor a phase centre.

        Args:
            options: as for `plan`.
        """
        inc, pa = checked_angle("inc", inc, LARGEST_INCLINATION, "deg"), checked_angle("pa", pa, np.inf, "deg")
        shifted = self.shift(dra=dra, ddec=ddec)
        data, resolved = shifted._data, resolve_options(self._data, options)
        plan = plan_of(self._data, resolved, with_vis=False)
        if {*plan.effects} - {"w", "smoothed channels"}:
            fringe = sampling_plan(self._data, options, without=["beam", "pointing", "smearing", "setup"])
            centre = Point(1.0, dra=dra, ddec=ddec)
            data = divided(data, (plan.sample(centre) * fringe.sample(centre).conj()).real)
        data = exposure.without_smearing(rephasing.flattened(data) if resolved.with_w else data)
        labels = {name: column for name, column in data.labels.items() if name != "pointing"}
        data = data._replace(labels=labels, geometry=Geometry())
        u = (data.u * np.cos(pa) - data.v * np.sin(pa)) * abs(np.cos(inc))
        v = data.u * np.sin(pa) + data.v * np.cos(pa)
        return self._of(data).replace(u=u, v=v, w=None, phase_centre=None)

    def average(
        self,
        *,
        time: float | Literal["scan"] | None = None,
        channels: int | None = None,
        field_radius: float | None = None,
    ) -> Visibilities:
        """Weighted means of each baseline, within its dataset, field and window.

        The weights are summed, and lowered for the noise that smoothed channels share. The rows keep their new widths
        and times, so a plan models the smearing that the average adds.

        Args:
            time: the length of an interval, in seconds; or "scan".
            channels: how many neighbouring channels become one.
            field_radius: how far the sky reaches from the phase centre, in radians. A loss of over 1% there warns.
        """
        if time is None and channels is None:
            raise ValueError("average needs time= in seconds, channels=, or both")
        if field_radius is not None:
            radius = convert.number_in("rad", "field_radius", field_radius)
            field_radius = checked_angle("field_radius", radius, self._largest_offset(), "arcsec")
        count = 1 if channels is None else convert.count("channels", channels)
        return self._of(average(self._data, checked_length(time), count, field_radius))

    def bin(self, bins: int | ArrayLike = 50) -> Binned:
        """Weighted means in rings of baseline length, with their errors.

        Args:
            bins: the number of equal rings from the shortest baseline to the longest, or their edges in wavelengths.
        """
        edges = bins if np.ndim(bins) == 0 else convert.real("bins", bins)
        return bin_by_length(self._data.live(), edges)

    def residuals(self, model: Model | ArrayLike, *, calibration: Any = None, **options: Any) -> Visibilities:
        """The data less a model, or less an array of one visibility a row.

        Args:
            calibration: applied to the model.
            options: as for `plan`.
        """
        return self.replace(vis=self.vis - self._sample(model, options, calibration))

    def simulate(
        self, model: Model | ArrayLike, *, seed: Any = None, calibration: Any = None, **options: Any
    ) -> Visibilities:
        """The same rows holding a model, plus Gaussian noise that agrees with their weights.

        Args:
            seed: anything that `numpy.random.default_rng` takes. By default the noise differs each time.
            calibration: what a fit should find. Its `weight_scale` sets the noise, and the weights stay as they are.
            options: as for `plan`. The noise is shared between channels as the data say, or as a `spectral_response`
                says, which the result then states.
        """
        simulated = self._of(with_chosen_response(self._data, options))
        vis = simulated._sample(model, options, calibration)
        weights = calibrated_weights(self._data, calibration, options.get("dataset"))
        sigma = np.power(weights, -0.5, where=weights > 0, out=np.zeros(len(self)))
        # A stream of its own, since the same seed has often drawn u and v.
        random = np.random.default_rng(np.random.default_rng(seed).integers(2**63, size=4))
        noise = unit_noise(with_given_spectra(simulated._data, options), random)
        return simulated.replace(vis=vis + sigma * noise)

    def image(
        self,
        model: Model | ArrayLike | None = None,
        *,
        field_of_view: float | None = None,
        pixel_size: float | None = None,
        dra: float = 0.0,
        ddec: float = 0.0,
        robust: float | None = None,
        calibration: Any = None,
        **options: Any,
    ) -> DirtyImage:
        """The dirty image of the data, or of the data less `model`, with its noise and its beam.

        Args:
            field_of_view: the least width, in radians. Default: about 50 beams, or the whole of a mosaic.
            pixel_size: in radians. Default: about a sixth of the beam, or less if the longest baseline needs it. An
                image has at most 8,192 pixels a side.
            dra, ddec: the image's centre, in radians from the phase centre.
            robust: Briggs's parameter, from -2 (uniform, the sharpest) to 2. Default: natural weighting, the most
                sensitive.
            calibration: a `Calibration` to correct the data by.
            options: as for `plan`.
        """
        centre, taken = self._image_centre(dra, ddec), model if isinstance(model, Model) else None
        data = self._corrected_less(model, calibration, options)
        return dirty_image(data, centre, field_of_view, pixel_size, robust, options, taken)

    def image_cube(
        self,
        model: Model | ArrayLike | None = None,
        *,
        rest_frequency: float | None = None,
        width: float | None = None,
        frame: str | None = "LSRK",
        field_of_view: float | None = None,
        pixel_size: float | None = None,
        dra: float = 0.0,
        ddec: float = 0.0,
        robust: float | None = None,
        calibration: Any = None,
        **options: Any,
    ) -> DirtyCube:
        """The dirty image of each channel of the data, or of the data less `model`, with its noise.

        Args:
            rest_frequency, width, frame: as in `spectrum`.
            field_of_view, pixel_size, dra, ddec, robust, calibration, options: as in `image`.
        """
        view = self._image_centre(dra, ddec), field_of_view, pixel_size
        data = self._corrected_less(model, calibration, options)
        return dirty_cube(data, rest_frequency, width, frame, view, robust, options)

    def spectrum(
        self,
        shape: Model | None = None,
        *,
        rest_frequency: float | None = None,
        width: float | None = None,
        frame: str | None = "LSRK",
        calibration: Any = None,
        **options: Any,
    ) -> Spectrum:
        """The flux of a source of this shape in each channel, fitted to the visibilities. Executions are merged.

        Args:
            shape: a model with no spectrum, whose own flux does not matter. Default: a point at the phase centre.
            rest_frequency: in Hz, for velocities.
            width: of a channel, in m/s, rounded to a whole number of the data's widest. Default: one of those.
            frame: that of the result. None, or data that state no frame, leave the frequencies as they are.
            calibration: a `Calibration` to correct the data by.
            options: as for `plan`.
        """
        data = calibrated(self._data, calibration, options)
        return spectrum_of(data, Point(1.0) if shape is None else shape, rest_frequency, width, frame, options)

    def matched_filter(
        self,
        line_model: Model,
        *,
        rest_frequency: float | None = None,
        step: float | None = None,
        calibration: Any = None,
        **options: Any,
    ) -> FilterResponse:
        """Move a line's model along the band, and scale it to the data at each velocity. Subtract any continuum first.

        Args:
            line_model: a disc, whose centre is its systemic velocity, or a `Cube`, whose centre is its mean frequency.
            rest_frequency: in Hz. Default: a disc's own, or a cube's centre, so that velocities say how far it moved.
            step: between velocities, in m/s, rounded to a whole number of channels. Default: one channel.
            calibration: a `Calibration` to correct the data by.
            options: as for `plan`.
        """
        return matched_filter(calibrated(self._data, calibration, options), line_model, rest_frequency, step, options)

    def weight_scale(
        self,
        model: Model | ArrayLike | None = None,
        *,
        by: str | Sequence[str] | None = None,
        calibration: Any = None,
        **options: Any,
    ) -> Any:
        """The factor to multiply the weights by, so that they match the data's scatter.

        The scatter is taken about `model`, which must fit well; with none, between near neighbours in the uv plane.
        Sky that is left in it counts as noise, and lowers the estimate. Noise that neighbours share raises it.

        Args:
            by: a column such as "spw" or "dataset", for a dictionary with the factor for each of its values; or a
                tuple of columns, for one with tuples as keys.
            calibration: applied to the model. Its own `weight_scale` is not used, so the result can replace that.
            options: as for `plan`.
        """
        if isinstance(model, str):
            raise TypeError(f"weight_scale takes a model first; for a factor for each {model}, pass by={model!r}")
        if model is None and calibration is not None:
            raise ValueError("calibration= applies to a model, and none was given")
        data = (self if model is None else self.residuals(model, calibration=calibration, **options))._data.live()
        return scale_of_weights(data, model is not None) if by is None else scales_by(data, model is not None, by)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save in frank's layout: as NumPy arrays if `path` ends in .npz, or else as text (.gz, .bz2 and .xz too).

        An npz file keeps every column, the phase centre, the pointings and the windows; only a pickle also keeps the
        link that `write_ms` needs. Text keeps u, v, vis, weights, frequency and the Stokes parameter. It is refused for
        a mosaic and for smoothed channels, which would fit differently once read back.
        """
        write(path, self._data)

    def write_ms(
        self,
        path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        model: Model | ArrayLike | GainSolutions,
        *,
        residual: bool = False,
        progress: bool = True,
        calibration: Any = None,
        **options: Any,
    ) -> None:
        """Copy the Measurement Set that these data were read from, with a model's visibilities in their place.

        Each field keeps its own phase centre. Whatever is not among these rows is flagged in the copy. The original
        is only read.

        Args:
            path: of the copy, which must not exist. For data from several sets, a list in the order they were joined.
            model: a model, or an array of one visibility a row. `GainSolutions` write the set's own data instead, with
                every correlation and its weight corrected.
            residual: write these data less the model, instead of the model.
            progress: whether a slow write shows a progress bar.
            calibration: applied to the model.
            options: as for `plan`.
        """
        if isinstance(path, Model):
            raise TypeError("write_ms takes the path first, and then the model")
        paths = destinations(path, self._data.origin)
        if isinstance(model, GainSolutions):
            if residual or calibration or options or (self._data.origin and self._data.origin.replaced):
                raise ValueError(
                    "gains correct the set's own data, and take no other argument; for corrected residuals, use "
                    "solutions.apply(data).write_ms(path, model, residual=True)"
                )
            factors = factors_of(self._data, model)
            gains = self._data._replace(vis=factors, packed_weights=self._data.weights * (factors != 0))
            return write_ms(paths, gains, "corrected", progress)
        values = self._sample(model, options, calibration)
        if residual and self._data.origin and self._data.origin.replaced:
            # The set's own hands no longer hold these data, so there is nothing in them to subtract from.
            values, residual = self.residuals(values).vis, False
        unshifted = rephasing.times_fringe(self._data, values, self._data.geometry.shift)
        write_ms(paths, self._data._replace(vis=unshifted), "residual" if residual else "model", progress)

    @staticmethod
    def _of(data: Columns) -> Visibilities:
        """For columns that need no check."""
        made = object.__new__(Visibilities)
        made._hold(data)
        return made

    def _hold(self, data: Columns) -> None:
        self.__dict__["_data"] = data

    def _live(self) -> Visibilities:
        return self._of(self._data.live())

    def _corrected(self, solutions: GainSolutions) -> Visibilities:
        corrected = divided(self._data, factors_of(self._data, solutions))
        return self.replace(vis=corrected.vis, weights=corrected.weights)

    def _corrected_less(self, model: Model | ArrayLike | None, calibration: Any, options: dict[str, Any]) -> Columns:
        data = self._of(calibrated(self._data, calibration, options))
        return (data if model is None else data.residuals(model, **options))._data

    def _image_centre(self, dra: float, ddec: float) -> complex:
        largest = max(self._largest_offset(), *(2 * np.hypot(one.dra, one.ddec) for one in self.pointings), 0.0)
        return complex(checked_angle("dra", dra, largest, "arcsec"), checked_angle("ddec", ddec, largest, "arcsec"))

    def _largest_offset(self) -> float:
        return largest_offset(np.max(self.baseline, where=self._data.weights > 0, initial=1.0))

    def _sample(
        self, model: Model | ArrayLike, options: dict[str, Any], calibration: Any = None
    ) -> NDArray[np.complex128]:
        """One visibility for each row."""
        if isinstance(model, Model):
            model = sampling_plan(self._data, options).sample(model, calibration)
        elif calibration is not None:
            raise ValueError("calibration= applies to a model, not to an array of visibilities")
        if np.shape(model) != (len(self),):
            raise ValueError(
                f"expected one model, or one visibility for each of {len(self)} rows, not {np.shape(model)}"
            )
        return self.replace(vis=model).vis
