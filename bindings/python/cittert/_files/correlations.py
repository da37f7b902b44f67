"""What UVFITS and Measurement Sets share: choosing fields and windows, and reading in pieces."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.extras import require
from .._base.notices import warn
from .._data.centres import Centre, obstacle_to_aligning
from .._data.selection import as_list
from .intents import Intent

# Rows × channels × correlations read at once, which bounds the memory used beyond the result.
VALUES_PER_PIECE = 2_000_000


class Field(NamedTuple):
    name: str
    centre: Centre | None
    pointed_at: complex | None = 0j
    """Where the dishes point, east + i north of the centre; None if that is not known."""
    correlated_at: complex = 0j
    """Where the rows were correlated or last averaged, likewise."""


def plain_name(name: str) -> str:
    """A name without its padding. Programs in C end it with a NUL, and may leave anything after that."""
    return name.partition("\0")[0].strip()


def hands_are_summed(convention: object, keyword: str) -> bool:
    """Whether a file's `keyword`, None if it has none, declares I = XX + YY in place of I = (XX + YY) / 2."""
    declared = "avg" if convention is None else plain_name(str(convention)).lower()
    if declared not in ("avg", "sum"):
        warn(f"{keyword} is {convention!r}, neither 'avg' nor 'sum'; Stokes I is read as the parallel hands' mean")
    return declared == "sum"


class Scans(NamedTuple):
    """The chosen fields, each with the least wanted intent that is read in it."""

    last_intent: Mapping[int, int]

    def hold(self, fields: NDArray[Any], intents: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether they hold each row of these fields and intents."""
        held = np.zeros(len(fields), bool)
        for last in set(self.last_intent.values()):
            chosen = [field for field, own in self.last_intent.items() if own == last]
            held |= np.isin(fields, chosen) & (intents <= last)
        return held


@dataclass(frozen=True)
class Selection:
    """The caller's choice of fields, spectral windows and polarisation; None means the default."""

    field: int | str | Sequence[int | str] | None
    spw: int | Sequence[int] | None
    polarisation: str

    def scans(self, present: Mapping[int, Field], fields: NDArray[Any], intents: NDArray[Any]) -> Scans:
        """From the rows' fields and intents. By default they are the target's, or the next best if there is none."""
        best = dict.fromkeys(present, Intent.TARGET)
        for intent in (Intent.SETUP, Intent.CALIBRATOR, Intent.TARGET):
            best |= dict.fromkeys(np.unique(fields[intents == intent]).tolist(), intent)
        if self.field is None:
            first = min(best.values())
            chosen = {number: first for number in present if best[number] == first}
        else:
            named = [number for wanted in as_list(self.field, "field") for number in _matches(wanted, present)]
            chosen = {number: max(best[number], Intent.CALIBRATOR) for number in named}
        centres = [centre for number in chosen if (centre := present[number].centre) is not None]
        if obstacle := obstacle_to_aligning(centres):
            raise ValueError(f"the fields {obstacle}; choose one with field= from {_listing(present)}")
        return Scans(chosen)

    def windows(self, present: Sequence[int], raw: Collection[int] = ()) -> list[int]:
        """The chosen spectral windows, out of those that have rows. The `raw` ones must be named."""
        names = list(map(str, present))
        if self.spw is None:
            if usual := [window for window in present if window not in raw]:
                return usual
            raise ValueError(
                "there are only ALMA's CH_AVG, SQLD or WVR windows, which its pipeline does not calibrate; "
                f"to read them all the same, choose with spw= from {', '.join(names)}"
            )
        # As text, since CASA's users write numbers so too.
        wanted = list(map(str, as_list(self.spw, "spw")))
        for window in wanted:
            if window not in names:
                raise ValueError(f"there are no data for spectral window {window}; the windows are {', '.join(names)}")
        return [window for window in present if str(window) in wanted]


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


def pieces(rows: int, values_per_row: int, most_values: int | None = None) -> Iterator[slice]:
    """Cut `rows` rows into runs that are small enough to hold at once."""
    step = max(1, (most_values or VALUES_PER_PIECE) // max(1, values_per_row))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def progress_bar(rows: int, action: str, shown: bool, extra: str) -> Any:
    """A bar that appears only once the work has taken a while."""
    return require("tqdm", extra).tqdm(total=rows, desc=action, unit=" rows", delay=0.5, disable=not shown)
