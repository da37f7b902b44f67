"""What a telescope does to the sky: its primary beams, its smearing, and the mixing of its channels."""

from dataclasses import dataclass
from typing import Any

from .. import _core
from .._base.convert import count, number
from .._base.pickling import Record


@dataclass(frozen=True)
class GaussianBeam(Record):
    """A Gaussian primary beam, which is the same for every row unless it has a `reference_frequency`.

    Args:
        fwhm: Its full width at half maximum, in radians.
        reference_frequency: In Hz. With one, `fwhm` is the width there and the beam narrows as 1 / frequency.
        dra, ddec: Where it points, in radians to the east and to the north of the phase centre.
    """

    __module__ = "cittert"

    fwhm: Any
    reference_frequency: Any = None
    dra: Any = 0.0
    ddec: Any = 0.0


@dataclass(frozen=True)
class AiryBeam(Record):
    """The primary beam (2 J₁(x) / x)² of a uniformly lit dish. It needs a plan with frequencies.

    Args:
        diameter: The dish's, in metres. ALMA's act as 10.7 and 6.25, each with a blockage of 0.75.
        dra, ddec: Where it points, in radians to the east and to the north of the phase centre.
        blockage: The diameter that is blocked in its middle, in metres.
        other_dish: For baselines between unlike dishes, the (diameter, blockage) of the other. Their voltage patterns
            are multiplied.
        trusted_above: Says that the pattern is a guess, which holds only above this response. A component with over 1%
            of its flux farther out is then an error.
    """

    __module__ = "cittert"

    diameter: Any
    dra: Any = 0.0
    ddec: Any = 0.0
    blockage: Any = 0.0
    other_dish: tuple[Any, Any] | None = None
    trusted_above: float = 0.0


Beam = GaussianBeam | AiryBeam
# The step from one channel to the next in Hz, or 0; and how many smoothed ones make up each, or 0, or None if unknown.
Channels = tuple[float, int | None]


@dataclass(frozen=True)
class Smearing(Record):
    """Rows that are means over a channel and an integration, which smears a source far from their centre.

    A plan computes that mean to 1e-3 of the model's flux.

    Args:
        channel_width: In Hz. It needs a plan with frequencies.
        integration_time: In seconds. Without a w, a row's is taken as 0 as the Earth turns it.
        declination: That of the phase centre, in radians. An `integration_time` needs it.
        dra, ddec: Where the rows were correlated or averaged, in radians from their present phase centre.
        averaged_from: For averages of rows that had been made about another centre, those rows' own `Smearing`.
    """

    __module__ = "cittert"

    channel_width: Any = 0.0
    integration_time: Any = 0.0
    declination: Any = None
    dra: Any = 0.0
    ddec: Any = 0.0
    averaged_from: "Smearing | None" = None


@dataclass(frozen=True)
class Hanning(Record):
    """Channels that were Hanning-smoothed, as ALMA's are, and then averaged in bins.

    As a plan's `spectral_response`, it smooths a line likewise, and has χ² use the channels' covariance.

    Args:
        binning: The channels in each bin; 1 for none.
    """

    __module__ = "cittert"

    binning: int = 1

    def __post_init__(self) -> None:
        binning = count("binning", self.binning)
        if binning >= 2**32:
            raise ValueError(f"binning is {binning}, more channels than any spectrum has")
        object.__setattr__(self, "binning", binning)


def core_beam(beam: Beam) -> _core.Beam:
    if not isinstance(beam, Beam):
        raise TypeError(f"beam must be a GaussianBeam or an AiryBeam, or a list of them, not {type(beam).__name__}")
    pointing = number("dra", beam.dra), number("ddec", beam.ddec)
    if isinstance(beam, AiryBeam):
        dishes = (beam.diameter, beam.blockage), beam.other_dish or (beam.diameter, beam.blockage)
        if not (isinstance(dishes[1], tuple | list) and len(dishes[1]) == 2):
            raise TypeError(f"other_dish is {beam.other_dish!r}, but must be (diameter, blockage)")
        own, other = ((number("diameter", dish[0]), number("blockage", dish[1])) for dish in dishes)
        return _core.Beam.airy(own, other, number("trusted_above", beam.trusted_above), *pointing)
    reference = None if beam.reference_frequency is None else number("reference_frequency", beam.reference_frequency)
    return _core.Beam.gaussian(number("fwhm", beam.fwhm), reference, *pointing)


def core_setup(smearing: Smearing, correlations: tuple[float, float], channels: Channels) -> tuple[Any, ...]:
    def spans_and_centre(one: Smearing) -> list[float]:
        if not isinstance(one, Smearing):
            raise TypeError(f"smearing must be a Smearing, or a list of them, not {type(one).__name__}")
        return [number(name, getattr(one, name)) for name in ("channel_width", "integration_time", "dra", "ddec")]

    own, first = spans_and_centre(smearing), spans_and_centre(smearing.averaged_from or Smearing())
    if own[1] and smearing.declination is None:
        raise ValueError("an integration_time needs the declination of the phase centre, in radians")
    declination = 0.0 if smearing.declination is None else number("declination", smearing.declination)
    return own, first, declination, correlations, channels
