"""Independent loops of baselines, round which the stations' gains cancel.

Baselines are taken in turn, and each that can be closed by earlier ones gets the shortest such loop. A loop holds a
baseline that no earlier loop does, so they are independent; and a baseline with no loop adds to the rank of the gains,
so no further loop is.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

Baseline = tuple[int, int]
"""Its two stations, the lower first."""

_Neighbours = dict[int, dict[int, int]]
"""For each station, the others that it has a baseline to, and that baseline's place."""


class Loop(NamedTuple):
    """Side k runs from station k to the next, and the last side back to the first station. Side 0 closed the loop."""

    stations: tuple[int, ...]
    sides: tuple[int, ...]
    signs: tuple[int, ...]


def independent_loops(baselines: Iterable[Baseline], alternating: bool) -> list[Loop]:
    """Phases cancel when each side is signed by its direction. Log amplitudes cancel when the signs are `alternating`,
    which takes an even number of sides."""
    neighbours: _Neighbours = defaultdict(dict)
    loops = []
    for place, (first, second) in enumerate(baselines):
        way_back = _shortest_walk(neighbours, second, first, must_be_odd=alternating)
        if alternating and not way_back:
            way_back = _round_both_ends(neighbours, second, first)
        neighbours[first][second] = neighbours[second][first] = place
        if way_back:
            steps = list(zip((first, *way_back[:-1]), way_back, strict=True))
            signs = [(-1) ** k if alternating else 1 if start < end else -1 for k, (start, end) in enumerate(steps)]
            sides = [neighbours[start][end] for start, end in steps]
            loops.append(Loop((first, *way_back[:-1]), tuple(sides), tuple(signs)))
    return loops


def _round_both_ends(neighbours: _Neighbours, start: int, end: int) -> tuple[int, ...]:
    """A baseline between two separate odd loops makes an even one: round one, across again, and round the other."""
    round_start = _shortest_walk(neighbours, start, start, must_be_odd=True)
    round_end = _shortest_walk(neighbours, end, end, must_be_odd=True) if round_start else ()
    return round_start + round_end if round_end else ()


def _shortest_walk(neighbours: _Neighbours, start: int, end: int, must_be_odd: bool) -> tuple[int, ...]:
    """Its stations from `start` to `end`, or none if there is no such walk. Earlier baselines are tried first."""
    walks: deque[tuple[int, ...]] = deque([(start,)] if neighbours[end] else [])
    # A station may have to be passed twice, after an odd and after an even number of steps.
    reached = {(start, False)}
    while walks:
        walk = walks.popleft()
        next_is_odd = must_be_odd and len(walk) % 2 == 1
        if next_is_odd == must_be_odd and end in neighbours[walk[-1]]:
            return (*walk, end)
        for station in neighbours[walk[-1]]:
            if (station, next_is_odd) not in reached:
                reached.add((station, next_is_odd))
                walks.append((*walk, station))
    return ()
