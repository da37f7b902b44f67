"""UVFITS: visibilities as FITS random groups, with AIPS tables for the windows, the sources and the flags."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.fits import header_texts, open_fits
from .._data.columns import Columns
from .collector import Chunk, Collector, Piece
from .correlations import Selection, pieces, progress_bar
from .feeds import UNKNOWN, kind_of_feed, require_named_feeds
from .hands import choose_hands
from .losses import causes_of_loss, nothing_is_left
from .other_formats import refuse_fits
from .screening import Screen
from .uvfits_groups import Groups

_STOKES = dict(enumerate(["YX", "XY", "YY", "XX", "LR", "RL", "LL", "RR", "?", "I", "Q", "U", "V"], start=-8))


def read_uvfits(path: Path, selection: Selection, screen: Screen, progress: bool) -> Columns:
    with _opened(path) as groups:
        reader = _Reader(groups, selection, screen)
        chunks = list(reader.chunks(None))
        with progress_bar(sum(len(chunk.rows) for chunk in chunks), "Reading", progress, "files") as bar:
            for chunk in chunks:
                chunk.add()
                bar.update(len(chunk.rows))
        if (data := reader.collector.emptied()) is None:
            raise nothing_is_left(cause for chunk in chunks for cause in reader.losses(chunk.rows))
        return data


def uvfits_chunks(path: Path, selection: Selection, screen: Screen, most_rows: int) -> Iterator[Chunk]:
    with _opened(path) as groups:
        yield from _Reader(groups, selection, screen).chunks(most_rows)


@contextmanager
def _naming_missing_parts() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ValueError(f"the file lacks a part of UVFITS: {error.args[0]}") from error


@contextmanager
def _opened(path: Path) -> Iterator[Groups]:
    with open_fits(path) as hdus:
        refuse_fits(hdus)
        if not hdus[0].header.get("GCOUNT"):
            raise ValueError("the file has no rows")
        with _naming_missing_parts():
            yield Groups(hdus, header_texts(path, hdus))


class _Reader:
    """The selected rows of a file, one setup after another."""

    def __init__(self, groups: Groups, selection: Selection, screen: Screen) -> None:
        self._groups, survey = groups, groups.survey()
        self.collector, self._labels, self._flags = Collector(survey, screen), survey.labels, groups.flag_table(survey)
        self._wanted = selection.scans(survey.fields, groups.source, groups.intents).hold(groups.source, groups.intents)
        self._wanted &= survey.labels["antenna1"] != survey.labels["antenna2"]
        if not self._wanted.any():
            raise nothing_is_left(["is an autocorrelation"])
        numbers = np.arange(len(groups.setups) * groups.length("IF")).reshape(len(groups.setups), -1)
        windows = selection.windows(numbers[np.isin(groups.setups, groups.setup[self._wanted])].ravel().tolist())
        groups.require_known_order(windows)
        # By setup, the numbers of its chosen windows.
        self._windows = {setup: own[np.isin(own, windows)] for setup, own in zip(groups.setups, numbers, strict=True)}
        self._names = [_STOKES.get(round(code), "?") for code in groups.coordinates("STOKES")]
        self._hands = choose_hands(selection.polarisation, self._names, groups.summed, groups.janskys)
        self._light_seconds = np.column_stack([groups.parameter("UU"), groups.parameter("VV"), groups.optional("WW")])

    def chunks(self, most_rows: int | None) -> Iterator[Chunk]:
        for setup, windows in self._windows.items():
            rows = np.flatnonzero(self._wanted & (self._groups.setup == setup) & bool(windows.size))
            for piece in pieces(len(rows), self._groups.values_per_row, most_rows and most_rows * len(self._names)):
                yield Chunk(self.collector, rows[piece], partial(self._piece, rows[piece]), self._hands)

    def losses(self, rows: NDArray[np.intp]) -> Iterator[str]:
        flags = {} if self._flags is None else {"the AIPS FG table": self._flagged(rows)}
        return causes_of_loss(self._piece(rows), self._hands, flags, "the data", "the data", "UU or VV")

    def _piece(self, rows: NDArray[np.intp]) -> Piece:
        groups, windows = self._groups, self._windows[self._groups.setup[rows[0]]]
        values = self._chosen(rows, groups.values(rows))
        vis = values[..., 0].astype(np.complex128)
        vis.imag = values[..., 1]
        weights = values[..., 2] if values.shape[-1] > 2 else np.ones(vis.shape)
        if self._flags is not None:
            weights = np.where(self._flagged(rows), 0, weights)
        if set(groups.feeds.values()) - {kind_of_feed(self._names)}:
            self._require_named_feeds(rows, weights)
        spw, channel = (grid.ravel() for grid in np.meshgrid(windows, range(groups.length("FREQ")), indexing="ij"))
        with _naming_missing_parts():
            frequency = groups.frequencies(rows)[:, windows % groups.length("IF")].reshape(rows.size, -1)
        return Piece(rows, self._light_seconds[rows], frequency, spw, channel, vis, weights, groups.windows)

    def _chosen(self, rows: NDArray[np.intp], values: NDArray[Any]) -> NDArray[Any]:
        """From (rows, IFs, channels, correlations, ...) to (rows, chosen channels, hands, ...)."""
        ifs = self._windows[self._groups.setup[rows[0]]] % self._groups.length("IF")
        if len(ifs) < values.shape[1]:
            values = values[:, ifs]
        return values.reshape(len(rows), -1, *values.shape[3:])[:, :, self._hands.positions]

    def _flagged(self, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        assert self._flags is not None
        return self._chosen(rows, self._flags.flags(rows, self._groups.length("IF"), self._groups.length("FREQ")))

    def _require_named_feeds(self, rows: NDArray[np.intp], weights: NDArray[Any]) -> None:
        antennas = np.array([self._labels[name][rows] for name in ("antenna1", "antenna2")])
        kinds, subarrays = np.full(antennas.shape, UNKNOWN), self._labels["dataset"][rows]
        for (subarray, antenna), kind in self._groups.feeds.items():
            kinds[(antennas == antenna) & (subarrays == subarray)] = kind
        require_named_feeds(kinds, antennas, weights, self._names, self._hands, "the AIPS AN table")
