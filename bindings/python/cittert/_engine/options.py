"""A plan's options, as one checked object."""

from __future__ import annotations

from dataclasses import dataclass, fields
from itertools import zip_longest
from typing import Any, Literal, TypeVar

from .._base import convert
from .._base.frames import checked_frame
from .gains import Gains, Legend, core_priors
from .instrument import Beam, Channels, Hanning, Smearing, core_beam, core_setup

Precision = Literal["single", "double"]
Setup = tuple[Smearing, tuple[float, float], Channels]
_Options = TypeVar("_Options", bound="Options")

# The keywords of a plan that hold a value for each row, and so are no options.
COLUMNS = ("frequency", "w", "pointing", "dataset", "setup", "spectrum", "channel", "interval")
SMOOTHED = "smoothed channels"
GAINS = "antenna gains"


@dataclass(frozen=True, kw_only=True)
class Options:
    """All of a plan but its rows. `Plan` describes the fields, which may be given in any form that it takes."""

    # The instrument.
    beam: Beam | tuple[Beam, ...] | None = None
    exact_beam: bool | None = None
    w_centre: tuple[float, float] = (0.0, 0.0)
    spectral_response: Hanning | None = None
    smearing: tuple[Smearing, ...] = ()
    correlations: tuple[tuple[float, float], ...] = ()
    """For each setup, those of a channel's noise with its next two, which a continuum's weights allow for."""
    channels: tuple[Channels, ...] = ()
    """For each setup, what a line is averaged over."""
    frames: tuple[str, ...] = ()
    """Those of the frequencies."""
    frame: str | None = "auto"
    """The one that they are shifted to: by default each model's, and with None none."""
    shifted_band: tuple[float, float] | None = None
    """The lowest and the highest of them, if they have been shifted."""
    gains: Gains | None = None
    legend: Legend | None = None
    """Set with `gains`, once the rows are known."""
    only: str | None = None
    """The one kind of closure quantity to compare, if each baseline also has a free amplitude or a free phase."""
    # Compression.
    field_radius: float | None = None
    field_centre: tuple[float, float] = (0.0, 0.0)
    keep_channels: bool = False
    # Where and how to compute.
    device: tuple[str, ...] = ("cpu",)
    precision: Precision = "double"
    tolerance: float | None = None
    threads: int | None = None
    memory_limit: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(response := self.spectral_response, Hanning | None):
            raise TypeError(f"spectral_response must be a Hanning, such as Hanning(binning=1), not {response!r}")
        if not isinstance(self.gains, Gains | None):
            raise TypeError(f"gains must be Gains, such as Gains(phase=20 * deg), not {self.gains!r}")
        smearing = self.smearing or ()
        devices = self.device if isinstance(self.device, list | tuple) else [self.device]
        vars(self).update(
            beam=tuple(self.beam) if isinstance(self.beam, list) else self.beam,
            exact_beam=None if self.exact_beam is None else bool(self.exact_beam),
            smearing=tuple(smearing) if isinstance(smearing, list | tuple) else (smearing,),
            frame=self.frame if self.frame == "auto" else checked_frame(self.frame or None),
            w_centre=_pair("w_centre", self.w_centre),
            field_radius=None if self.field_radius is None else convert.number("field_radius", self.field_radius),
            field_centre=_pair("field_centre", self.field_centre),
            keep_channels=bool(self.keep_channels),
            device=tuple(map(str, devices)),
            tolerance=None if self.tolerance is None else convert.number("tolerance", self.tolerance),
            threads=None if self.threads is None else convert.count("threads", self.threads),
            memory_limit=None if self.memory_limit is None else convert.count("memory_limit", self.memory_limit),
        )

    @property
    def beams(self) -> tuple[Beam, ...]:
        return self.beam if isinstance(self.beam, tuple) else () if self.beam is None else (self.beam,)

    @property
    def setups(self) -> list[Setup]:
        return [
            (Smearing() if smearing is None else smearing, correlations or (0.0, 0.0), channels or (0.0, None))
            for smearing, correlations, channels in zip_longest(self.smearing, self.correlations, self.channels)
        ]

    def effects(self, has_w: bool) -> list[str]:
        """What is modelled of the telescope, in words."""
        beams = f"{len(self.beams)} primary beams" if len(self.beams) > 1 else "the primary beam"
        effects = {
            beams + " at centres alone" * (self.exact_beam is False): self.beams,
            "w": has_w,
            "smearing": any(one.channel_width or one.integration_time for one in self.smearing),
            SMOOTHED: self.spectral_response or any(map(any, self.correlations)),
            GAINS: self.gains,
        }
        return [name for name, is_modelled in effects.items() if is_modelled]

    def bare(self) -> Options:
        """The options of a plan that computes as this one does, with no instrument and no compression."""
        return Options(
            device=self.device,
            precision=self.precision,
            tolerance=self.tolerance,
            threads=self.threads,
            memory_limit=self.memory_limit,
        )

    def for_core(self) -> dict[str, Any]:
        beams, binning = list(map(core_beam, self.beams)), self.spectral_response and self.spectral_response.binning
        setups = [core_setup(*setup) for setup in self.setups]
        priors = self.gains and self.legend and core_priors(self.gains, self.legend, self.only)
        return vars(self) | {"beam": beams, "setups": setups, "binning": binning, "priors": priors}

    @classmethod
    def stored(cls, options: Options) -> dict[str, Any]:
        """The fields of this class as a pickle holds them, which names no private class."""
        return {field.name: getattr(options, field.name) for field in fields(cls)}

    @classmethod
    def restored(cls: type[_Options], state: dict[str, Any]) -> _Options:
        # Format 1 took the beam at centres alone.
        return cls(**{"exact_beam": False, **state})


def _pair(name: str, value: Any) -> tuple[float, float]:
    if isinstance(value, list | tuple) and len(value) == 2:
        return convert.number(name, value[0]), convert.number(name, value[1])
    pair = convert.real(name, value)
    if pair.shape != (2,):
        raise ValueError(f"{name} has shape {pair.shape}, but must be (dra, ddec)")
    return float(pair[0]), float(pair[1])
