"""The antennas' names, by dataset and number."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

Names = Mapping[tuple[int, int], str]
# In the place of a dataset: a name that holds in all.
EVERY = -1


def name_of(names: Names, dataset: int, number: int) -> str:
    """Empty if it is not known."""
    return names.get((dataset, number), names.get((EVERY, number), ""))


def checked_names(given: Any) -> Names:
    """From a list, or a dictionary by number or by (dataset, number)."""
    if isinstance(given, str):
        raise TypeError("antenna_names must be a list of names, or a dictionary from numbers to names")
    pairs = given.items() if isinstance(given, Mapping) else enumerate([] if given is None else given)
    names = {}
    for key, name in pairs:
        dataset, number = key if isinstance(key, tuple) else (EVERY, key)
        if not (isinstance(name, str) and all(isinstance(one, int | np.integer) for one in (dataset, number))):
            raise TypeError(f"antenna_names has {name!r} for {key!r}, but must have a string for each number")
        names[int(dataset), int(number)] = str(name)
    return {key: name for key, name in names.items() if name}


def in_any_dataset(names: Names) -> Names:
    """Those on which all the datasets agree."""
    each: dict[int, set[str]] = {}
    for (_, number), name in names.items():
        each.setdefault(number, set()).add(name)
    return {(EVERY, number): own.pop() for number, own in each.items() if len(own) == 1}


def renumbered(names: Names, datasets: Mapping[int, int]) -> Names:
    """Under a new number for each dataset."""
    numbers = sorted({number for _, number in names})
    found = {(new, number): name_of(names, old, number) for old, new in datasets.items() for number in numbers}
    return {key: name for key, name in found.items() if name}
