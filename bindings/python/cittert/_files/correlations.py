"""What UVFITS and Measurement Sets share: choosing fields, windows and hands, and reducing them to one table."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._extras import require
from .._warnings import warn
from .columns import Columns

# Rows × channels × correlations read at once, which bounds the memory used beyond the result.
VALUES_PER_PIECE = 2_000_000
_SAME_CENTRE = 1e-10  # radians: 0.02 mas
_PARALLEL_HANDS = ("XX", "YY", "RR", "LL")


class Field(NamedTuple):
    name: str
    ra: float
    dec: float
    # What the centre moves with, such as a planet, and None if it is fixed. ra and dec may be offsets from that.
    motion: Hashable = None


def plain_name(name: str) -> str:
    """A name without its padding. Programs in C end it with a NUL, and may leave anything after that."""
    return name.partition("\0")[0].strip()


def hands_are_summed(convention: object, keyword: str) -> bool:
    """Whether a file's `keyword`, None if it has none, declares I = XX + YY in place of I = (XX + YY) / 2."""
    declared = "avg" if convention is None else plain_name(str(convention)).lower()
    if declared not in ("avg", "sum"):
        warn(f"{keyword} is {convention!r}, neither 'avg' nor 'sum'; Stokes I is read as the parallel hands' mean")
    return declared == "sum"


class Hands(NamedTuple):
    """The correlations to average, and the factor that turns their mean into the polarisation asked for."""

    positions: list[int]
    factor: float = 1.0


@dataclass(frozen=True)
class Selection:
    """The caller's choice of fields, spectral windows and polarisation; None means all."""

    field: int | str | Sequence[int | str] | None
    spw: int | Sequence[int] | None
    polarisation: str

    def fields(self, present: Mapping[int, Field]) -> list[int]:
        """The numbers of the chosen fields, out of those that have rows."""
        if self.field is None:
            chosen = list(present)
        else:
            chosen = [number for wanted in _as_list(self.field, "field") for number in _matches(wanted, present)]
        first, *others = (present[number] for number in chosen)
        listing = _listing(present)
        if any(other.motion != first.motion for other in others):
            raise ValueError(f"the fields do not follow the same moving target; choose one with field= from {listing}")
        if any(_separation(first, other) > _SAME_CENTRE for other in others):
            raise ValueError(
                f"the fields have different phase centres; choose one with field= from {listing}. "
                "To combine them, read each, shift them to one centre and join them"
            )
        return chosen

    def windows(self, present: Sequence[int]) -> list[int]:
        """The chosen spectral windows, out of those that have rows."""
        names = list(map(str, present))
        # As text, since CASA's users write numbers so too.
        wanted = names if self.spw is None else list(map(str, _as_list(self.spw, "spw")))
        for window in wanted:
            if window not in names:
                raise ValueError(f"there are no data for spectral window {window}; the windows are {', '.join(names)}")
        return [window for window in present if str(window) in wanted]

    def hands(self, names: Sequence[str], summed: bool) -> Hands:
        """The chosen correlations, out of `names`. If they are `summed`, each parallel hand holds half of I."""
        wanted = self.polarisation
        if wanted in names:
            return Hands([names.index(wanted)])
        parallel = [index for index, name in enumerate(names) if name in _PARALLEL_HANDS]
        if wanted == "I" and parallel:
            return Hands(parallel, 2.0 if summed else 1.0)
        missing = "no Stokes I and no parallel hand" if wanted == "I" else f"no polarisation {wanted}"
        raise ValueError(f"there is {missing}; choose from {', '.join(names)} with polarisation=")


def _as_list(choice: Any, name: str) -> list[int | str]:
    choices = [choice] if np.ndim(choice) == 0 else list(choice)
    if not choices:
        raise ValueError(f"{name}= is empty")
    return [str(one) if isinstance(one, str) else operator.index(one) for one in choices]


def _matches(wanted: int | str, present: Mapping[int, Field]) -> list[int]:
    """A number means a field's number and text its name, but either stands for the other if it must."""
    text = plain_name(str(wanted))
    named = [number for number, field in present.items() if field.name == text]
    numbered = [number for number in present if str(number) == text]
    if not (named or numbered):
        raise ValueError(f"there are no data for field {text!r}; the fields are {_listing(present)}")
    if isinstance(wanted, int):
        return numbered or named
    if named and numbered and numbered[0] not in named:
        warn(f"field={text!r} is read as the name of field {named[0]}; for field number {text}, give field={text}")
    return named or numbered


def _listing(present: Mapping[int, Field]) -> str:
    return ", ".join(f"{number} ({field.name})" for number, field in present.items())


def _separation(a: Field, b: Field) -> float:
    return float(np.hypot(np.angle(np.exp(1j * (a.ra - b.ra))) * np.cos(a.dec), a.dec - b.dec))


def pieces(rows: int, values_per_row: int) -> Iterator[slice]:
    """Cut `rows` rows into runs that are small enough to hold at once."""
    step = max(1, VALUES_PER_PIECE // max(1, values_per_row))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def progress_bar(rows: int, action: str, shown: bool, extra: str) -> Any:
    """A bar that appears only once the work has taken a while."""
    return require("tqdm", extra).tqdm(total=rows, desc=action, unit=" rows", delay=0.5, disable=not shown)


class Collector:
    """Gathers pieces of (rows, channels, hands) into flat columns of the samples that are not flagged."""

    def __init__(self) -> None:
        self._columns: list[list[NDArray[Any]]] = [[], [], [], [], []]
        self._not_finite = 0

    def add(
        self,
        light_seconds: NDArray[Any],
        frequency: NDArray[Any],
        vis: NDArray[Any],
        weights: NDArray[Any],
        factor: float,
    ) -> NDArray[np.bool_]:
        """Take a piece, and return which of its (rows, channels) were kept.

        `light_seconds` is (rows, 2): the baselines' u and v. A weight that is not positive is a flag.
        `factor` multiplies the mean of the hands, and so its noise.
        """
        unflagged = ~(weights <= 0)
        finite = np.isfinite(vis) & np.isfinite(weights) & np.isfinite(light_seconds).all(axis=1)[:, None, None]
        self._not_finite += int(np.count_nonzero(unflagged & ~finite))
        good = unflagged & finite
        kept = np.asarray(good.any(axis=2))
        weights = np.where(good, weights, 0)[kept].astype(np.float64)
        total = weights.sum(axis=1)
        mean = (np.where(good, vis, 0)[kept] * (weights / total[:, None])).sum(axis=1)
        frequency = np.broadcast_to(frequency, kept.shape)[kept]
        u, v = light_seconds[np.nonzero(kept)[0]].T * frequency
        for column, values in zip(self._columns, (u, v, mean * factor, total / factor**2, frequency), strict=True):
            column.append(values)
        return kept

    def finish(self) -> Columns:
        if self._not_finite:
            warn(f"left out {self._not_finite} values that are not flagged but are NaN or inf")
        if not any(len(piece) for piece in self._columns[0]):
            raise ValueError("nothing is left: all that was selected is flagged, of zero weight or an autocorrelation")
        # One column at a time, so that only one is ever held twice.
        return Columns._make(np.concatenate(self._columns.pop(0)) for _ in Columns._fields)
