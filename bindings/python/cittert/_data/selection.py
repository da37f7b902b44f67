"""Which rows meet the conditions of `Visibilities.select`."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base import convert
from .._base.notices import warn
from .columns import Columns
from .doppler import SERIES, velocity_in
from .labels import Labels

_UNITS = {"baseline": "wavelengths", "frequency": "Hz", "time": "s", "velocity": "m/s", "channel": ""}


def as_list(choice: Any, name: str) -> list[int | str]:
    choices = [choice] if np.ndim(choice) == 0 else list(choice)
    if not choices:
        raise ValueError(f"{name}= is empty")
    return [str(one) if isinstance(one, str) else operator.index(one) for one in choices]


def meets(data: Columns, name: str, condition: Any) -> NDArray[np.bool_]:
    if name == "baseline":
        return _within(np.hypot(data.u, data.v), condition, name)
    if name == "frequency":
        if (frequency := data.frequency) is None:
            raise ValueError("these visibilities have no frequencies to select by")
        return _within(frequency, condition, name)
    if name in ("time", "channel"):
        return _within(data.needed(name, "select by").column(), condition, name)
    chosen = np.zeros(data.size, bool)
    for wanted in as_list(condition, name):
        chosen |= _named(data, wanted) if name == "field" and isinstance(wanted, str) else _numbered(data, name, wanted)
    return chosen


def in_velocities(data: Columns, limits: Any, rest_frequency: Any, frame: str | None) -> NDArray[np.bool_]:
    """The channels that are within the limits at any time, so that all of an execution's spectra keep the same."""
    if rest_frequency is None:
        raise ValueError("velocity= needs the line's rest_frequency=, in Hz")
    within = _within(velocity_in(data, rest_frequency, frame), limits, "velocity")
    if "channel" not in data.labels:
        data = data.with_labels(channel=Labels.of(np.asarray(data.frequency)))
    channel = data.groups(*SERIES, "channel")[1]
    return np.asarray((np.bincount(channel, within) > 0)[channel])


def _within(values: NDArray[np.float64], limits: tuple[Any, Any], name: str) -> NDArray[np.bool_]:
    if not hasattr(limits, "__len__") or np.isscalar(limits) or len(limits) != 2:
        raise ValueError(f"{name} must be (lowest, highest), not {limits}")
    low, high = (
        default if limit is None else convert.number(name, limit)
        for limit, default in zip(limits, (-np.inf, np.inf), strict=True)
    )
    if not low <= high:
        raise ValueError(f"{name} must be (lowest, highest), not {limits}")
    within = np.asarray((low <= values) & (values <= high))
    if not within.any() and (finite := values[np.isfinite(values)]).size:
        span = f"{finite.min():.10g} to {finite.max():.10g} {_UNITS[name]}".strip()
        warn(f"no row has a {name} in that range; they run from {span}")
    return within


def _absent(name: str, wanted: int | str, present: Iterable[str]) -> ValueError:
    column = "antenna1" if name == "antenna" else name
    return ValueError(
        f"no row has {name} {wanted!r}; there are {', '.join(present) or 'no rows'}. Where there may be none, as in "
        f"a piece of a file, pass a mask: data.select(data.{column} == number)"
    )


def _numbered(data: Columns, name: str, number: int | str) -> NDArray[np.bool_]:
    if isinstance(number, str):
        raise ValueError(f"{name} is selected by number, not by the text {number!r}")
    columns = [data.needed(one, "select by") for one in (("antenna1", "antenna2") if name == "antenna" else (name,))]
    found = np.any([(labels.values == number)[labels.codes] for labels in columns], axis=0)
    if not found.any():
        present = np.unique(np.concatenate([labels.present() for labels in columns]))
        raise _absent(name, number, map(str, present))
    return np.asarray(found)


def _named(data: Columns, name: str) -> NDArray[np.bool_]:
    if "pointing" not in data.labels:
        raise ValueError("these visibilities have no names for their fields; select by number")
    labels = data.labels["pointing"]
    names = np.array([pointing.name for pointing in data.geometry.pointings])
    present = dict.fromkeys(names[labels.present()])
    if name not in present:
        raise _absent("field", name, present)
    return np.asarray((names[labels.values] == name)[labels.codes])
