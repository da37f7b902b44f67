"""Primary beams."""

from dataclasses import dataclass
from typing import Any

from .. import _core
from .._base.convert import number
from .._base.pickling import WITH_OBSERVATIONS, Record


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
        diameter: That of the dish, in metres. ALMA's act as 10.7 and 6.25, each with a blockage of 0.75.
        dra, ddec: Where it points, in radians to the east and to the north of the phase centre.
        blockage: The diameter that is blocked in its middle, in metres.
    """

    __module__ = "cittert"

    diameter: Any
    dra: Any = 0.0
    ddec: Any = 0.0
    blockage: Any = 0.0

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"format": WITH_OBSERVATIONS} if self.blockage else state


def core_beam(beam: GaussianBeam | AiryBeam) -> _core.Beam:
    if not isinstance(beam, GaussianBeam | AiryBeam):
        raise TypeError(f"beam must be a GaussianBeam or an AiryBeam, or a list of them, not {type(beam).__name__}")
    pointing = number("dra", beam.dra), number("ddec", beam.ddec)
    if isinstance(beam, AiryBeam):
        return _core.Beam.airy(number("diameter", beam.diameter), number("blockage", beam.blockage), *pointing)
    reference = None if beam.reference_frequency is None else number("reference_frequency", beam.reference_frequency)
    return _core.Beam.gaussian(number("fwhm", beam.fwhm), reference, *pointing)
