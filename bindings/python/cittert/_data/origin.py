"""Where in a Measurement Set each visibility came from, so that others can be written in its place."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .block import Subset
from .labels import Labels, Lengths


class Source(NamedTuple):
    """A Measurement Set, and what was read from it."""

    path: Path
    column: str
    polarisation: str


class Origin(NamedTuple):
    sources: tuple[Source, ...]
    source: Labels  # each row's place in `sources`
    row: Labels  # and its row and channel there
    channel: Labels
    rephased: bool = False  # whether u, v and w are no longer those of the file
    replaced: bool = False  # whether other visibilities have taken the place of the file's

    @classmethod
    def in_one_set(cls, source: Source, row: Labels, channel: Labels) -> Origin:
        return cls((source,), Labels.constant(0, len(row.packed))._replace(lengths=row.lengths), row, channel)

    def take(self, subset: Subset) -> Origin:
        return self._replace(source=subset.of(self.source), row=subset.of(self.row), channel=subset.of(self.channel))


def common_origin(origins: Sequence[Origin | None], lengths: Lengths) -> Origin | None:
    """The origin of several parts put end to end, if all have one and each set was read in one way."""
    known = [origin for origin in origins if origin is not None]
    sources = list(dict.fromkeys(source for origin in known for source in origin.sources))
    if len(known) < len(origins) or len({source.path for source in sources}) < len(sources):
        return None
    places = [
        origin.source.renamed([sources.index(origin.sources[number]) for number in origin.source.values])
        for origin in known
    ]
    return Origin(
        tuple(sources),
        Labels.joined(places, lengths),
        Labels.joined([origin.row for origin in known], lengths),
        Labels.joined([origin.channel for origin in known], lengths),
        any(origin.rephased for origin in known),
        any(origin.replaced for origin in known),
    )
