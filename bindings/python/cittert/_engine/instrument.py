"""What a telescope does to the sky: its primary beams, and the mixing of its channels."""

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
    """

    __module__ = "cittert"

    diameter: Any
    dra: Any = 0.0
    ddec: Any = 0.0
    blockage: Any = 0.0


Beam = GaussianBeam | AiryBeam


@dataclass(frozen=True)
class Hanning(Record):
    """Channels that were Hanning-smoothed, as ALMA's are, and then averaged in bins.

    As a plan's `spectral_response`, it smooths a cube's planes likewise, and has χ² use the channels' covariance.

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
        return _core.Beam.airy(number("diameter", beam.diameter), number("blockage", beam.blockage), *pointing)
    reference = None if beam.reference_frequency is None else number("reference_frequency", beam.reference_frequency)
    return _core.Beam.gaussian(number("fwhm", beam.fwhm), reference, *pointing)
