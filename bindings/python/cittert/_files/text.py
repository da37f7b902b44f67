"""Text tables, as galario, uvplot, frank and spreadsheets write them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .._data.block import Floats
from .._data.columns import SPEED_OF_LIGHT, Columns
from .._data.geometry import Geometry
from .._data.given_columns import checked_table
from .._data.labels import Labels
from .._data.polarisation import checked_stokes
from . import units as known
from .screening import screened
from .text_astropy import DescribedTable, described_format
from .text_header import Header
from .text_rows import TextTable
from .text_statements import TITLE, stated_frequencies, stated_pointings, stated_stokes
from .units import BaselineUnit, same_frequency

Table = TextTable | DescribedTable

_SMALL_JANSKYS = re.compile(r"(?<![a-z])(?:[muµμ]|milli[- ]?|micro[- ]?)(?:jy|jansk)", re.IGNORECASE)


def read_text(path: Path, units: str | None, wavelength: float | None, columns: str | Sequence[str] | None) -> Columns:
    format_name = described_format(path)
    table = TextTable(path) if format_name is None else DescribedTable(path, format_name)
    header, values = table.read(columns)
    baseline_units = [_baseline_unit(header, role, units) for role in "uv"]

    with np.errstate(all="ignore"):  # what overflows is reported below, with its line
        weights = _weights(table, header, values)
        in_metres = any(unit.in_metres for unit in baseline_units)
        frequency = _frequency(table, header, values, known.wavelength_in_metres(wavelength), needed=in_metres)
        u, v = (unit.to_wavelengths(values[role], frequency) for role, unit in zip("uv", baseline_units, strict=True))
        w = _w(header, values, baseline_units[0], frequency, weights)
        vis = _vis(header, values)
    _refuse_ambiguous_flux(table, header)
    for name, column in (("u", u), ("v", v), ("the visibility", vis)):
        _require(table, np.isfinite(column) | (weights == 0), f"{name} is not finite, and the weight is not 0")
    stokes = checked_stokes(", ".join(sorted(stated_stokes(table.statements))) or None)
    data = checked_table(u, v, vis, weights, frequency, w, stored=True)._replace(stokes=stokes)
    if len(pointings := tuple(stated_pointings(table.statements))) > 1:
        raise ValueError("the table states several kinds of dishes or pointings; read its parts as separate files")
    if pointings:
        data = data._replace(labels={"pointing": Labels.constant(0, data.size)}, geometry=Geometry(pointings=pointings))
    return data if any(text.startswith(f"# {TITLE}") for _, text in table.comments) else screened(data)


def _refuse_ambiguous_flux(table: Table, header: Header) -> None:
    if any(unit for role, unit in header.columns if role in ("real", "imaginary", "amplitude")):
        return
    for number, text in table.comments:
        if _SMALL_JANSKYS.search(text):
            raise ValueError(
                f"the table states no unit for its visibilities, and line {number} ({text.strip()[:80]!r}) names mJy "
                'or µJy; give the unit in the header, or as in columns="u v re[Jy] im[Jy] weight"'
            )


def _require(table: Table, good: NDArray[np.bool_], fault: str) -> None:
    if not good.all():
        raise ValueError(f"line {table.line_of(int(np.argmin(good)))}: {fault}")


def _scale(header: Header, role: str, scales: Mapping[str, float], *, stated: bool = False) -> float:
    """The factor to cittert's own unit, which a column without a unit is in unless one must be `stated`."""
    unit = header.unit(role)
    if not unit and stated:
        raise ValueError(f"{header.source} must give the unit of the {role} column, as in {role}[{next(iter(scales))}]")
    if unit and known.canonical(unit) not in scales:
        raise ValueError(f"{header.source}: the {role} column is in {unit!r}, which is none of {', '.join(scales)}")
    return scales[known.canonical(unit)] if unit else 1.0


def _baseline_unit(header: Header, role: str, units: str | None) -> BaselineUnit:
    given = None if units is None else BaselineUnit.named(units)
    written = header.unit(role)
    if not written:
        if given is None:
            raise ValueError('the table does not state the units of u and v; pass units="lambda" or units="m"')
        return given
    try:
        stated = BaselineUnit.named(written)
    except ValueError as error:
        raise ValueError(f"{header.source}: {error}") from None
    if given not in (None, stated):
        raise ValueError(f"{header.source} says that {role} is in {written}, which contradicts units={units!r}")
    return stated


