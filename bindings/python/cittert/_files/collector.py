"""Reducing the pieces of UVFITS or a Measurement Set to flat columns about one phase centre."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.notices import warn
from .._data.columns import BASIC, Columns
from .._data.geometry import Geometry, Pointing
from .._data.labels import Labels, groups
from .._data.origin import Origin
from .._data.rephasing import fields_aligned
from .._data.windows import Window
from .correlations import Field
from .hands import Hands
from .screening import Screen


class Piece(NamedTuple):
    """Some rows of a file. A weight that is not positive is a flag."""

    rows: NDArray[Any]  # their numbers
    light_seconds: NDArray[Any]  # (rows, 3): u, v and w, to be multiplied by a frequency
    frequency: NDArray[Any]  # (channels) or (rows, channels)
    spw: NDArray[Any]  # (channels)
    channel: NDArray[Any]  # (channels)
    vis: NDArray[Any]  # (rows, channels, hands)
    weights: NDArray[Any]
    windows: Mapping[int, Window]  # by spw


class Survey(NamedTuple):
    """What a file says of each of its rows, whichever channels they have."""

    labels: Mapping[str, NDArray[Any]]  # with at least "field" and "dataset"
    fields: Mapping[int, Field]
    telescopes: Mapping[int, str]  # by dataset
    dishes: NDArray[np.float64]  # (2, rows), in metres; 0 if unknown


class Collector:
    """Gathers the samples that are not flagged."""

    def __init__(self, survey: Survey, screen: Screen) -> None:
        self.survey, self._screen = survey, screen
        dishes = np.sort(np.round(np.where(survey.dishes > 0, survey.dishes, 0), 2), axis=0)
        keys = [Labels.of(key).codes for key in (survey.labels["field"], survey.labels["dataset"], *dishes)]
        first, group = groups(keys, dishes.shape[1])
        described = [self._describe(row, *dishes[:, row]) for row in first]
        # Executions that observe a field with the same dishes share its pointing.
        self._pointings = sorted(set(described))
        numbers = {pointing: number for number, pointing in enumerate(self._pointings)}
        self._of_rows = {**survey.labels, "pointing": np.array([numbers[one] for one in described])[group]}
        self._columns: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._labels: dict[str, list[Labels]] = defaultdict(list)
        self._windows: dict[Window, int] = {}  # each with its place
        self._not_finite = 0
        self._stokes: str | None = None

    def add(self, piece: Piece, hands: Hands) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Take a piece, and return the places in it of the rows and channels that were kept."""
        self._stokes = hands.stokes
        unflagged = ~(piece.weights <= 0)
        located = np.isfinite(piece.light_seconds[:, :2]).all(axis=1)
        finite = np.isfinite(piece.vis) & np.isfinite(piece.weights) & located[:, None, None]
        self._not_finite += int(np.count_nonzero(unflagged & ~finite))
        good = self._screen.without_dropouts(piece.vis, unflagged & finite)
        kept = hands.usable(good)
        rows, channels = np.nonzero(kept)
        weights = np.where(good, piece.weights, 0)[kept].astype(np.float64)
        vis, weights = hands.combined(np.where(good, piece.vis, 0)[kept], weights)
        frequency = np.broadcast_to(piece.frequency, kept.shape)[kept]
        first = np.flatnonzero(np.diff(rows, prepend=-1))
        is_copy = np.zeros(len(piece.rows), bool)
        is_copy[rows[first]] = self._copies(piece, rows[first], vis[first], frequency[first])
        rows, channels, vis, weights, frequency = (x[~is_copy[rows]] for x in (rows, channels, vis, weights, frequency))
        u, v, w = (seconds[rows] * frequency for seconds in piece.light_seconds.T)
        for name, values in zip((*BASIC, "w"), (u, v, vis, weights, frequency, w), strict=True):
            self._columns[name].append(values)
        for name, values in self._of_rows.items():
            self._labels[name].append(Labels.of(values[piece.rows]).take(rows))
        for name in ("spw", "channel"):
            self._labels[name].append(Labels.of(getattr(piece, name)).take(channels))
        spw = self._labels["spw"][-1]
        places = [self._windows.setdefault(piece.windows[number], len(self._windows)) for number in spw.values]
        self._labels["window"].append(spw.renamed(places))
        return rows, channels

    def finish(self, origin: Origin | None = None) -> Columns:
        if (data := self.emptied(origin)) is None:
            raise ValueError("nothing is left: all that was selected is flagged, of zero weight or an autocorrelation")
        return data

    def emptied(self, origin: Origin | None = None) -> Columns | None:
        """The samples so far, if there are any. It starts afresh."""
        if self._not_finite:
            warn(f"left out {self._not_finite} values that are not flagged but are NaN or inf")
        parts_of_labels, self._labels, self._not_finite = self._labels, defaultdict(list), 0
        if not any(map(len, self._columns["u"])):
            self._columns.clear()
            return None
        # One column at a time, so that only one is ever held twice.
        columns: dict[str, Any] = {name: np.concatenate(self._columns.pop(name)) for name in list(self._columns)}
        if not np.isfinite(columns["w"]).all():
            del columns["w"]
        labels = {name: Labels.joined(parts) for name, parts in parts_of_labels.items()}
        labels = {name: column for name, column in labels.items() if _is_known(name, column)}
        # A field that is wholly flagged has no say in the phase centre.
        seen = [self._pointings[number] for number in labels["pointing"].present()]
        labels["pointing"] = labels["pointing"].ranked()
        geometry = Geometry(pointings=tuple(pointing for _, pointing in seen))
        data = Columns(**columns, labels=labels, geometry=geometry, origin=origin, windows=tuple(self._windows))
        return _aligned(data._replace(stokes=self._stokes), [self.survey.fields[number] for number, _ in seen])

    def kinds(self, rows: NDArray[Any]) -> set[tuple[int, Pointing, int]]:
        """The fields, pointings with no offset, and datasets of these rows, flagged or not."""
        labels = np.array([self._of_rows[name][rows] for name in ("pointing", "dataset")])
        changes = np.append(True, np.diff(labels).any(axis=0))
        return {(*self._pointings[pointing], dataset) for pointing, dataset in labels.T[changes].tolist()}

    def _copies(self, piece: Piece, rows: NDArray[np.intp], vis: NDArray[Any], frequency: NDArray[Any]) -> Any:
        """Which of these rows of a piece repeat others, to judge by one channel of each."""
        time, field, *ends = (
            self._of_rows[name][piece.rows[rows]] for name in ("time", "field", "antenna1", "antenna2")
        )
        u, v = piece.light_seconds[rows, :2].T
        return self._screen.copies(u, v, vis, [frequency, time, field, np.minimum(*ends), np.maximum(*ends)])

    def _describe(self, row: int, small: float, large: float) -> tuple[int, Pointing]:
        number, dataset = (int(self.survey.labels[name][row]) for name in ("field", "dataset"))
        field, telescope = self.survey.fields[number], self.survey.telescopes.get(dataset, "")
        return number, Pointing(0.0, 0.0, field.name, telescope, (float(small), float(large)), field.was_rephased)


class Lot(NamedTuple):
    """A piece that has not been read yet."""

    collector: Collector
    rows: NDArray[Any]
    load: Callable[[], Piece]
    hands: Hands

    def add(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        return self.collector.add(self.load(), self.hands)

    def has_values(self) -> bool:
        piece = self.load()
        return bool(np.any((piece.weights > 0) & np.isfinite(piece.vis) & (piece.vis != 0)))

    def read(self) -> Columns | None:
        """It alone."""
        self.add()
        return self.collector.emptied()


def _is_known(name: str, labels: Labels) -> bool:
    """Files mark what they do not know by NaN or by -1."""
    present = labels.present()
    return bool(np.isfinite(present).all() and (name == "time" or present[0] >= 0))


def _aligned(data: Columns, fields: Sequence[Field]) -> Columns:
    centres = [field.centre for field in fields if field.centre is not None]
    return fields_aligned(data, centres) if len(centres) == len(fields) else data
