"""What a fit's data say of a model: its equations, its scatter, and the spots that it leaves."""

from __future__ import annotations

from typing import NamedTuple

from .._base.in_words import ANGLES, in_words
from .parameters import Floats


class Equations(NamedTuple):
    """The log-likelihood rises by about ``vector·x − x·matrix·x / 2``, for multiples x of some changes."""

    matrix: Floats
    vector: Floats


class Scatter(NamedTuple):
    """About one model, with an element for each dataset."""

    chi2: Floats
    counts: Floats
    rounding: float
    """A χ² that the errors of computing could give by themselves."""


class Spot(NamedTuple):
    """A round Gaussian that would lower χ²."""

    significance: float
    """Its flux over its error."""
    place: complex
    """East + i north, in radians."""
    sigma: float

    def __str__(self) -> str:
        where = in_words(ANGLES, self.place.real, self.place.imag, between=", ") if self.place else "the phase centre"
        size = f", about {in_words(ANGLES, 2.355 * self.sigma, digits=1)} wide" if self.sigma else ""
        return f"{self.significance:.1f} σ at {where}{size}"


class Spots(NamedTuple):
    """What stands out most in an image of the residuals."""

    found: list[Spot]
    threshold: float
    """The significance that noise all but never reaches."""

    @property
    def has_structure(self) -> bool:
        return bool(self.found) and abs(self.found[0].significance) > self.threshold


class TooWide(ValueError):
    """A trial model that would take very long, or that a plan with no rows cannot compute."""
