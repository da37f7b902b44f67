"""Phase centres: directions on the sphere, each with its axes of u, v and w."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.notices import warn

_SAME = 1e-10  # radians: 0.02 mas
# The frames in which v points to the frame's own north. "" is a frame that nobody stated.
_EQUATORIAL = ("", "ICRS", "J2000", "B1950")


class Centre(NamedTuple):
    ra: float
    dec: float
    frame: str = ""
    # What the centre moves with, such as a planet, and "" if it is fixed. ra and dec may be offsets from that.
    motion: str = ""

    @property
    def is_fixed_ra_and_dec(self) -> bool:
        return not self.motion and self.frame in _EQUATORIAL

    def axes(self) -> NDArray[np.float64]:
        """The unit vectors to the east, to the north and towards the centre, as rows."""
        sin_ra, cos_ra, sin_dec, cos_dec = np.sin(self.ra), np.cos(self.ra), np.sin(self.dec), np.cos(self.dec)
        return np.array(
            [
                [-sin_ra, cos_ra, 0.0],
                [-sin_dec * cos_ra, -sin_dec * sin_ra, cos_dec],
                [cos_dec * cos_ra, cos_dec * sin_ra, sin_dec],
            ]
        )

    def distance(self, other: Centre) -> float:
        """The chord between the two, which for small angles is the angle."""
        return float(np.linalg.norm(self.axes()[2] - other.axes()[2]))

    def coincides(self, other: Centre) -> bool:
        return self.distance(other) <= _SAME

    def at(self, offset: complex) -> Centre:
        """The direction whose cosines about this one are east + i north."""
        return self._towards(cosines(offset) @ self.axes()) if offset else self

    def before(self, offset: complex) -> Centre:
        """The direction about which this one is at `offset`."""
        if not offset:
            return self
        east, north, up = cosines(offset)
        dec = np.arcsin(np.sin(self.dec) / np.hypot(north, up)) - np.arctan2(north, up)
        ra = self.ra - np.arctan2(east, up * np.cos(dec) - north * np.sin(dec))
        return self._replace(ra=float(ra), dec=float(dec))

    def _towards(self, vector: NDArray[np.float64]) -> Centre:
        x, y, z = vector
        # Files give right ascensions from -π or from 0, and the result stays beside the one given.
        ra = self.ra + np.angle((x + 1j * y) * np.exp(-1j * self.ra))
        return self._replace(ra=float(ra), dec=float(np.arctan2(z, np.hypot(x, y))))


def cosines(offset: complex) -> NDArray[np.float64]:
    """(l, m, n) for the offset l + im."""
    return np.array([offset.real, offset.imag, np.sqrt(max(0.0, 1 - abs(offset) ** 2))])


def mean_centre(centres: Sequence[Centre]) -> Centre:
    """A direction that is listed twice counts once."""
    vectors = np.array([centre.axes()[2] for centre in centres])
    distinct = [vectors[0]]
    for vector in vectors[1:]:
        if np.linalg.norm(np.array(distinct) - vector, axis=1).min() > _SAME:
            distinct.append(vector)
    return centres[0] if len(distinct) == 1 else centres[0]._towards(np.sum(distinct, axis=0))


def obstacle_to_aligning(centres: Sequence[Centre]) -> str | None:
    """Why data about these centres cannot be turned to one, if they cannot. It completes "the fields ..."."""
    if not centres:
        return None
    first = centres[0]
    if any(centre.motion != first.motion for centre in centres):
        return "do not follow the same moving target"
    frames = sorted({centre.frame for centre in centres} - {""})
    if len(frames) > 1 and frames != ["ICRS", "J2000"]:
        return f"have their directions in different frames ({', '.join(frames)})"
    if all(centre.is_fixed_ra_and_dec for centre in centres) or all(map(first.coincides, centres)):
        return None
    setting = "about a moving target" if first.motion else f"in the frame {frames[0]}"
    return f"have different phase centres {setting}, where they cannot be turned to one"


def warn_of_mixed_frames(centres: Sequence[Centre]) -> None:
    # Converting would add an error: an array's astrometry comes from ICRS calibrators, whichever name it records.
    if {"ICRS", "J2000"} <= {centre.frame for centre in centres}:
        warn(
            "some phase centres are in J2000 and others in ICRS. They are taken as one frame, as ALMA means them; "
            "if J2000 is meant strictly they are up to 0.03 arcsec apart, which a Calibration's dra and ddec can fit"
        )
