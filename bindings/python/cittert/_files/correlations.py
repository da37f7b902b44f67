"""What UVFITS and Measurement Sets share: choosing fields and windows, and reading in pieces."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._base.extras import require
from .._base.notices import warn
from .._data.centres import Centre, obstacle_to_aligning
from .._data.selection import as_list

# Rows × channels × correlations read at once, which bounds the memory used beyond the result.
VALUES_PER_PIECE = 2_000_000


class Field(NamedTuple):
    name: str
    centre: Centre | None
    was_rephased: bool = False


def plain_name(name: str) -> str:
    """A name without its padding. Programs in C end it with a NUL, and may leave anything after that."""
    return name.partition("\0")[0].strip()


def hands_are_summed(convention: object, keyword: str) -> bool:
    """Whether a file's `keyword`, None if it has none, declares I = XX + YY in place of I = (XX + YY) / 2."""
    declared = "avg" if convention is None else plain_name(str(convention)).lower()
    if declared not in ("avg", "sum"):
        warn(f"{keyword} is {convention!r}, neither 'avg' nor 'sum'; Stokes I is read as the parallel hands' mean")
    return declared == "sum"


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
            chosen = [number for wanted in as_list(self.field, "field") for number in _matches(wanted, present)]
        centres = [centre for number in chosen if (centre := present[number].centre) is not None]
        if centres and (obstacle := obstacle_to_aligning(centres)):
            raise ValueError(f"the fields {obstacle}; choose one with field= from {_listing(present)}")
        return chosen

    def windows(self, present: Sequence[int]) -> list[int]:
        """The chosen spectral windows, out of those that have rows."""
        names = list(map(str, present))
        # As text, since CASA's users write numbers so too.
        wanted = names if self.spw is None else list(map(str, as_list(self.spw, "spw")))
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
