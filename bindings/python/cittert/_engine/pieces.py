"""Feeding pieces of an observation, one after another, to the core's compression."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from .. import _core
from .flat_rows import Rows
from .instrument import Beam, core_beam
from .options import COLUMNS, Options


@runtime_checkable
class Piece(Protocol):
    """What this layer needs of `Visibilities`."""

    def __len__(self) -> int: ...

    def _as_piece(self, keywords: dict[str, Any], earlier: Any) -> tuple[Rows, Options, Any]:
        """Its rows and options, and the next piece's `earlier`, which is None for the first."""


class _Stream:
    """The pieces so far. The first settles the options, and the others must agree but for their beams and channels."""

    def __init__(self, first: Options, keep_channels: bool) -> None:
        self._options, self._channels, self._keep_channels = first, first.channels, keep_channels
        self._core = _core.Pieces(replace(first, beam=None, keep_channels=keep_channels).for_core())
        self._beams: list[Beam] = []

    def add(self, rows: Rows, options: Options) -> None:
        alike = replace(options, channels=self._options.channels)
        if alike.beams or not self._beams:
            alike = replace(alike, beam=self._options.beam)
        for field in fields(Options):
            if getattr(alike, field.name) != getattr(self._options, field.name):
                raise ValueError(f"it would have another {field.name} than the first; pass one for all")
        if options.channels:
            self._channels = options.channels.merged(self._channels or options.channels)
        if options.beams:
            # Beams that the caller listed keep their order. A file's are numbered as they come.
            places = np.array([self._place_of(beam) for beam in options.beams], np.uint32)
            pointing = np.full(len(rows.u), places[0]) if rows.pointing is None else places[rows.pointing]
            rows = rows._replace(pointing=pointing)
        self._core.add(rows)

    def finish(self) -> tuple[_core.Plan, Options]:
        beam = tuple(self._beams) if len(self._beams) > 1 else next(iter(self._beams), None)
        options = replace(self._options, beam=beam, channels=self._channels, keep_channels=self._keep_channels)
        return _core.Plan.from_pieces(self._core), options

    def _place_of(self, beam: Beam) -> int:
        if beam not in self._beams:
            self._core.add_beam(core_beam(beam))
            self._beams.append(beam)
        return self._beams.index(beam)


def _check_keywords(keywords: dict[str, Any]) -> None:
    """Finds the faults that are no piece's, before one is read."""
    for name in COLUMNS:
        if np.ndim(keywords.get(name, 0)):
            raise ValueError(f"{name} has a value for each row, which each piece must bring itself")
    if keywords.get("spectral_response") is not None:
        raise ValueError(
            "a plan from pieces takes no spectral_response, since compression needs independent channels; "
            "use read(...).plan(...), or average the channels until they are"
        )
    options = {name: value for name, value in keywords.items() if name not in COLUMNS}
    if isinstance(options.get("beam"), str):
        del options["beam"]
    _core.Pieces(Options(**options).for_core())


def compress(pieces: Iterable[Any], keywords: dict[str, Any], keep_channels: bool) -> tuple[_core.Plan, Options]:
    _check_keywords(keywords)
    if not isinstance(pieces, Iterable) or isinstance(pieces, str):
        raise TypeError("from_pieces takes an iterable of Visibilities, such as read_pieces(path) or a list")
    stream, earlier = None, None
    for number, piece in enumerate(pieces):
        if not isinstance(piece, Piece):
            raise TypeError(f"piece {number} is a {type(piece).__name__}, but must be Visibilities")
        if len(piece):
            try:
                rows, options, earlier = piece._as_piece(keywords, earlier)
                stream = stream or _Stream(options, keep_channels)
                stream.add(rows, options)
            except ValueError as error:
                raise ValueError(f"piece {number}: {error}") from None
    if stream is None:
        raise ValueError("there are no pieces, or they have no rows; an iterator that has been used is empty")
    return stream.finish()
