"""Reducing the pieces of UVFITS or a Measurement Set to one block of spectra about one phase centre."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.notices import warn
from .._data import exposure, sight_lines
from .._data.antenna_names import Names
from .._data.block import Block
from .._data.columns import Columns, packed
from .._data.geometry import Geometry, Pointing
from .._data.labels import Labels, groups, run_starts
from .._data.measured_smoothing import with_measured_smoothing
from .._data.origin import Origin, Source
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
    weights: NDArray[Any]  # of that shape, or (rows, 1, hands) if all channels share them
    windows: Mapping[int, Window]  # by spw


class Survey(NamedTuple):
    """What a file says of each of its rows, whichever channels they have."""

    labels: Mapping[str, NDArray[Any]]  # with at least "field" and "dataset"
    fields: Mapping[int, Field]
    telescopes: Mapping[int, str]  # by dataset
    dishes: NDArray[np.float64]  # (2, rows), in metres; 0 if unknown
    sites: Mapping[int, complex]  # by dataset, as in `sight_lines`
    antenna_names: Names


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
        if (seconds := exposure.rounded(self._of_rows.pop("integration_time", np.zeros(1)))).any():
            self._of_rows["integration_time"] = seconds
        self._parts: list[Columns] = []
        self._windows: dict[Window, int] = {}  # each with its place
        self._not_finite = 0

    def add(self, piece: Piece, hands: Hands) -> None:
        good = self._screen.without_dropouts(piece.vis, self._sound(piece))
        kept, (vis, weights) = hands.usable(good), hands.combined(piece.vis, piece.weights, good)
        kept[self._copies(piece, vis, kept)] = False
        # A row of UVFITS holds a spectrum for each IF.
        edges = run_starts([piece.spw], len(piece.spw))
        lengths = np.add.reduceat(kept, edges, axis=1, dtype=np.intp)
        row, window = np.nonzero(lengths)
        if not row.size:
            return
        lengths, cells = lengths[row, window], slice(None) if kept.all() else kept.ravel()

        def of_samples(values: NDArray[Any]) -> NDArray[Any]:
            return np.broadcast_to(values, kept.shape).ravel()[cells]

        def coded(values: NDArray[Any]) -> Labels:
            labels = Labels.of(values)
            return Labels.coded(labels.values, of_samples(labels.packed.reshape(values.shape)))

        is_shared = piece.frequency.ndim == 1 or (piece.frequency == piece.frequency[0]).all()
        frequencies = coded(np.atleast_2d(piece.frequency)[:1] if is_shared else piece.frequency)
        spw = Labels.of(piece.spw[edges[window]], lengths)
        places = [self._windows.setdefault(piece.windows[number], len(self._windows)) for number in spw.values]
        labels = {"spw": spw, "window": spw.renamed(places), "channel": coded(piece.channel)}
        labels["row"] = Labels.of(piece.rows[row], lengths)
        weights = weights[row, 0] if weights.shape[1] == 1 else packed(of_samples(weights), lengths)
        u, v, w = (seconds[row] for seconds in piece.light_seconds.T)
        self._parts.append(
            Columns(Block(u, v, w, frequencies, lengths), of_samples(vis), weights, labels, stokes=hands.stokes)
        )

    def emptied(self, source: Source | None = None) -> Columns | None:
        """The samples so far, if there are any, which came from `source`. It starts afresh."""
        if not self._parts:
            return None
        if self._not_finite:
            warn(f"left out {self._not_finite} values that are not flagged but are NaN or inf")
        parts, self._parts, self._not_finite = self._parts, [], 0
        data = Columns.concatenated(parts)
        block, labels = data.block, dict(data.labels)
        _require_frequencies(block)
        row = labels.pop("row")
        for name, values in self._of_rows.items():
            if _is_known(name, column := row.renamed(values[row.values])):
                labels[name] = column
        # A field that is wholly flagged has no say in the phase centre.
        seen = [self._pointings[number] for number in labels["pointing"].present()]
        labels["pointing"] = labels["pointing"].ranked()
        if "dataset" in labels:
            sites = [self.survey.sites.get(number, sight_lines.UNKNOWN) for number in labels["dataset"].values]
            if np.isfinite(sites).any():
                labels["site"] = labels["dataset"].renamed(sites)
        if any(centres := [self.survey.fields[number].correlated_at for number, _ in seen]):
            labels["centre"] = labels["pointing"].renamed(centres)
        data = data._replace(
            block=block if block.w is not None and np.isfinite(block.w).all() else block._replace(w=None),
            labels=labels,
            geometry=Geometry(pointings=tuple(pointing for _, pointing in seen)),
            origin=source and Origin.in_one_set(source, row, labels["channel"]),
            windows=tuple(self._windows),
            antenna_names=self.survey.antenna_names,
        )
        data = with_measured_smoothing(data, self._screen.windows)
        own = [centre for number, _ in seen if (centre := self.survey.fields[number].centre) is not None]
        return fields_aligned(data, own) if len(own) == len(seen) else data

    def kinds(self, rows: NDArray[Any]) -> set[tuple[int, Pointing, int]]:
        """The fields, pointings about their own fields, and datasets of these rows, flagged or not."""
        labels = np.array([self._of_rows[name][rows] for name in ("pointing", "dataset")])
        changes = np.append(True, np.diff(labels).any(axis=0))
        return {(*self._pointings[pointing], dataset) for pointing, dataset in labels.T[changes].tolist()}

    def _sound(self, piece: Piece) -> NDArray[np.bool_]:
        """Which values are finite and not flagged."""
        unflagged = ~(piece.weights <= 0)
        usable = unflagged & np.isfinite(piece.weights)
        usable[~np.isfinite(piece.light_seconds[:, :2]).all(axis=1)] = False
        sound = np.isfinite(piece.vis)
        if not usable.all():
            sound &= usable
        self._not_finite += np.count_nonzero(unflagged) * (sound.size // unflagged.size) - np.count_nonzero(sound)
        return np.asarray(sound)

    def _copies(self, piece: Piece, vis: NDArray[Any], kept: NDArray[np.bool_]) -> NDArray[np.intp]:
        """The rows of a piece that repeat others, to judge by one channel of each."""
        rows = np.flatnonzero(kept.any(axis=1))
        cells = rows, kept.argmax(axis=1)[rows]
        time, field, *ends = (
            self._of_rows[name][piece.rows[rows]] for name in ("time", "field", "antenna1", "antenna2")
        )
        frequency, (u, v) = np.broadcast_to(piece.frequency, kept.shape)[cells], piece.light_seconds[rows, :2].T
        labels = [frequency, time, field, np.minimum(*ends), np.maximum(*ends)]
        return rows[self._screen.copies(u, v, vis[cells], labels)]

    def _describe(self, row: int, small: float, large: float) -> tuple[int, Pointing]:
        number, dataset = (int(self.survey.labels[name][row]) for name in ("field", "dataset"))
        field, telescope = self.survey.fields[number], self.survey.telescopes.get(dataset, "")
        offset = (field.pointed_at or 0j).real, (field.pointed_at or 0j).imag
        dishes = float(small), float(large)
        return number, Pointing(*offset, field.name, telescope, dishes, field.pointed_at is None, offset)


class Chunk(NamedTuple):
    """A piece that has not been read yet."""

    collector: Collector
    rows: NDArray[Any]
    load: Callable[[], Piece]
    hands: Hands

    def add(self) -> None:
        self.collector.add(self.load(), self.hands)

    def has_values(self) -> bool:
        piece = self.load()
        return bool(np.any((piece.weights > 0) & np.isfinite(piece.vis) & (piece.vis != 0)))

    def read(self) -> Columns | None:
        """It alone."""
        self.add()
        return self.collector.emptied()


def _require_frequencies(block: Block) -> None:
    assert isinstance(block.frequencies, Labels)
    for hertz in block.frequencies.values[[0, -1]]:
        if not 0 < hertz < np.inf:
            raise ValueError(f"a channel's frequency is {hertz}, but must be positive and finite")


def _is_known(name: str, labels: Labels) -> bool:
    """Files mark what they do not know by NaN or by -1."""
    present = labels.present()
    return bool(np.isfinite(present).all() and (name == "time" or present[0] >= 0))
