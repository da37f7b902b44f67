"""The plan: data prepared once, on which models are evaluated."""

import os
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _convert, _core, _frameworks, _pickling
from ._beams import AiryBeam, GaussianBeam, core_beam
from ._device_array import wrapped
from ._models import Model, Origin, Sum
from ._results import Gradient, Stats

Precision = Literal["single", "double"]

# The plans that this process has unpickled, least recently used first, each with the bytes it held when new.
# Single dictionary operations need no lock, which a fork could leave held.
_received: dict[tuple[int, bytes], tuple[_core.Plan, int]] = {}
_MOST_RECEIVED = 16
_MOST_RECEIVED_BYTES = 4 << 30


def _prepared(rows: _convert.Rows, options: dict[str, Any]) -> _core.Plan:
    beam = None if options["beam"] is None else core_beam(options["beam"])
    with _convert.indices_in(rows.shape):
        return _core.Plan(rows.shape, rows, options | {"beam": beam})


def _prepared_once(identity: bytes, rows: _convert.Rows, options: dict[str, Any]) -> _core.Plan:
    # A forked child does not take over its parent's entries: it chooses its own device.
    key = os.getpid(), identity
    entry = _received.pop(key, None)
    if entry is None:
        core = _prepared(rows, options)
        stats = core.stats()
        entry = core, stats["host_memory"] + stats["device_memory"]
    _received[key] = entry
    held = 0
    for newer, (other, (_, size)) in enumerate(reversed(_received.copy().items())):
        held += size
        if newer and (newer >= _MOST_RECEIVED or held > _MOST_RECEIVED_BYTES):
            _received.pop(other, None)
    return entry[0]


class Plan:
    """An observation, copied and prepared once so that each model costs little.

    Calls release the GIL, and many threads may share one plan. A plan pickles.

    Args:
        u, v: The baselines in wavelengths, of any one shape.
        vis: The observed visibilities in Jy, of that shape. A plan that only samples needs none.
        weights: 1 / σ² of the real part and of the imaginary part, broadcast against `u`. A row of weight 0, or
            masked in any argument, is left out of χ².
        frequency: That of each row in Hz, broadcast against `u`; for cubes, spectral indices and beams that scale.
        beam: The primary beam that attenuates every model.
        device: "cpu", "cuda", "cuda:N", a list of those, or "auto".
        precision: "double" or "single".
        tolerance: The largest error of a visibility, as a fraction of the model's summed absolute flux.
            Double: 1e-6 by default, down to 1e-12. Single: 1e-4 by default, down to 1e-5.
        threads: Host threads for each call. By default OpenMP's number, or one in a pool's worker.
        memory_limit: The bytes that a call may work in on each device. By default a share of what is free.
    """

    __module__ = "cittert"
    __slots__ = ("__weakref__", "_core", "_identity", "_options")

    def __init__(
        self,
        u: Any,
        v: Any,
        vis: Any = None,
        weights: Any = None,
        *,
        frequency: Any = None,
        beam: GaussianBeam | AiryBeam | None = None,
        device: str | Sequence[str] = "cpu",
        precision: Precision = "double",
        tolerance: float | None = None,
        threads: int | None = None,
        memory_limit: float | None = None,
    ) -> None:
        self._options: dict[str, Any] = {
            "beam": beam,
            "device": [str(name) for name in (device if isinstance(device, list | tuple) else [device])],
            "precision": precision,
            "tolerance": None if tolerance is None else _convert.number("tolerance", tolerance),
            "threads": None if threads is None else _convert.count("threads", threads),
            "memory_limit": None if memory_limit is None else _convert.count("memory_limit", memory_limit),
        }
        self._core = _prepared(_convert.rows(u, v, vis, weights, frequency), self._options)
        self._identity = os.urandom(16)

    def chi2(self, model: Model) -> Any:
        """``Σ w |V_obs − V|²``: a float, or for a batch an array with one for each walker."""
        return self._core.chi2(model)

    def sample(self, model: Model, *, out: Any = None, on_device: bool = False) -> Any:
        """The model's visibilities in Jy, in the shape of `u`, after a leading axis for a batch.

        Args:
            out: A contiguous complex array to fill and return: NumPy's, CuPy's or PyTorch's, in either precision.
                Without one, the result has the plan's precision.
            on_device: Leaves the result on the plan's GPU, as a `DeviceArray`.
        """
        if out is None:
            return wrapped(self._core.sample(model, None, bool(on_device)))
        if on_device:
            raise ValueError("give out or on_device=True, not both")
        self._core.sample(model, _frameworks.writable(out), False)
        return out

    def gradient(self, model: Model) -> tuple[Any, Any]:
        """χ², and its exact derivatives as a `Gradient`, or as a tuple of them for a sum.

        In a batch every derivative has the batch axis, those of shared fields too. The derivative of an array on
        a GPU is a `DeviceArray` there.
        """
        chi2, parts = self._core.gradient(model, None)
        gradients = tuple(Gradient(**{name: wrapped(value) for name, value in part.items()}) for part in parts)
        return chi2, gradients if isinstance(model, Sum) else gradients[0]

    def dirty_image(
        self, shape: int | tuple[int, int], pixel_size: Any, model: Model | None = None, *, origin: Origin = "upper"
    ) -> NDArray[np.float64]:
        """The weighted dirty image of the data, or of the data less `model`, in Jy/beam and laid out as an `Image`."""
        size = _convert.number("pixel_size", pixel_size)
        return self._core.dirty_image(_convert.image_shape(shape), size, model, origin)

    def stats(self) -> Stats:
        """Calls made, bytes copied, memory held and, while `profiling` is on, the time in each stage."""
        return Stats(**self._core.stats())

    @property
    def profiling(self) -> bool:
        """Set it to have `stats` time each stage. That stops the stages from overlapping on a GPU."""
        return self._core.profiling

    @profiling.setter
    def profiling(self, on: bool) -> None:
        self._core.set_profiling(bool(on))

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
        return "single" if self._options["precision"] == "single" else "double"

    @property
    def tolerance(self) -> float:
        return self._core.tolerance

    @property
    def threads(self) -> int:
        """The host threads that a call from this thread would use now."""
        return self._core.threads

    @property
    def beam(self) -> GaussianBeam | AiryBeam | None:
        beam: GaussianBeam | AiryBeam | None = self._options["beam"]
        return beam

    def __repr__(self) -> str:
        where = ", ".join(self.devices)
        return f"<Plan of shape {self.shape} on {where}, {self.precision} precision, tolerance {self.tolerance:g}>"

    def __getstate__(self) -> dict[str, Any]:
        rows = {"shape": self.shape, **self._core.data()}
        return _pickling.versioned({"identity": self._identity, "rows": rows, "options": self._options})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = _pickling.unversioned(state)
        self._identity, self._options = state["identity"], state["options"]
        self._core = _prepared_once(self._identity, _convert.Rows(**state["rows"]), self._options)

    def __copy__(self) -> "Plan":
        # A plan never changes, so it serves as its own copy.
        return self

    def __deepcopy__(self, memo: object) -> "Plan":
        return self


def sample(model: Model, u: Any, v: Any, **options: Any) -> Any:
    """The model's visibilities at (`u`, `v`), in one call. It takes the options of `Plan`, which repeats faster."""
    return Plan(u, v, **options).sample(model)


def devices() -> list[str]:
    """The devices that can be used, such as ``["cpu", "cuda:0"]``. ``python -m cittert`` says why a GPU is not."""
    return _core.devices()
