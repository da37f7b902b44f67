"""Which gains each row sees: those to solve for, and those of earlier solutions."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.gain_solutions import GainSolutions
from .._engine.gains import Gains, Legend, require_known_antennas
from .antenna_names import name_of
from .columns import Columns
from .exposure import label
from .intervals import EXECUTION, Timeline
from .labels import Labels

ENDS = ("antenna1", "antenna2")
# In seconds. Files round their times by less.
_SAME_TIME = 0.1


class _Antennas:
    """The antennas of all the datasets, numbered from 0."""

    def __init__(self, data: Columns, purpose: str) -> None:
        ends = [data.needed(name, purpose) for name in ENDS]
        self.starts = data.runs("dataset", *ENDS)
        subset = data.block.subset(self.starts)
        numbers = np.union1d(ends[0].values, ends[1].values)
        dataset = subset.of(data.label_or_0("dataset"))
        places = [np.searchsorted(numbers, end.values)[subset.of(end).codes] for end in ends]
        keys = dataset.codes.astype(np.intp) * len(numbers) + places
        is_present = np.bincount(keys.ravel(), minlength=len(dataset.values) * len(numbers)) > 0
        self.of_runs = (np.cumsum(is_present) - 1)[keys]
        present = np.divmod(np.flatnonzero(is_present), max(len(numbers), 1))
        self.dataset, self.number = dataset.values[present[0]], numbers[present[1]]
        pairs = zip(self.dataset.tolist(), self.number.tolist(), strict=True)
        self.name = np.array([name_of(data.antenna_names, *pair) for pair in pairs], str)


def antennas_of(data: Columns) -> dict[tuple[int, int], str]:
    if not all(name in data.labels for name in ENDS):
        return {}
    found = _Antennas(data, "")
    return dict(zip(zip(found.dataset.tolist(), found.number.tolist(), strict=True), found.name.tolist(), strict=True))


def gain_columns(data: Columns, gains: Gains, has_intervals: bool) -> tuple[dict[str, Labels], Legend]:
    """The core's numbers for each row's antennas and, unless the caller has given those, for its interval."""
    antennas = _Antennas(data, "fit gains with")
    # An antenna that the file lists may have no rows.
    numbers = [*antennas.number.tolist(), *(number for _, number in data.antenna_names)]
    require_known_antennas(gains, numbers, [*data.antenna_names.values()])
    every = np.arange(len(antennas.number))
    columns = {
        name: data.spread(Labels.coded(every, own), antennas.starts)
        for name, own in zip(ENDS, antennas.of_runs, strict=True)
    }
    start, end = np.array([[-np.inf], [np.inf]])
    if has_intervals:
        start = end = np.zeros(0)
    elif "time" in data.labels and data.size:
        timeline = Timeline(data, EXECUTION)
        intervals = timeline.cut(gains.interval)
        columns["interval"], (start, end) = timeline.of_rows(intervals), timeline.spans(intervals)
    elif gains.interval not in ("scan", np.inf) and data.size:
        data.needed("time", "cut into intervals")
    return columns, Legend(antenna=antennas.number, name=antennas.name, start=start, end=end)


def factors_of(data: Columns, solutions: GainSolutions) -> NDArray[np.complex128]:
    """What the gains multiply each row by: 0 where a free one has no solution."""
    antennas = _Antennas(data, "apply gains to")
    starts = data.runs("dataset", "time", "integration_time", *ENDS)
    runs, factors = data.take(starts), np.ones(len(starts), complex)
    ends = antennas.of_runs[:, np.searchsorted(antennas.starts, starts, side="right") - 1]
    is_live = np.maximum.reduceat(data.weights, starts) > 0 if data.size else np.zeros(0, bool)
    is_alone = len(np.unique(antennas.dataset)) == len(np.unique(solutions.dataset)) == 1
    unsolved = np.where(solutions._is_free(antennas.number, antennas.name), 0j, 1)
    for dataset in np.unique(antennas.dataset[ends[0, is_live]]).tolist():
        own = np.flatnonzero(is_alone | (solutions.dataset == dataset))
        if not own.size:
            raise ValueError(f"the solutions have no gains for dataset {dataset}; select or number the datasets alike")
        rows = np.flatnonzero(is_live & (antennas.dataset[ends[0]] == dataset))
        _, first, interval = np.unique(solutions.interval[own], return_index=True, return_inverse=True)
        table = np.tile(unsolved, (len(first), 1))
        is_named = (solutions.name[own] != "").all() and (antennas.name[antennas.dataset == dataset] != "").all()
        theirs, ours = (solutions.name, antennas.name) if is_named else (solutions.antenna, antennas.number)
        for antenna in np.flatnonzero(antennas.dataset == dataset):
            found = theirs[own] == ours[antenna]
            table[interval[found], antenna] = solutions.gain[own[found]]
        if not np.isin(ours[antennas.dataset == dataset], theirs[own]).any():
            raise ValueError("the data have none of the antennas that the gains were solved for")
        place = _intervals_holding(runs.take(rows), solutions.start[own[first]], solutions.end[own[first]])
        factors[rows] = table[place, ends[0, rows]] * table[place, ends[1, rows]].conj()
    return np.repeat(factors, np.diff(starts, append=data.size))


def _intervals_holding(data: Columns, start: NDArray[Any], end: NDArray[Any]) -> NDArray[np.intp]:
    """For each row, among intervals that are in order."""
    if len(start) == 1 and not ("time" in data.labels and np.isfinite(start[0])):
        return np.zeros(data.size, np.intp)
    if np.isnan(start).any():
        raise ValueError("these gains were solved on numbered intervals, whose times are not known; use data.plan()")
    time = data.needed("time", "apply gains to").column()
    place = np.searchsorted((end[:-1] + start[1:]) / 2, time)
    beyond = np.maximum(start[place] - time, time - end[place]) - label(data, "integration_time").column() / 2
    if beyond.max() > _SAME_TIME:
        raise ValueError(
            f"the gains have no interval at time {time[beyond.argmax()]:.12g}, which is {beyond.max():.3g} s from the "
            "nearest; keep the times that they were solved on, with select(time=...)"
        )
    return place
