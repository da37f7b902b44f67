"""What the name of a table's column, or of an npz file's array, says that it holds."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from .units import canonical, is_baseline_unit


class Column(NamedTuple):
    role: str | None  # a key of NAMES, or None for a column that is not used
    unit: str  # as written; empty if there is none


UNUSED = Column(None, "")
BRACKETS = r"\[([^\]]*)\]|\(([^)]*)\)"
# A label may say what a weight is, as in "weight(1/sigma^2)". This is matched after `canonical`.
_INVERSE_VARIANCE = r"1/(sigma|σ|rms|err(or)?)2|(sigma|σ)-2|1/var(iance)?|inversevariance"
NAMES = {
    "u": r"u|uu|ucoord",
    "v": r"v|vv|vcoord",
    "w": r"w",
    "uwave": r"uwave",
    "vwave": r"vwave",
    "wwave": r"wwave",
    "real": r"(v|vis)?(re|real)(v|vis|part)?",
    "imaginary": r"(v|vis)?(im|imag|imaginary)(v|vis|part)?",
    "amplitude": r"(i|vis)?amp(litude)?",
    "phase": r"(i|vis)?phase?",
    "weight": r"(vis)?(weight|wgt|wt|wei)s?",
    "sigma": r"i?sigma|err(or)?",
    "frequency": r"freqs?|frequency|frequencies|nu",
    "wavelength": r"lambda|λ|wavelengths?|wle",
    "flag": r"flag(s|ged)?",
}


def labelled_column(label: str) -> Column:
    """Understand a label such as "u", "Re(V) [Jy]", "U(lambda)" or "u_m"."""
    notes = ["".join(groups).strip() for groups in re.findall(BRACKETS, label)]
    units = [note for note in notes if not re.fullmatch(f"v|vis|{_INVERSE_VARIANCE}", canonical(note))]
    name = re.sub(BRACKETS, "", label).strip()
    if re.fullmatch(f"(weights?=)?({_INVERSE_VARIANCE})", canonical(name)):
        name = "weight"
    readings = [(name, units[-1] if units else "")]
    if not units and (suffixed := re.fullmatch(r"(.+?)\s*[_/ ]\s*(\S+)", name)):
        readings.append((suffixed[1], "" if suffixed[2].casefold() == "obs" else suffixed[2]))
    for name, unit in readings:
        for role, pattern in NAMES.items():
            if re.fullmatch(pattern, re.sub(r"[\s_]", "", name.casefold())):
                return Column(role, unit)
    return UNUSED


def roles_of(columns: Sequence[Column]) -> set[str]:
    return {column.role for column in columns if column.role}


def resolved(columns: Sequence[Column]) -> list[Column]:
    """Settle the names whose meaning depends on the other columns."""
    roles = roles_of(columns)
    # plotms's Uwave, Vwave and Wwave are u, v and w in wavelengths, unless the table has both kinds.
    plotms = {} if roles & {"u", "v"} else {f"{axis}wave": axis for axis in "uvw" if axis not in roles}
    settled = [UNUSED]
    for role, unit in columns:
        if role in plotms:
            role, unit = plotms[role], unit or "lambda"
        # A w that neither follows v nor has a length's unit is the weight, unless another column is.
        if role == "w" and settled[-1].role != "v" and not is_baseline_unit(unit):
            role = None if roles & {"weight", "sigma"} else "weight"
        settled.append(Column(role, unit))
    return settled[1:]
