"""Feeding pieces of an observation, one after another, to the core's compression."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .epochs import Epochs, shifted
from .flat_rows import Rows
from .instrument import Beam, Smearing, core_beam, core_setup
from .options import COLUMNS, Options, Setup

_Item = TypeVar("_Item")
# The frame of the discs by default.
_USUAL_FRAME = "LSRK"
_AUTOMATIC = ("beam", "smearing", "spectral_response")


@runtime_checkable
class Piece(Protocol):
    """What this layer needs of `Visibilities`."""

    def __len__(self) -> int: ...

    def _as_piece(self, keywords: dict[str, Any], earlier: Any) -> tuple[Rows, Options, Epochs | None, Any]:
        """Its rows, options and epochs, and the next piece's `earlier`, which is None for the first."""


class _Stream:
    """The pieces so far. The first settles the options, and the others must agree but for their beams and setups."""

    def __init__(self, first: Options, epochs: Epochs | None, keep_channels: bool) -> None:
        self._common = _common(first, keep_channels)
        self._core = _core.Pieces(self._common.for_core())
        self._beams: dict[Beam, int] = {}
        self._setups: dict[Setup, int] = {}
        self._frames: set[str] = set()
        self._frame = first.frame
        if first.frame == "auto":
            self._frame = _USUAL_FRAME if keep_channels and not (epochs and epochs.obstacle(_USUAL_FRAME)) else None
        self._shifts: list[float] = []
        self._band_ends: list[float] = []

    def add(self, rows: Rows, options: Options, epochs: Epochs | None) -> None:
        if self._frame:
            rows, options = shifted(rows, options, epochs, self._frame, self._shifts)
            self._band_ends += options.shifted_band or ()
        alike = _common(options, self._common.keep_channels)
        for field in fields(Options):
            if getattr(alike, field.name) != getattr(self._common, field.name):
                raise ValueError(f"it would have another {field.name} than the first; pass one for all")
        if self._beams and not options.beams:
            raise ValueError("it would have another beam than the first; pass one for all")
        self._frames.update(options.frames)
        # Beams that the caller listed keep their order. A file's are numbered as they come.
        pointing = _renumbered(
            rows.pointing, len(rows.u), options.beams, self._beams, lambda beam: self._core.add_beam(core_beam(beam))
        )
        setups = options.setups or [(Smearing(), (0.0, 0.0), (0.0, None))]
        setup = _renumbered(
            rows.setup, len(rows.u), setups, self._setups, lambda one: self._core.add_setup(core_setup(*one))
        )
        self._core.add(rows._replace(pointing=pointing, setup=setup))

    def finish(self) -> tuple[_core.Plan, Options]:
        beam = tuple(self._beams) if len(self._beams) > 1 else next(iter(self._beams), None)
        smearing, correlations, channels = zip(*self._setups, strict=True)
        options = replace(
            self._common,
            beam=beam,
            smearing=smearing,
            correlations=correlations,
            channels=channels,
            frames=tuple(sorted(self._frames)),
            shifted_band=(min(self._band_ends), max(self._band_ends)) if self._band_ends else None,
        )
        return _core.Plan.from_pieces(self._core), options


def _common(options: Options, keep_channels: bool) -> Options:
    """What all the pieces must share. The correlations of their own stand for a response that was not given."""
    response = None if options.correlations else options.spectral_response
    own = ("beam", "smearing", "correlations", "channels", "frames", "shifted_band")
    shared = {name: value for name, value in Options.stored(options).items() if name not in own}
    return replace(Options(**shared), spectral_response=response, keep_channels=keep_channels)


def _renumbered(
    places: NDArray[np.uint32] | None,
    count: int,
    own: Sequence[_Item],
    known: dict[_Item, int],
    add: Callable[[_Item], None],
) -> NDArray[np.uint32] | None:
    """Places among a piece's `own` items, as places among all that are `known`, to which the new ones are added."""
    for item in own:
        if item not in known:
            add(item)
            known[item] = len(known)
    numbers = np.array([known[item] for item in own], np.uint32)
    return places if not own else np.full(count, numbers[0]) if places is None else numbers[places]


def _check_keywords(keywords: dict[str, Any]) -> None:
    """Finds the faults that are no piece's, before one is read."""
    if keywords.get("gains") is not None:
        raise ValueError("gains need the rows, but a plan from pieces keeps none; average the pieces and join them")
    for name in COLUMNS:
        if np.ndim(keywords.get(name, 0)):
            raise ValueError(f"{name} has a value for each row, which each piece must bring itself")
    left_to_data = [name for name in _AUTOMATIC if isinstance(keywords.get(name), str | bool)]
    options = {name: value for name, value in keywords.items() if name not in (*COLUMNS, *left_to_data)}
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
                rows, options, epochs, earlier = piece._as_piece(keywords, earlier)
                stream = stream or _Stream(options, epochs, keep_channels)
                stream.add(rows, options, epochs)
            except ValueError as error:
                raise ValueError(f"piece {number}: {error}") from None
    if stream is None:
        raise ValueError("there are no pieces, or they have no rows; an iterator that has been used is empty")
    return stream.finish()
