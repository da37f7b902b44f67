"""All that a fit knows of its data. Another kind of data needs only another class with these members."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

from .._base.in_words import ANGLES, in_words
from .._data.totals import Band
from .._engine.gain_solutions import GainSolutions
from .._engine.plan import Plan
from .function import Sky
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


class Measurements(Protocol):
    """A model that cannot be computed raises ValueError."""

    @property
    def plan(self) -> Plan:
        """The plan that computes the models at present."""

    @property
    def effects(self) -> list[str]:
        """What is modelled of the telescope."""

    def whole_plan(self) -> Plan:
        """The same on the data's own rows."""

    @property
    def count(self) -> int:
        """The real numbers that are fitted."""

    @property
    def band(self) -> Band | None:
        """None if the data have no frequencies, or cannot see a spectrum that all components share."""

    def prepare(self, sky: Sky, ahead: int) -> bool:
        """Prepares for `ahead` more models like these. Returns whether earlier likelihoods no longer compare."""

    def copy(self) -> Measurements:
        """A copy whose `prepare` leaves this one as it is."""

    def chi2(self, sky: Sky) -> Any:
        """A number, or one for each walker of a batch."""

    def marginal_chi2(self, sky: Sky) -> float:
        """Of one model, with the determinant of any gains."""

    def admit(self, batch: Sky, walkers: int) -> None:
        """Raises `TooWide` for trial models that are not to be computed."""

    def log_likelihoods(self, batch: Sky) -> Floats: ...

    def scatter(self, sky: Sky) -> Scatter: ...

    def find_gains(self, sky: Sky) -> bool:
        """Turns on gains that were left to the data, if this model's residuals hold them. Returns whether it did."""

    def fit_widths(self, sky: Sky) -> bool:
        """Gives such gains the priors that suit this model. Returns whether that changed them."""

    @property
    def fitted_widths(self) -> int:
        """How many widths those priors have."""

    def gains(self, sky: Sky) -> GainSolutions | None: ...

    def spots(self, sky: Sky, around: Sky, each: int) -> Spots | None:
        """Up to `each` for each of a ladder of sizes, near the model `around`. None if the data make no image."""

    def normal_equations(self, batch: Sky, walkers: int, centre: Sky) -> Equations:
        """The equations of the changes from one model to each walker of a batch."""

    def signal(self, batch_of_one: Sky, centre: Sky) -> float:
        """The norm of one model's prediction, in units of the noise. Its rounding errors are proportional to that."""

    def is_blind_to(self, batch_of_one: Sky, centre: Sky) -> bool | None:
        """Whether a change is of a kind that these data cannot see, or None if it is too small to tell."""

    def notes(self, best: Sky) -> list[str]:
        """What the user should know about how this model was computed."""

    def about_degeneracy(self) -> str:
        """What to do about parameters that these data leave free, as a sentence with no full stop."""