def _w(
    header: Header, values: dict[str, Floats], of_u: BaselineUnit, frequency: Floats | float | None, weights: Floats
) -> Floats | None:
    """In its own unit or else in that of u. A table needs no w, so one that cannot be used is passed over."""
    if "w" not in values:
        return None
    try:
        unit = BaselineUnit.named(header.unit("w")) if header.unit("w") else of_u
    except ValueError:
        return None
    if unit.in_metres and frequency is None:
        return None
    w = unit.to_wavelengths(values["w"], frequency)
    return w if np.isfinite(w[weights > 0]).all() else None


def _vis(header: Header, values: dict[str, Floats]) -> NDArray[np.complex128]:
    if "real" in values:
        real, imaginary = (values[role] * _flux_scale(header, role) for role in ("real", "imaginary"))
        return np.asarray(real + 1j * imaginary, np.complex128)
    phase = values["phase"] * _scale(header, "phase", known.RADIANS, stated=True)
    return np.asarray(values["amplitude"] * _flux_scale(header, "amplitude") * np.exp(1j * phase), np.complex128)


def _flux_scale(header: Header, role: str, scales: Mapping[str, float] = known.JANSKYS) -> float:
    """Jy goes without saying, unless another column is in mJy."""
    in_use = {known.canonical(column.unit) for column in header.columns}
    return _scale(header, role, scales, stated=any(known.FLUX_SCALES.get(unit, 1) != 1 for unit in in_use))


def _weights(table: Table, header: Header, values: dict[str, Floats]) -> Floats:
    flagged = np.zeros(len(values["u"]), bool)
    if "flag" in values:
        flagged = values["flag"] == 1
        _require(table, flagged | (values["flag"] == 0), "a flag must be 0 (good) or 1 (flagged), or False or True")
    if "weight" in values:
        weights = values["weight"] * _flux_scale(header, "weight", known.INVERSE_SQUARE_JANSKYS)
        _require(table, flagged | (np.isfinite(weights) & (weights >= 0)), "the weight is negative or not finite")
    else:
        weights = (values["sigma"] * _flux_scale(header, "sigma")) ** -2
        _require(table, flagged | (np.isfinite(weights) & (values["sigma"] > 0)), "sigma is not positive")
    return np.where(flagged, 0.0, weights)


def _frequency(
    table: Table, header: Header, values: dict[str, Floats], wavelength: float | None, needed: bool
) -> Floats | float | None:
    """In Hz: from a column, else from the caller's wavelength, else from a statement."""
    frequency = None if wavelength is None else SPEED_OF_LIGHT / wavelength
    if (column := _frequency_column(table, header, values)) is not None:
        if frequency is not None:
            _require(table, same_frequency(column, frequency), f"the row contradicts wavelength={wavelength:g}")
        return column

    statements, source = stated_frequencies(table.statements), "wavelength="
    for line, stated in statements:
        if stated and frequency is None:
            frequency, source = stated, f"line {line}"
        elif stated and frequency and not same_frequency(stated, frequency):
            here, there = SPEED_OF_LIGHT / stated, SPEED_OF_LIGHT / frequency
            raise ValueError(f"line {line} gives a wavelength of {here:g} m, but {source} gives {there:g} m")
    if frequency is None and needed:
        cause = f"line {statements[0].line} gives it in no clear unit" if statements else "the table omits it"
        raise ValueError(f"u and v are lengths, so the wavelength is needed, and {cause}; pass wavelength= in metres")
    return frequency


def _frequency_column(table: Table, header: Header, values: dict[str, Floats]) -> Floats | None:
    if "frequency" in values:
        frequency = values["frequency"] * _scale(header, "frequency", known.HERTZ)
    elif "wavelength" in values:
        frequency = SPEED_OF_LIGHT / (values["wavelength"] * _scale(header, "wavelength", known.METRES, stated=True))
    else:
        return None
    _require(table, np.isfinite(frequency) & (frequency > 0), "the frequency or wavelength is not a positive number")
    if "frequency" in values and known.in_hertz("frequency", values["frequency"], header.unit("frequency")) is None:
        raise ValueError(f"{header.source}: the frequencies are not in Hz; name their unit, as in freq[GHz]")
    return frequency
