"""A fit's gain solutions, as the facts and the arrays of its file."""

from __future__ import annotations

from dataclasses import astuple
from typing import Any

from .._engine.gain_solutions import GainSolutions
from .._engine.gains import Gains
from .archive import Arrays
from .joint import keyed, unkeyed


def stored_gains(gains: Any) -> tuple[list[Any], Arrays]:
    """For each key of the fit: that key and its priors. JSON has no inf."""
    facts: list[Any] = []
    arrays: dict[str, Any] = {}
    for place, (key, one) in enumerate(keyed(gains).items()):
        facts.append([key, None if one is None else [_spelled(value) for value in astuple(one.priors)]])
        arrays |= {} if one is None else {f"gains{place}_{name}": column for name, column in one._columns().items()}
    return facts, arrays


def restored_gains(facts: list[Any] | None, arrays: Arrays) -> Any:
    found: dict[Any, GainSolutions | None] = {}
    for place, (key, priors) in enumerate(facts or [[None, None]]):
        prefix = f"gains{place}_"
        columns = {name.removeprefix(prefix): column for name, column in arrays.items() if name.startswith(prefix)}
        found[key] = priors and GainSolutions(priors=Gains(*map(_read, priors)), **columns)
    return unkeyed(found)


def _spelled(value: Any) -> Any:
    return [[key, str(width)] for key, width in value.items()] if isinstance(value, dict) else str(value)


def _read(value: Any) -> Any:
    if isinstance(value, list):
        return {key: float(width) for key, width in value}
    return value if value == "scan" else float(value)
