"""The data columns of a Measurement Set and the weights that go with each. Any may be filled in only some rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .ms_tables import UNIT_KEYWORDS, scale, stated_units

_UNCALIBRATED = ("DATA", "FLOAT_DATA")


def choose_column(table: Any, wanted: str | None) -> str:
    """The data column to read. By default it is CORRECTED_DATA if any row of the set has that, or else DATA."""
    names = [name for name in table.colnames() if name == "FLOAT_DATA" or "complex" in table.coldatatype(name)]
    if wanted is None:
        choices = ["CORRECTED_DATA" if is_filled(table, "CORRECTED_DATA").any() else "DATA"]
    else:
        alike = [name for ending in ("", "_DATA") for name in names if name.upper() == str(wanted).upper() + ending]
        choices = [str(wanted), *alike]
    if column := next((name for name in choices if name in names), None):
        return column
    listing = ", ".join(name for name in names if is_filled(table, name).any())
    remedy = f"choose from {listing} with data_column=" if listing else "the set holds no visibilities"
    raise ValueError(f"there is no data column {wanted or 'DATA'}; {remedy}")


def require_filled(table: Any, column: str, wanted: NDArray[np.bool_], first_row: int) -> None:
    """No other column fills in for it: DATA beside CORRECTED_DATA are on another scale."""
    if (empty := np.flatnonzero(wanted & ~is_filled(table, column))).size:
        raise ValueError(
            f"{column} is empty in {empty.size} of the {np.count_nonzero(wanted)} rows chosen, first in row "
            f"{first_row + empty[0]}; leave them out with field= or spw=, or choose another data_column="
        )


def janskys(table: Any, column: str) -> float:
    """A data column's unit. If it states none it shares that of DATA, unless calibration must have changed that."""
    if stated_units(table, column) or "DATA" not in table.colnames():
        return float(scale(table, column, "Jy"))
    try:
        return float(scale(table, "DATA", "Jy"))
    except ValueError:
        return 1.0


def share_unit(table: Any, column: str) -> None:
    """Give DATA and CORRECTED_DATA both the unit of `column`, as they need once they hold its values."""
    units = stated_units(table, column) or (stated_units(table, "DATA") if janskys(table, column) != 1 else ["Jy"])
    for name in {"DATA", "CORRECTED_DATA"} & set(table.colnames()) - {column}:
        stated = [keyword for keyword in UNIT_KEYWORDS if keyword in table.colkeywordnames(name)]
        for keyword in stated:
            table.removecolkeyword(name, keyword)
        if stated or units != ["Jy"]:
            table.putcolkeyword(name, UNIT_KEYWORDS[0], units[0])


def is_filled(table: Any, column: str) -> NDArray[np.bool_]:
    """Whether each row has values in an optional column."""
    if column not in table.colnames():
        return np.zeros(table.nrows(), bool)
    if set(stated_units(table, column)) - {"Jy"}:
        # TaQL refuses a column whose unit it does not know, such as pyuvdata's "uncalib".
        return np.array([table.iscelldefined(column, row) for row in range(table.nrows())], bool)
    # An empty cell may be undefined or have no elements. The backslashes keep TaQL from parsing the name.
    name = "".join(f"\\{character}" if not character.isalnum() else character for character in column)
    filled = np.asarray(table.calc(f"isdefined({name}) && nelements({name}) > 0"), bool).reshape(-1)
    # A column of a fixed shape gives one answer for all rows.
    return np.broadcast_to(filled, table.nrows())


def visibilities(part: Any, column: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """As `shape`, which is (rows, channels, correlations), with zeros in the rows that are empty."""
    return _where_filled(part, column, np.zeros(shape, np.complex64))


def weights(part: Any, column: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """The weights of a data column, as `shape`, but with one channel if the set has none for each.

    Beside CORRECTED_DATA, WEIGHT is calibrated and SIGMA is left for DATA.
    """
    if not any(is_filled(part, f"{name}_SPECTRUM").any() for name in ("WEIGHT", "SIGMA")):
        shape = (shape[0], 1, shape[2])
    whole_rows = part.getcol("WEIGHT")[:, None, :]
    calibrated = _where_filled(part, "WEIGHT_SPECTRUM", np.broadcast_to(whole_rows, shape))
    takes_sigma = _takes_sigma(part, column)
    if not takes_sigma.any():
        return calibrated
    raw_rows = row_weights(part, column)[:, None, :]
    # If calibration has left WEIGHT alone, WEIGHT_SPECTRUM still holds for DATA, and says more than SIGMA.
    raw = np.where(np.isclose(raw_rows, whole_rows, rtol=1e-5, atol=0), calibrated, raw_rows)
    raw = _from_sigma(_where_filled(part, "SIGMA_SPECTRUM", np.zeros(shape, np.float32)), raw)
    return np.where(takes_sigma[:, None, None], raw, calibrated)


def row_weights(part: Any, column: str) -> NDArray[Any]:
    """Those of a data column that all channels share, as (rows, correlations)."""
    calibrated = part.getcol("WEIGHT")
    sigma = _where_filled(part, "SIGMA", np.zeros_like(calibrated))
    return _from_sigma(np.where(_takes_sigma(part, column)[:, None], sigma, 0), calibrated)


def share_weights(part: Any, column: str, shape: tuple[int, ...], factors: NDArray[Any]) -> None:
    """Give DATA and CORRECTED_DATA both the weights of `column`, as they need once they hold the same values. Each
    row's are multiplied by its factor."""
    whole, spectra = factors[:, None] * row_weights(part, column), factors[:, None, None] * weights(part, column, shape)
    for suffix, values in [("", whole), ("_SPECTRUM", spectra)]:
        # CASA marks a weight of 0 by a sigma of -1.
        sigma = np.power(values, -0.5, where=values > 0, out=np.full(values.shape, -1.0))
        for name, cells in [(f"WEIGHT{suffix}", values), (f"SIGMA{suffix}", sigma)]:
            if (rows := np.flatnonzero(is_filled(part, name))).size:
                with part.selectrows(rows) as filled:
                    filled.putcol(name, cells[rows].astype(np.float32))


def _takes_sigma(part: Any, column: str) -> NDArray[np.bool_]:
    return is_filled(part, "CORRECTED_DATA") if column in _UNCALIBRATED else np.zeros(part.nrows(), bool)


def _from_sigma(sigma: NDArray[Any], otherwise: NDArray[Any]) -> NDArray[np.float64]:
    """1 / σ² where σ is known, which is where it is positive."""
    return np.asarray(np.power(sigma, -2.0, where=sigma > 0, out=otherwise.astype(np.float64), dtype=np.float64))


def _where_filled(part: Any, column: str, otherwise: NDArray[Any]) -> NDArray[Any]:
    """The column's values in the rows that have them, and `otherwise` in the rest."""
    rows = np.flatnonzero(is_filled(part, column))
    if rows.size == 0:
        return otherwise
    if rows.size == len(otherwise):
        return np.asarray(part.getcol(column))
    values = otherwise.copy()
    with part.selectrows(rows) as filled:
        values[rows] = filled.getcol(column)
    return values
