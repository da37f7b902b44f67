"""The plan: data prepared once, on which models are evaluated."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast, overload

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base import convert, frameworks, pickling
from .._base.device_array import wrapped
from .._base.tables import listed
from . import flat_rows
from .calibration import Calibration, Parts, calibrated
from .channels import faded_ends, frame_to_shift_to
from .epochs import Epochs, shifted
from .flat_rows import Rows
from .gain_solutions import GainSolutions, solutions_of
from .gains import Gains, with_legend
from .instrument import Beam, Hanning, Smearing
from .models import Model, Origin, Sum
from .options import Options, Precision
from .pieces import compress
from .received_plans import Prepared, prepared_once
from .results import Gradient, Stats
from .spectrum_checks import check_spectra


def _prepared(rows: Rows, options: Options) -> _core.Plan:
    converted = options.for_core()
    with flat_rows.indices_in(rows.shape):
        return _core.Plan(rows.shape, rows, converted)


def _restored(state: dict[str, Any], options: Options) -> _core.Plan:
    if stored := state.get("compressed"):
        return _core.Plan.from_compressed(Rows((), **stored["nodes"]), stored, options.for_core())
    return _prepared(Rows(**state["rows"]), options)


class _Unusable:
    """Stands in for the core of a plan that was pickled with a frequency below 1 MHz, so that the pickle opens."""

    def __init__(self, state: dict[str, Any], message: str) -> None:
        self.state, self.message = state, message

    def __getattr__(self, name: str) -> Any:
        raise ValueError(self.message)


def _derivatives(parts: list[dict[str, Any]], model: Model, calibration: Calibration | None) -> tuple[Any, ...]:
    """The derivatives by the model, followed by those by any calibration."""
    gradients = [Gradient(**{name: wrapped(value) for name, value in part.items()}) for part in parts]
    of_calibration = [] if calibration is None else [gradients.pop()]
    return tuple(gradients) if isinstance(model, Sum) else gradients[0], *of_calibration


class Plan:
    """An observation, copied and prepared once so that each model costs little.

    Calls release the GIL, and many threads may share one plan. Ctrl-C stops a long call, even within one model. A plan
    pickles.

    Args:
        u, v: The baselines in wavelengths, of any one shape.
        vis: The observed visibilities in Jy, of that shape. A plan that only samples needs none.
        weights: 1 / σ² of the real part and of the imaginary part, broadcast against `u`. A row of weight 0, or
            masked in any argument, is left out of χ². They are needed with `vis`.
        frequency: Each row's frequency in Hz, broadcast against `u`; for cubes, spectral indices and beams that scale.
            For `u` of shape (channels, rows), give ``channels[:, None]``.
        w: In wavelengths, broadcast against `u`. With it, offsets are direction cosines, a point's phase is
            2π(ul + vm + w(n − 1)), and an extended component is a flat patch of the sky at its centre.
        w_centre: The (dra, ddec) at which w points: minus any shift that the phases were given.
        beam: The primary beam that attenuates every model, or a list with one for each pointing.
        pointing: Each row's place in that list, from 0, broadcast against `u`.
        exact_beam: By default the beam is applied across every component, to 1e-4 of its flux. True applies it to the
            tolerance, and False only at the centre of each profile, closed form and blur.
        smearing: The band and the time that each row is a mean over, or a list with one for each setup.
        setup: Each row's place in that list, from 0, broadcast against `u`.
        dataset: Each row's place in a `Calibration`, from 0, broadcast against `u`.
        field_radius: Says that the sky lies within this many radians of `field_centre`. The rows are then compressed,
            so that χ², likelihoods and gradients cost the same however many there are. That adds at most
            ``1e-4 × tolerance × Σ w (|V_obs|² + flux²)`` to χ². A model that reaches outside is computed on the rows,
            which warns once; `enclosing_radius` says what it needs.
        field_centre: The (dra, ddec) of that circle's centre.
        spectral_response: Says how the correlator smoothed the channels, which run along the first axis of `u`. A
            cube's planes are then smoothed likewise, and χ² uses the channels' covariance. Pad short spectra with
            weight 0. With a `field_radius`, a model without a cube gets a continuum's weights instead, and compresses.
        spectrum, channel: For rows in any other order: a number that each shares with the others of its spectrum, and
            its channel there, both broadcast against `u`.
        gains: Gives each antenna an unknown gain in each interval. χ² is then that of the best gains, with their
            priors, and the likelihood is marginalised over them. Samples and dirty images see no gains, and the rows
            are not compressed.
        antenna1, antenna2, interval: For `gains`: the numbers of each row's antennas, and one that it shares with the
            rows of its dataset that have the same gains. All are broadcast against `u`. By default there is one
            interval.
        device: "cpu", "cuda", "cuda:N", a list of those, or "auto": the GPU of the local MPI or SLURM rank, or the
            CPU when there is none.
        precision: "double" or "single".
        tolerance: The largest error of a visibility, as a fraction of the model's summed absolute flux.
            Double: 1e-6 by default, down to 1e-12. Single: 1e-4 by default, down to 1e-5.
        threads: Host threads for each call. By default OpenMP's number, or one in a pool's worker. It never changes
            a result.
        memory_limit: The bytes that a call may work in on each device. By default a share of what is free. Batches
            are cut to fit.
    """

    __module__ = "cittert"
    __slots__ = ("__weakref__", "_core", "_epochs", "_identity", "_is_received", "_options", "_others")

    def __init__(
        self,
        u: Any,
        v: Any,
        vis: Any = None,
        weights: Any = None,
        *,
        frequency: Any = None,
        w: Any = None,
        w_centre: Any = (0.0, 0.0),
        beam: Beam | Sequence[Beam] | None = None,
        pointing: Any = None,
        exact_beam: bool | None = None,
        smearing: Smearing | Sequence[Smearing] | None = None,
        setup: Any = None,
        dataset: Any = None,
        field_radius: Any = None,
        field_centre: Any = (0.0, 0.0),
        spectral_response: Hanning | None = None,
        spectrum: Any = None,
        channel: Any = None,
        gains: Gains | None = None,
        antenna1: Any = None,
        antenna2: Any = None,
        interval: Any = None,
        device: str | Sequence[str] = "cpu",
        precision: Precision = "double",
        tolerance: float | None = None,
        threads: int | None = None,
        memory_limit: float | None = None,
    ) -> None:
        if isinstance(w, bool | np.bool_):
            raise TypeError(f"w must hold each row's w in wavelengths; w={w} is an option of Visibilities.plan alone")
        given: dict[str, Any] = dict(
            w_centre=w_centre,
            beam=beam,
            exact_beam=exact_beam,
            smearing=smearing,
            field_radius=field_radius,
            field_centre=field_centre,
            spectral_response=spectral_response,
            gains=gains,
            device=device,
            precision=precision,
            tolerance=tolerance,
            threads=threads,
            memory_limit=memory_limit,
        )
        places = {"pointing": pointing, "dataset": dataset, "setup": setup, "spectrum": spectrum, "channel": channel}
        places |= {"antenna1": antenna1, "antenna2": antenna2, "interval": interval}
        rows, options = flat_rows.rows(u, v, vis, weights, frequency, w=w, **places), Options(**given)
        if options.gains:
            rows, legend = with_legend(rows, options.gains)
            options = replace(options, legend=legend)
        self._prepare(rows, options)

    def _prepare(self, rows: Rows, options: Options, epochs: Epochs | None = None) -> "Plan":
        if options.frame and options.frame != "auto":
            rows, options = shifted(rows, options, epochs, options.frame)
        response = options.spectral_response
        rows = rows if response is None else flat_rows.in_spectra(rows)
        self._adopt(_prepared(rows, options), options, epochs if options.frame == "auto" else None)
        if response is not None and not (options.correlations or options.gains) and options.field_radius is None:
            check_spectra(rows, response)
        return self

    def _adopt(self, core: _core.Plan, options: Options, epochs: Epochs | None = None) -> "Plan":
        self._core, self._options, self._identity = core, options, os.urandom(16)
        self._epochs, self._is_received = epochs, False
        self._others: dict[str, Plan] = {}
        return self

    @classmethod
    def from_pieces(
        cls, pieces: Iterable[Any], *, field_radius: Any, keep_channels: bool = False, **options: Any
    ) -> "Plan":
        """A plan for data that need not fit in memory: each piece is compressed as it comes, and no rows are kept.

        It gives χ², likelihoods and gradients. A model outside the field is an error, as are `sample` and
        `dirty_image`. It pickles small.

        Args:
            pieces: `Visibilities` with one phase centre, as from `read_pieces`. Their datasets keep their numbers.
                Each dataset and band is compressed apart. Give the longest baselines first.
            keep_channels: Compresses each channel apart, as a `Cube` needs.
            options: As for `Visibilities.plan`. The plan serves lines in one `frame` alone. With `keep_channels` that
                is LSRK by default, if the data can be shifted to it.
        """
        return object.__new__(cls)._adopt(*compress(pieces, options | {"field_radius": field_radius}, keep_channels))

    def chi2(self, model: Model, calibration: Calibration | None = None) -> Any:
        """``Σ w |V_obs − V|²``: a float, or for a batch an array with one for each walker. With a `spectral_response`,
        it is the same sum over residuals that have been whitened along each spectrum, or with a continuum's weights.
        With `gains`, it is that of the best gains and their priors."""
        return self._core_for(model).chi2(calibrated(model, calibration))

    def log_likelihood(self, model: Model, calibration: Calibration | None = None) -> Any:
        """``−χ² / 2 + Σ ln(w / 2π)`` over the live rows, with the calibration's weights, shaped as `chi2` is. With
        `gains`, half the logarithm of their curvature's determinant is also taken off, which marginalises them."""
        return self._core_for(model).log_likelihood(calibrated(model, calibration))

    def sample(
        self, model: Model, calibration: Calibration | None = None, *, out: Any = None, on_device: bool = False
    ) -> Any:
        """The model's visibilities in Jy, in the shape of `u`, after a leading axis for a batch.

        Args:
            out: A contiguous complex array to fill and return: NumPy's, CuPy's or PyTorch's, in either precision.
                Without one, the result is complex128, or complex64 from a plan in single precision.
            on_device: Leaves the result on the plan's GPU, as a `DeviceArray`.
        """
        core, model = self._core_for(model), calibrated(model, calibration)
        if out is None:
            return wrapped(core.sample(model, None, bool(on_device)))
        if on_device:
            raise ValueError("give out or on_device=True, not both")
        core.sample(model, frameworks.writable(out), False)
        return out

    @overload
    def gradient(self, model: Model, calibration: None = None, *, marginal: bool = False) -> tuple[Any, Any]: ...
    @overload
    def gradient(
        self, model: Model, calibration: Calibration, *, marginal: bool = False
    ) -> tuple[Any, Any, Gradient]: ...
    def gradient(
        self, model: Model, calibration: Calibration | None = None, *, marginal: bool = False
    ) -> tuple[Any, ...]:
        """χ², and its exact derivatives as a `Gradient`, or as a tuple of them for a sum. With a calibration, the
        derivatives by its fields come third.

        In a batch every derivative has the batch axis, those of shared fields too. The derivative of an array on
        a GPU is a `DeviceArray` there.

        Args:
            marginal: Adds to χ² the determinant that `log_likelihood` has under `gains`, as a sampler needs.
        """
        chi2, parts = self._core_for(model).gradient(calibrated(model, calibration), None, bool(marginal))
        return chi2, *_derivatives(parts, model, calibration)

    def pull_back(self, model: Model, cotangent: Any, calibration: Calibration | None = None) -> Any:
        """The derivatives of ``Re Σ conj(cotangent) V``, where V is `sample`'s result, shaped as `gradient`'s are. With
        a calibration, they come in a pair with the derivatives by its fields.

        For any function L of the samples, the cotangent ``∂L/∂Re V + i ∂L/∂Im V`` gives the derivatives of L. The
        weights play no part, and the plan needs no visibilities. Rows whose sample is NaN are left out.

        Args:
            cotangent: Of the samples' shape, on the host or on a GPU.
        """
        core, whole, cotangent = self._core_for(model), calibrated(model, calibration), convert.cotangent(cotangent)
        with flat_rows.indices_in(self.shape):
            derivatives = _derivatives(core.pull_back(whole, cotangent, None), model, calibration)
        return derivatives[0] if calibration is None else derivatives

    def normal_equations(
        self,
        basis: Model,
        model: Model | None = None,
        calibration: Calibration | None = None,
        *,
        basis_calibration: Calibration | None = None,
        differences: bool = False,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The matrix ``Re Σ w B_i* B_j`` and the vector ``Re Σ w B_i* (V_obs − V)``, in one pass that writes no rows.

        Solving them gives the multiples of the basis that, added to the model, fit best. The inverse of the matrix is
        their covariance. With `gains`, the matrix lacks what those can take up of the basis, and the vector is the
        gradient of the log-likelihood.

        Args:
            basis: A batch, whose walkers are the B_i.
            model: One model, V. Without one, V is 0.
            calibration: The model's, which also scales the weights and applies to the basis.
            basis_calibration: Applies to the basis instead, and may be a batch. Its `weight_scale` is not used.
            differences: Each B_i is the walker less the model. When walker i is the model with parameter i moved by a
                small step, these are the equations of a Gauss–Newton step, counted in those steps.
        """
        core, model = self._core_for(basis, model), calibrated(Parts([]) if model is None else model, calibration)
        return core.normal_equations(calibrated(basis, basis_calibration), model, bool(differences))

    def solve_gains(self, model: Model, calibration: Calibration | None = None) -> GainSolutions:
        """The best gains for one model, in a plan with `gains`. This is self-calibration on that model."""
        solved, options = self._core_for(model).solve_gains(calibrated(model, calibration), None), self._options
        assert options.gains and options.legend
        return solutions_of(solved, options.gains, options.legend)

    def dirty_image(
        self,
        shape: int | tuple[int, int],
        pixel_size: Any,
        model: Model | None = None,
        calibration: Calibration | None = None,
        *,
        origin: Origin = "upper",
        dra: Any = 0.0,
        ddec: Any = 0.0,
    ) -> NDArray[np.float64]:
        """The weighted dirty image of the data, or of the data less `model`, in Jy/beam and laid out as an `Image`.

        With beams it is ``Σ w B V / Σ w B²`` over the pointings whose main lobes hold each pixel. A point then
        peaks at its true flux. It fades to zero where no beam reaches 0.2.

        Args:
            shape: (rows, columns), or one number for a square.
            model: A batch gives an image for each walker.
            calibration: Corrects the data first.
            dra, ddec: The centre of the image.
        """
        size = convert.number("pixel_size", pixel_size)
        centre = convert.number("dra", dra), convert.number("ddec", ddec)
        core, model = self._core_for(model), calibrated(Parts([]) if model is None else model, calibration)
        return core.dirty_image(centre, convert.image_shape(shape), size, model, origin)

    def stats(self) -> Stats:
        """Calls made, bytes copied, memory held and, while `profiling` is on, the time in each stage."""
        each = [core.stats() for core in self._cores()]
        return Stats(**{name: sum(stats[name] for stats in each) for name in each[0]})

    @property
    def profiling(self) -> bool:
        """Set it to have `stats` time each stage. That stops the stages from overlapping on a GPU."""
        return self._core.profiling

    @profiling.setter
    def profiling(self, on: bool) -> None:
        for core in self._cores():
            core.set_profiling(bool(on))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape that `u` was given in."""
        return tuple(self._core.shape)

    @property
    def devices(self) -> list[str]:
        """Where the plan computes, with "auto" resolved."""
        return self._core.devices

    @property
    def precision(self) -> Precision:
        """Either "double" or "single"."""
        return self._options.precision

    @property
    def tolerance(self) -> float:
        """The tolerance in use, with the default resolved."""
        return self._core.tolerance

    @property
    def threads(self) -> int:
        """The host threads that a call from this thread would use now."""
        return self._core.threads

    @property
    def beam(self) -> Beam | tuple[Beam, ...] | None:
        """The primary beam, or one for each pointing, or None."""
        return self._options.beam

    @property
    def datasets(self) -> int:
        """The length of a calibration's arrays: one more than the largest `dataset`, on rows of weight 0 too."""
        return self._core.datasets

    @property
    def field_radius(self) -> float | None:
        """The radius of the circle for which the rows are compressed, in radians, or None."""
        return self._options.field_radius

    @property
    def field_centre(self) -> tuple[float, float]:
        """The (dra, ddec) of the centre of the circle of `field_radius`."""
        return self._options.field_centre

    @property
    def spectral_response(self) -> Hanning | None:
        """The smoothing of the channels that the plan allows for, or None."""
        return self._options.spectral_response

    @property
    def gains(self) -> Gains | None:
        """The priors on the antennas' gains, or None."""
        return self._options.gains

    @property
    def effects(self) -> list[str]:
        """What the plan models of the telescope, such as ``["the primary beam", "w", "smearing"]``."""
        return self._options.effects(self._core.has_w)

    @property
    def nodes(self) -> int:
        """The terms in the χ² of a model with no spectrum and no calibration: the live rows, or fewer if compressed."""
        return self._core.nodes

    def _core_for(self, *models: Model | None) -> _core.Plan:
        """The core knows no frames, so lines in another than the data's get a plan of their own, on first use."""
        if frame := frame_to_shift_to(self._options, *models):
            return self._derived(frame, partial(self._in_frame, frame))._core_for(*models)
        if ends := faded_ends(self._options, *models):
            if (key := str(ends)) not in self._others:
                self._others = {}
            return self._derived(key, partial(self._clipped, ends))._core
        return self._core

    def _derived(self, key: str, inputs: Callable[[], tuple[Rows, Options]]) -> "Plan":
        def prepare() -> Prepared:
            rows, options = inputs()
            return _prepared(rows, options), options

        if (other := self._others.get(key)) is None:
            identity = self._identity + key.encode()
            other = object.__new__(Plan)._adopt(*(prepared_once(identity, prepare) if self._is_received else prepare()))
            other._identity, other._is_received, other.profiling = identity, self._is_received, self.profiling
            self._others[key] = other
        return other

    def _in_frame(self, frame: str) -> tuple[Rows, Options]:
        if self._epochs is None:
            raise ValueError(
                f"the model is in the frame {frame}, but this plan's frequencies are in "
                f"{' and '.join(self._options.frames)} and can no longer be shifted; make it again with frame={frame!r}"
            )
        return shifted(Rows(self.shape, **self._core.data()), self._options, self._epochs, frame)

    def _clipped(self, ends: tuple[float, float]) -> tuple[Rows, Options]:
        columns = self._core.data()
        return Rows(self.shape, **columns | {"frequency": np.clip(columns["frequency"], *ends)}), self._options

    def _cores(self) -> list[_core.Plan]:
        return [self._core, *(core for other in [*self._others.values()] for core in other._cores())]

    def __repr__(self) -> str:
        if isinstance(self._core, _Unusable):
            return f"<Plan that cannot be used: {self._core.message}>"
        where = ", ".join(self.devices)
        nodes = "" if self.field_radius is None or self.gains else f" as {self.nodes} nodes"
        accuracy = f"{self.precision} precision, tolerance {self.tolerance:g}"
        effects = f", with {listed(self.effects)}" if self.effects else ""
        return f"<Plan of shape {self.shape}{nodes} on {where}, {accuracy}{effects}>"

    def __getstate__(self) -> dict[str, Any]:
        if isinstance(self._core, _Unusable):
            return self._core.state
        state: dict[str, Any] = {"identity": self._identity, "options": Options.stored(self._options)}
        state["epochs"] = self._epochs and self._epochs._asdict()
        if compressed := self._core.compressed():
            return pickling.versioned(state | {"compressed": compressed})
        return pickling.versioned(state | {"rows": {"shape": self.shape, **self._core.data()}})

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        state = pickling.unversioned(pickled)
        self._identity, self._options = state["identity"], Options.restored(state["options"])
        self._epochs = Epochs(**state["epochs"]) if state.get("epochs") else None
        self._others, self._is_received = {}, True
        try:
            self._core = prepared_once(self._identity, lambda: (_restored(state, self._options), self._options))[0]
        except ValueError as error:
            if "below 1 MHz" not in str(error):
                raise
            self._core = cast(_core.Plan, _Unusable(pickled, str(error)))

    def __copy__(self) -> "Plan":
        # A plan never changes, so it serves as its own copy.
        return self

    def __deepcopy__(self, memo: object) -> "Plan":
        return self


def new_plan(rows: Rows, options: Options, epochs: Epochs | None = None) -> Plan:
    """The constructor for the layers above. With `epochs` the rows can be shifted to another frame."""
    return object.__new__(Plan)._prepare(rows, options, epochs)


def sample(model: Model, u: Any, v: Any, **options: Any) -> Any:
    """The model's visibilities at (`u`, `v`), in one call. It takes the options of `Plan`, which repeats faster."""
    return Plan(u, v, **options).sample(model)


def enclosing_radius(
    model: Model, calibration: Calibration | None = None, *, field_centre: Any = (0.0, 0.0), tolerance: float = 1e-6
) -> float:
    """The least `field_radius` about `field_centre` that holds the model, or every walker of a batch, in radians.

    An image reaches to its corners and a profile to its last radius, whatever their values. A Gaussian reaches about
    7 σ, depending on the plan's `tolerance`. A calibration adds its longest offset.
    """
    options = Options(field_centre=field_centre, tolerance=tolerance)
    return _core.enclosing_radius(calibrated(model, calibration), options.for_core())


def devices() -> list[str]:
    """The devices that can be used, such as ``["cpu", "cuda:0"]``. It never raises; ``python -m cittert`` says why a
    GPU is not usable."""
    return _core.devices()
