"""The AIPS FG table: flags that are listed beside the data, and not yet in their weights."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .uvfits_tables import column

_DAY, _MJD_0 = 86_400.0, date(1858, 11, 17)
# Days. AIPS writes "to the end" as 999 or more.
_FOREVER = 999.0


class FlagTable:
    """Each entry flags a box of IFs, channels and correlations in some rows. A number below 1 stands for all."""

    def __init__(self, entries: Any, labels: Mapping[str, NDArray[Any]], day: str, stokes: NDArray[Any]) -> None:
        """`labels` has the rows' time and antennas, and those of SOURCE, SUBARRAY and FREQ ID that the file gives.

        Times count from the start of the `day`, and `stokes` are the codes of the correlations.
        """
        self._labels = labels
        self._keys = {name: column(entries, name)[:, 0] for name in ("SOURCE", "SUBARRAY", "FREQ ID") if name in labels}
        self._antennas, self._ifs, self._channels = (column(entries, name, int) for name in ("ANTS", "IFS", "CHANS"))
        # The four bits stand for RR, LL, RL and LR, or their like, whichever of them the file holds.
        self._correlations = column(entries, "PFLAGS", bool)[:, (np.abs(np.rint(stokes).astype(int)) - 1) % 4]
        first, last = column(entries, "TIME RANGE").T
        self._always = (first <= 0) & (last >= _FOREVER) | (first == 0) & (last == 0)
        origin = 0.0 if self._always.all() else _origin(day, labels["time"])
        # A range may be one instant, rounded to single precision.
        slack = 1e-3 + _DAY * 2.0**-23 * np.abs([first, last])
        self._first, self._last = origin + _DAY * first - slack[0], origin + _DAY * last + slack[1]

    def flags(self, rows: NDArray[np.intp], ifs: int, channels: int) -> NDArray[np.bool_]:
        """As (rows, IFs, channels, correlations)."""
        flagged = np.zeros((len(rows), ifs, channels, self._correlations.shape[1]), bool)
        order = np.argsort(self._labels["time"][rows], kind="stable")
        labels = {name: values[rows[order]] for name, values in self._labels.items()}
        starts = np.where(self._always, 0, np.searchsorted(labels["time"], self._first))
        stops = np.where(self._always, len(rows), np.searchsorted(labels["time"], self._last, "right"))
        for entry in np.flatnonzero(starts < stops):
            during = slice(starts[entry], stops[entry])
            matches = np.ones(during.stop - during.start, bool)
            for antenna in self._antennas[entry]:
                if antenna > 0:
                    matches &= (labels["antenna1"][during] == antenna) | (labels["antenna2"][during] == antenna)
            if self._antennas[entry, 0] == self._antennas[entry, 1] > 0:
                continue  # an autocorrelation
            for name, numbers in self._keys.items():
                if numbers[entry] > 0:
                    matches &= labels[name][during] == numbers[entry]
            box = order[during][matches], _span(*self._ifs[entry]), _span(*self._channels[entry])
            flagged[box] |= self._correlations[entry]
        return flagged


def latest_entries(hdus: Any) -> Any | None:
    """Those of the highest version, which is the one that AIPS applies: each version starts as a copy of the last."""
    table = max((hdu for hdu in hdus if hdu.name == "AIPS FG"), key=lambda hdu: hdu.ver, default=None)
    return table.data if table is not None and table.header["NAXIS2"] else None


def _span(first: int, last: int) -> slice:
    return slice(max(first, 1) - 1, last if last > 0 else None)


def _origin(day: str, times: NDArray[Any]) -> float:
    """The start of the day, in seconds of MJD."""
    if old := re.match(r"(\d\d)/(\d\d)/(\d\d)", day):
        day = f"{19 if int(old[3]) >= 50 else 20}{old[3]}-{old[2]}-{old[1]}"
    if not (parts := re.match(r"(\d{4})-?(\d\d)-?(\d\d)", day)) or np.isnan(times).any():
        raise ValueError(
            "the AIPS FG table flags ranges of time, but the file lacks DATE-OBS or its rows' DATE; "
            "apply the table with AIPS's SPLIT"
        )
    return (date(*map(int, parts.groups())) - _MJD_0).days * _DAY
