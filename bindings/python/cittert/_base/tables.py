"""Results as text."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Sequence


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


def table(
    heading: str,
    rows: Sequence[Sequence[str]],
    notes: Iterable[str] = (),
    align: str = "<>",
    remarks: Iterable[str] = (),
) -> str:
    """`align` has a < or a > for each of the first columns. The rest are aligned to the left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(align.ljust(len(widths), "<"), widths, strict=False)]
    lines = [heading, *(("  " + "  ".join(map(format, row, formats))).rstrip() for row in rows)]
    lines += [textwrap.fill(f"{remark[0].upper()}{remark[1:]}.", 100) for remark in remarks]
    lines += [textwrap.fill(note, 100, initial_indent="! ", subsequent_indent="  ") for note in notes]
    return "\n".join(lines)


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
