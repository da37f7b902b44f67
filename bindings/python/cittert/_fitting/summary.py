"""Results as text, and as plain data."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np


def rounded(value: float, *errors: float) -> list[str]:
    """The value and its errors, to the second digit of the smallest error, and with one exponent if they need any."""
    smallest = min(errors)
    if not 0 < smallest < math.inf:
        return [f"{value:.6g}", *(f"{error:.2g}" for error in errors)]
    last_digit = _exponent(float(f"{smallest:.1e}")) - 1
    exponent = _exponent(max(abs(value), smallest))
    if -3 <= exponent <= 4:
        exponent = 0
    suffix, decimals = f"e{exponent}" if exponent else "", exponent - last_digit
    return [f"{round(x / 10.0**exponent, decimals) + 0.0:.{max(decimals, 0)}f}{suffix}" for x in (value, *errors)]


def _exponent(number: float) -> int:
    return math.floor(math.log10(number))


def table(heading: str, rows: Sequence[Sequence[str]], notes: Iterable[str]) -> str:
    """Rows hold a name, a value, and whatever follows it."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [heading]
    for name, value, *rest in rows:
        cells = [name.ljust(widths[0]), value.rjust(widths[1]), *map(str.ljust, rest, widths[2:])]
        lines.append(("  " + "  ".join(cells)).rstrip())
    lines += [textwrap.fill(note, 100, initial_indent="! ", subsequent_indent="  ") for note in notes]
    return "\n".join(lines)


def plain(value: Any) -> Any:
    """Dictionaries, lists and numbers that strict JSON can hold: None stands for inf and NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: plain(one) for name, one in value.items()}
    if isinstance(value, list | tuple):
        return [plain(one) for one in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
