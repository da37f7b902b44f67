"""How a correlator mixes neighbouring channels."""

from dataclasses import dataclass

from .._base import convert, pickling


@dataclass(frozen=True)
class Hanning(pickling.Record):
    """Channels that were Hanning-smoothed, as ALMA's are, and then averaged in bins.

    As a plan's `spectral_response`, it smooths a cube's planes likewise, and has χ² use the channels' covariance.

    Args:
        binning: The channels in each bin; 1 for none.
    """

    __module__ = "cittert"

    binning: int = 1

    def __post_init__(self) -> None:
        binning = convert.count("binning", self.binning)
        if binning >= 2**32:
            raise ValueError(f"binning is {binning}, more channels than any spectrum has")
        object.__setattr__(self, "binning", binning)

    def __getstate__(self) -> dict[str, float]:
        return super().__getstate__() | {"format": pickling.WITH_RESPONSE}
