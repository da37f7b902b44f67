"""Reading a Measurement Set."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.columns import Columns
from .._data.labels import groups
from .._data.origin import Source
from .._data.windows import Window
from . import ms_columns
from .collector import Chunk, Collector, Piece, Survey
from .correlations import Scans, Selection, pieces, progress_bar
from .feeds import kind_of_feed, require_named_feeds
from .hands import Hands, choose_hands
from .intents import Intent
from .losses import causes_of_loss, nothing_is_left
from .ms_rows import AUTOCORRELATION, Feeds, exclusions, row_intents
from .ms_survey import survey
from .ms_tables import Setup, is_summed, light_seconds, open_ms, setups
from .ms_windows import raw_windows, read_window, windows_of_rows
from .screening import Screen

# The rows whose times and antennas are held at once, when a set is read in chunks.
ROWS_IN_RUN = 1 << 18


class _Choice(NamedTuple):
    """A selection, as the numbers and names that a set has for it."""

    scans: Scans
    windows: list[int]
    polarisation: str
    column: str

    @classmethod
    def of(cls, table: Any, listed: Survey, selection: Selection, column: str) -> _Choice:
        fields, intents, windows = listed.labels["field"], row_intents(table), windows_of_rows(table)
        scans = selection.scans(listed.fields, fields, intents)
        excluded, chosen = exclusions(table), scans.hold(fields, intents)
        if not (present := np.unique(windows[chosen & ~excluded[AUTOCORRELATION]]).tolist()):
            raise nothing_is_left([AUTOCORRELATION])
        choice = cls(scans, selection.windows(present, raw_windows(table)), selection.polarisation, column)
        chosen &= np.isin(windows, choice.windows)
        if np.any(list(excluded.values()), axis=0)[chosen].all():
            raise nothing_is_left(cause for cause, rows in excluded.items() if rows[chosen].any())
        return choice

    def setups(self, table: Any, listed: Survey, first_row: int = 0) -> list[tuple[Setup, Hands]]:
        wanted = self.scans.hold(listed.labels["field"], row_intents(table))
        wanted &= np.isin(windows_of_rows(table), self.windows) & ~np.any(list(exclusions(table).values()), axis=0)
        ms_columns.require_filled(table, self.column, wanted, first_row)
        summed, janskys = is_summed(table), ms_columns.janskys(table, self.column)
        return [
            (setup, choose_hands(self.polarisation, setup.correlations, summed, janskys))
            for setup in setups(table, wanted)
        ]


def read_ms(
    path: Path, selection: Selection, screen: Screen, data_column: str | None, progress: bool, source: Path
) -> Columns:
    """`source` is what the caller named, which is not `path` if it is an archive."""
    with open_ms(path) as table:
        listed, column = survey(table), ms_columns.choose_column(table, data_column)
        chosen = _Choice.of(table, listed, selection, column).setups(table, listed)
        collector = Collector(listed, screen)
        with progress_bar(sum(len(setup.rows) for setup, _ in chosen), "Reading", progress, "ms") as bar:
            for chunk in _chunks(table, collector, chosen, column, None):
                chunk.add()
                bar.update(len(chunk.rows))
        if (data := collector.emptied(Source(source, column, selection.polarisation))) is None:
            raise nothing_is_left(_losses(table, chosen, column))
    return data


def ms_chunks(
    path: Path, selection: Selection, screen: Screen, data_column: str | None, most_rows: int
) -> Iterator[Chunk]:
    """Each must be read, if at all, before the next is asked for."""
    with open_ms(path) as table:
        column = ms_columns.choose_column(table, data_column)
        runs = list(pieces(table.nrows(), 1, ROWS_IN_RUN))
        with table.selectrows(np.concatenate([_one_of_each_kind(table, run) for run in runs])) as kinds:
            choice = _Choice.of(kinds, survey(kinds), selection, column)
        for run in runs:
            with table.selectrows(np.arange(run.start, run.stop)) as part:
                listed = survey(part)
                if chosen := choice.setups(part, listed, run.start):
                    yield from _chunks(part, Collector(listed, screen), chosen, column, most_rows)


def _one_of_each_kind(table: Any, run: slice) -> NDArray[np.intp]:
    """Rows of a run that hold all that there is to select from."""
    with table.selectrows(np.arange(run.start, run.stop)) as part:
        field, setup = part.getcol("FIELD_ID"), part.getcol("DATA_DESC_ID")
        keys = [field - field.min(), setup - setup.min(), row_intents(part) - min(Intent), *exclusions(part).values()]
    return np.asarray(run.start + groups(keys, len(field))[0])


def _chunks(
    table: Any, collector: Collector, chosen: list[tuple[Setup, Hands]], column: str, most_rows: int | None
) -> Iterator[Chunk]:
    feeds = Feeds(table)
    for setup, hands in chosen:
        window = read_window(table, setup.window)
        other_feeds = None if feeds.are_all(kind_of_feed(setup.correlations)) else feeds
        for rows, part in setup.pieces(table, most_rows):
            yield Chunk(collector, rows, partial(_piece, rows, part, setup, window, column, hands, other_feeds), hands)


def _piece(
    rows: NDArray[np.int64], part: Any, setup: Setup, window: Window, column: str, hands: Hands, feeds: Feeds | None
) -> Piece:
    """`feeds` are given if some are not of the kind that the correlations are named for."""
    vis, flags = hands.of(part.getcol(column)), hands.of(part.getcol("FLAG"))
    weights = hands.of(ms_columns.weights(part, column, setup.shape(part)))
    if flags.any():
        weights = np.where(flags, 0, weights)
    if feeds is not None:
        antennas, numbers = (np.array([part.getcol(f"{name}{end}") for end in "12"]) for name in ("ANTENNA", "FEED"))
        kinds = feeds.at(antennas, numbers, setup.window)
        require_named_feeds(kinds, antennas, weights, setup.correlations, hands, "the FEED table")
    channel = np.arange(len(setup.frequency))
    spw = np.full_like(channel, setup.window)
    return Piece(rows, light_seconds(part), setup.frequency, spw, channel, vis, weights, {setup.window: window})


def _losses(table: Any, chosen: list[tuple[Setup, Hands]], column: str) -> Iterator[str]:
    for setup, hands in chosen:
        for rows, part in setup.pieces(table):
            piece = _piece(rows, part, setup, Window(), column, hands, None)
            flags = {"FLAG": hands.of(part.getcol("FLAG"))}
            weights = "WEIGHT_SPECTRUM" if ms_columns.is_filled(part, "WEIGHT_SPECTRUM").any() else "WEIGHT"
            yield from causes_of_loss(piece, hands, flags, column, weights, "UVW")
