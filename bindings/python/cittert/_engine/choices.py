"""A plan's options, as it stores them and as the core takes them."""

from collections.abc import Sequence
from typing import Any, Literal

from .._base import convert
from .beams import AiryBeam, GaussianBeam, core_beam
from .response import Hanning

Precision = Literal["single", "double"]
Beam = GaussianBeam | AiryBeam

# What format 1 of the pickle lacks, and what format 1.1 does. A plan that has just these is stored in the older one.
OF_OBSERVATIONS = {"exact_beam": False, "w_centre": (0.0, 0.0)}
OF_COMPRESSION = {"field_radius": None, "field_centre": (0.0, 0.0), "keep_channels": False}
# What format 1.3 lacks.
OF_RESPONSE = {"spectral_response": None}


def _pair(name: str, value: Any) -> tuple[float, float]:
    is_listed = isinstance(value, list | tuple)
    pair = convert.real(name, [convert.number(name, one) for one in value] if is_listed else value)
    if pair.shape != (2,):
        raise ValueError(f"{name} has shape {pair.shape}, but must be (dra, ddec)")
    return float(pair[0]), float(pair[1])


def choices(
    *,
    w_centre: Any = (0.0, 0.0),
    beam: Beam | Sequence[Beam] | None = None,
    exact_beam: bool = False,
    field_radius: Any = None,
    field_centre: Any = (0.0, 0.0),
    keep_channels: bool = False,
    spectral_response: Hanning | None = None,
    device: str | Sequence[str] = "cpu",
    precision: Precision = "double",
    tolerance: float | None = None,
    threads: int | None = None,
    memory_limit: float | None = None,
) -> dict[str, Any]:
    if not isinstance(spectral_response, Hanning | None):
        raise TypeError(f"spectral_response must be a Hanning, such as Hanning(binning=1), not {spectral_response!r}")
    return {
        "beam": tuple(beam) if isinstance(beam, list | tuple) else beam,
        "exact_beam": bool(exact_beam),
        "w_centre": _pair("w_centre", w_centre),
        "field_radius": None if field_radius is None else convert.number("field_radius", field_radius),
        "field_centre": _pair("field_centre", field_centre),
        "keep_channels": bool(keep_channels),
        "spectral_response": spectral_response,
        "device": [str(name) for name in (device if isinstance(device, list | tuple) else [device])],
        "precision": precision,
        "tolerance": None if tolerance is None else convert.number("tolerance", tolerance),
        "threads": None if threads is None else convert.count("threads", threads),
        "memory_limit": None if memory_limit is None else convert.count("memory_limit", memory_limit),
    }


def listed(beam: Any) -> Sequence[Any]:
    return beam if isinstance(beam, list | tuple) else [] if beam is None else [beam]


def for_core(options: dict[str, Any]) -> dict[str, Any]:
    beams, response = [core_beam(one) for one in listed(options["beam"])], options["spectral_response"]
    return options | {"beam": beams, "binning": response and response.binning}
