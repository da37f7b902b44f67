"""Refusing a text table whose remarks cast doubt on a default.

Remarks are free text, so nothing is ever taken from them. They are only searched for words that would make a default
wrong: Jy for a column with no unit, the caller's `units=`, or the standard order for columns with no names.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from .text_header import LONGEST_HEADER, STANDARD_ORDER, Header, Layout, Line, labelled_column, split
from .text_wavelength import STATEMENT
from .units import WAVELENGTHS, BaselineUnit, canonical

_TOKEN = re.compile(r"\d+(?:\.\d+)?|(?:(?:milli|micro|kilo|mega)[- ])?[^\W\d_]+")
_UNITS_ARE = r"\bb?units?\"?\s*(?:[:=]|of\b|are\b)(?=.*\w)"
_QUANTITY = r"(?<![\w.^*-])\d[\d.e^*+-]*\s*([^\W\d_]+)"
_FLUX_ROLES = ("real", "imaginary", "amplitude", "weight", "sigma")
_FLUX_WORDS = {"flux", "fluxes", "vis", "visibility", "visibilities", "amplitude", "amplitudes", "re", "real", "bunit"}
_BASELINE_WORDS = {"u", "v", "uu", "vv", "uv", "uvw", "baseline", "baselines", "unit", "units"}
_BASELINE_UNITS = {"m", "km", *WAVELENGTHS}
_COLUMN_WORDS = {"col", "cols", "column", "columns"}
_ERROR_WORDS = {"sig", "sigmas", "errors", "rms", "std", "stddev", "deviation", "uncertainty", "uncertainties"}
_NUMBERED_ROLES = {str(number): role for number, role in enumerate(STANDARD_ORDER, start=1)}
_TEMPERATURES = {"k", "mk", "kelvin"}


def refuse_doubtful_units(remarks: Sequence[Line], header: Header, units: str | None) -> None:
    unstated = [column.role for column in header.columns if column.role and not column.unit]
    for line in remarks:
        text = _free_text(line)
        if any(role in _FLUX_ROLES for role in unstated) and _names_other_flux_unit(text):
            raise ValueError(
                f"{_quoted(line)} speaks of a unit that is not tied to a column; give every column its unit, "
                'in the header or as in columns="u v re[mJy] im[mJy] sigma[mJy]"'
            )
        if units is not None and "u" in unstated and _names_other_baseline_unit(text, BaselineUnit.named(units)):
            raise ValueError(
                f"{_quoted(line)} seems to contradict units={units!r}; correct that, or state the unit "
                'as in columns="u[lambda] v[lambda] re im weight"'
            )


def refuse_doubtful_order(remarks: Sequence[Line], layout: Layout) -> None:
    """For a table with no names for its columns."""
    for line in remarks:
        text = _free_text(line)
        if _names_other_columns(text, layout) or _is_unknown_heading(text, layout):
            raise ValueError(
                f"{_quoted(line)} seems to describe the columns, but was not understood; correct it, "
                'or name them as in columns="u v re im weight"'
            )


def _quoted(line: Line) -> str:
    return f"line {line.number} ({line.text.strip()[:80]!r})"


def _free_text(line: Line) -> str:
    return STATEMENT.sub(" ", line.text[:LONGEST_HEADER]).casefold()


def _words(text: str) -> list[str]:
    return _TOKEN.findall(text)


def _is_number(word: str) -> bool:
    return word[:1].isdigit()


def _unit_words(text: str) -> list[str]:
    """The words that could be a column's unit, which that of a measurement such as "288 mJy" is not."""
    return [canonical(word) for word in _words(re.sub(_QUANTITY, " ", text))]


def _scaled_units(text: str) -> set[str]:
    """Those that come with a factor, as in "units of 1e-3 Jy"."""
    return {canonical(unit) for unit in re.findall(rf"(?:{_UNITS_ARE}|\bin\b|\[)\s*{_QUANTITY}", text)}


def _names_other_flux_unit(text: str) -> bool:
    words = _unit_words(text)
    janskys = {word for word in words if word.endswith("jy")}
    if janskys - {"jy"} or any(unit.endswith("jy") for unit in _scaled_units(text)):
        return True
    about_flux = not _FLUX_WORDS.isdisjoint(words)
    lists_units = re.search(_UNITS_ARE, text) is not None and (about_flux or words[0] in ("unit", "units"))
    in_kelvin = not _TEMPERATURES.isdisjoint(words) and "band" not in words
    lists_unknown_unit = lists_units and not janskys and (about_flux or _BASELINE_UNITS.isdisjoint(words))
    return lists_unknown_unit or (in_kelvin and (about_flux or lists_units))


def _names_other_baseline_unit(text: str, given: BaselineUnit) -> bool:
    words = _unit_words(re.sub(r"(?<!in )\bwavelength\b", "", text))  # alone it is seldom a unit
    if _BASELINE_WORDS.isdisjoint(words) and _BASELINE_UNITS.isdisjoint(words[:1]):
        return False
    named = {BaselineUnit.named(word) for word in _BASELINE_UNITS.intersection(words)}
    return (bool(named) and given not in named) or not _BASELINE_UNITS.isdisjoint(_scaled_units(text))


def _role(word: str) -> str | None:
    return "sigma" if word in _ERROR_WORDS else labelled_column(word).role


def _names_other_columns(text: str, layout: Layout) -> bool:
    words = [word for word in _words(text) if word not in _COLUMN_WORDS]
    about_columns = not _COLUMN_WORDS.isdisjoint(_words(text))
    if len(words) > 1 and words[0] in _NUMBERED_ROLES and (about_columns or len(words) <= 3):
        return _role(words[1]) not in (None, _NUMBERED_ROLES[words[0]])  # as in "column 5: sigma"

    roles = []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        # As in "3 sigma" or "weight = 1/sigma^2".
        in_a_value = _is_number(before) or (_is_number(after) and not about_columns)
        role = _role(word)
        if role in (*STANDARD_ORDER, "amplitude", "phase", "sigma") and role not in roles and not in_a_value:
            roles.append(role)
    if roles == [role for role in STANDARD_ORDER if role in roles]:
        return False
    ends_a_list = len(words) == layout.filled and _role(words[-1]) in roles
    return about_columns or ends_a_list or len(roles) > 1 or "sigma" in words


def _is_unknown_heading(text: str, layout: Layout) -> bool:
    """Whether there is a label for each column, and the last neither names the weight nor only counts."""
    lead_in, _, listed = text.rpartition(":")
    cells = [cell.strip("()[]") for cell in split(listed.strip("# \n"), layout.delimiter) if cell]
    if len(cells) != layout.filled or not any(map(str.isalpha, listed)):
        return False
    # Five words with only spaces between them may as well be a title.
    is_list = not _COLUMN_WORDS.isdisjoint(_words(lead_in)) if lead_in else layout.delimiter is not None
    last = canonical(cells[-1])
    if canonical(cells[0]) in _BASELINE_UNITS:
        return last == "jy"  # the unit of sigma, not of a weight
    return is_list and _role(cells[-1]) != "weight" and not last[-1:].isdigit()
