"""Feeding `Visibilities`, one after another, to the core's compression."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import _core
from .._base.notices import warn
from .._engine import flat_rows
from .._engine.beams import core_beam
from .._engine.choices import choices, for_core, listed
from .channel_doubts import ChannelDoubts
from .columns import Columns
from .geometry import Pointing, is_mosaic
from .plan_options import plan_options
from .polarisation import common_stokes
from .primary_beams import require_auto

_COLUMNS = ("frequency", "w", "pointing", "dataset")


class _Stream:
    """The pieces so far. The first that has rows settles the options, and the others must agree."""

    def __init__(self, first: Columns, given: dict[str, Any]) -> None:
        self._given, self._geometry = given, first.geometry
        self._beams: list[Any] = []
        self._pointings: set[Pointing] = set()
        self._options: dict[str, Any] = {}
        self._was_shifted, self._stokes = False, first.stokes
        self._doubts = ChannelDoubts()

    def add(self, data: Columns) -> None:
        self._check_geometry(data)
        self._stokes = common_stokes([self._stokes, data.stokes])
        options = plan_options(data, self._given)
        columns = {name: options.pop(name, None) for name in _COLUMNS}
        self._doubts.learn(data, self._given)
        beams = listed(options.pop("beam", None))
        self._check_options(choices(**options), beams)
        # Beams that the caller listed keep their order. Those of a file's pointings are numbered as they come.
        places = np.array([self._place_of(beam) for beam in beams])
        if beams:
            columns["pointing"] = places[0 if columns["pointing"] is None else columns["pointing"]]
        self._core.add(flat_rows.rows(data.u, data.v, data.vis, data.weights, **columns))

    def finish(self) -> tuple[_core.Plan, dict[str, Any], ChannelDoubts | None]:
        beam = tuple(self._beams) if len(self._beams) > 1 else next(iter(self._beams), None)
        return _core.Plan.from_pieces(self._core), self._options | {"beam": beam}, self._doubts.if_any()

    def _place_of(self, beam: Any) -> int:
        if beam not in self._beams:
            self._core.add_beam(core_beam(beam))
            self._beams.append(beam)
        return self._beams.index(beam)

    def _check_options(self, options: dict[str, Any], beams: Any) -> None:
        if not self._options:
            self._options, self._core = options, _core.Pieces(for_core(options))
        differing = [name for name in options if options[name] != self._options[name]]
        if differing or (self._beams and not beams):
            raise ValueError(f"it would have another {[*differing, 'beam'][0]} than the first; pass one for all")

    def _check_geometry(self, data: Columns) -> None:
        first, own = self._geometry, data.geometry
        if first.centre and own.centre and not first.centre.coincides(own.centre):
            raise ValueError(
                "its phase centre is not that of the first; read the files together with read_pieces([...]), "
                "or each with the same phase_centre="
            )
        if np.ndim(first.shift) == 0 and np.any(own.shift != first.shift) and not self._was_shifted:
            self._was_shifted = True
            warn("the pieces were shifted by different amounts, and are taken as they stand")
        self._pointings.update(own.pointings)
        is_undeclared = self._pointings and not own.mosaic and "beam" not in self._given
        if is_undeclared and is_mosaic(list(self._pointings), data.shortest_wavelength()):
            raise ValueError(
                'the pieces point in different directions; for a mosaic, pass beam="auto", w=True and exact_beam=True'
            )


def _check_given(given: dict[str, Any]) -> None:
    """Finds the faults that are no piece's, before one is read."""
    for name in _COLUMNS:
        if np.ndim(given.get(name, 0)):
            raise ValueError(f"{name} has a value for each row, which each piece must bring itself")
    if given.get("spectral_response") is not None:
        raise ValueError(
            "a plan from pieces takes no spectral_response, since compression needs independent channels; "
            "use read(...).plan(...), or average the channels until they are"
        )
    options = {name: value for name, value in given.items() if name not in _COLUMNS}
    if isinstance(options.get("beam"), str):
        require_auto(options.pop("beam"))
    _core.Pieces(for_core(choices(**options)))


def compress(pieces: Iterable[Any], given: dict[str, Any]) -> tuple[_core.Plan, dict[str, Any], ChannelDoubts | None]:
    """The core's plan, its options, and what to warn a cube or a fit of."""
    _check_given(given)
    if not isinstance(pieces, Iterable) or isinstance(pieces, str):
        raise TypeError("from_pieces takes an iterable of Visibilities, such as read_pieces(path) or a list")
    stream = None
    for number, piece in enumerate(pieces):
        if not isinstance(data := getattr(piece, "_data", None), Columns):
            raise TypeError(f"piece {number} is a {type(piece).__name__}, but must be Visibilities")
        if len(data.u):
            stream = stream or _Stream(data, given)
            try:
                stream.add(data)
            except ValueError as error:
                raise ValueError(f"piece {number}: {error}") from None
    if stream is None:
        raise ValueError("there are no pieces, or they have no rows; an iterator that has been used is empty")
    return stream.finish()
