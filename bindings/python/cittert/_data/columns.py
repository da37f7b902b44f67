"""The plain record behind `Visibilities`, which readers return and writers take."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .antenna_names import Names
from .block import Block, Floats, Subset
from .geometry import Geometry, Pointing, shift_of_rows
from .labels import Labels, Lengths, groups, run_starts
from .origin import Origin
from .polarisation import common_stokes
from .windows import Window, correlations_in

SPEED_OF_LIGHT = 299_792_458.0
# What a pass over the rows takes at a time. Like spectra need no array for each row, so more of them go together.
ROWS_IN_CACHE, _ALIKE_ROWS = 1 << 16, 1 << 20
# The columns that every file holds.
BASIC = ("u", "v", "vis", "weights", "frequency")


def packed(column: Floats, lengths: Lengths) -> Floats:
    """One value for each spectrum, if no spectrum has several."""
    if lengths is None:
        return column
    first = column[np.cumsum(lengths) - lengths]
    return first if np.array_equal(np.repeat(first, lengths), column) else column


class Columns(NamedTuple):
    """An observation. The flat `u`, `v`, `w`, `frequency` and `weights` are unpacked at each use."""

    block: Block
    vis: NDArray[np.complex128]  # in Jy
    packed_weights: Floats  # in Jy⁻²: one for each row, or for each spectrum
    # Those of labels.NAMES that are known, those of `exposure` and `sight_lines`, "pointing" and "window".
    labels: Mapping[str, Labels] = MappingProxyType({})
    geometry: Geometry = Geometry()
    origin: Origin | None = None
    windows: tuple[Window, ...] = ()  # the rows' label "window" indexes them
    stokes: str | None = None  # or a correlation, such as "XX"
    antenna_names: Names = MappingProxyType({})

    @classmethod
    def table(
        cls, u: Floats, v: Floats, vis: NDArray[np.complex128], weights: Floats, frequency: Any = None
    ) -> Columns:
        """Anonymous rows, which are not checked."""
        return cls(Block(u, v, None, frequency), vis, weights)

    @classmethod
    def concatenated(cls, parts: Sequence[Columns]) -> Columns:
        """The parts' rows end to end, with the labels that all have, and with no geometry, origin or windows."""
        block = Block.joined([part.block for part in parts])
        by_spectrum = all(len(part.packed_weights) == len(part.block.u) for part in parts) and block.lengths is not None
        weights = np.concatenate([part.packed_weights if by_spectrum else part.weights for part in parts])
        shared = [name for name in parts[0].labels if all(name in part.labels for part in parts)]
        labels = {name: Labels.joined([part.labels[name] for part in parts], block.lengths) for name in shared}
        stokes = common_stokes(part.stokes for part in parts)
        return cls(block, np.concatenate([part.vis for part in parts]), weights, labels, stokes=stokes)

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.vis)

    @property
    def u(self) -> Floats:
        return self.block.in_wavelengths(self.block.u)

    @property
    def v(self) -> Floats:
        return self.block.in_wavelengths(self.block.v)

    @property
    def w(self) -> Floats | None:
        return None if self.block.w is None else self.block.in_wavelengths(self.block.w)

    @property
    def frequency(self) -> Floats | None:
        return self.block.frequency()

    @property
    def weights(self) -> Floats:
        if self.block.lengths is None or len(self.packed_weights) == self.size:
            return self.packed_weights
        return np.repeat(self.packed_weights, self.block.lengths)

    @property
    def has_w(self) -> bool:
        return self.block.w is not None

    @property
    def has_frequency(self) -> bool:
        return self.block.frequencies is not None

    def flat(self) -> Columns:
        """The same rows as a table, in which any column can be replaced and none is unpacked again."""
        labels = {name: column.unpacked() for name, column in self.labels.items()}
        return self._replace(block=self.block.flat(), packed_weights=self.weights, labels=labels)

    def with_weights(self, weights: Floats) -> Columns:
        return self._replace(packed_weights=weights)

    def with_labels(self, **labels: Labels) -> Columns:
        return self._replace(labels={**self.labels, **labels})

    def with_baselines(self, u: Floats, v: Floats, w: Floats | None) -> Columns:
        """With these for each row, in wavelengths."""
        return self._replace(block=Block(u, v, w, self.frequency), packed_weights=self.weights)

    def take(self, rows: NDArray[np.intp] | Subset) -> Columns:
        subset = rows if isinstance(rows, Subset) else self.block.subset(rows)
        of_weights = subset.rows if len(self.packed_weights) == self.size else subset.spectra
        return self._replace(
            block=self.block.take(subset),
            vis=self.vis[subset.rows],
            packed_weights=self.packed_weights[of_weights],
            labels={name: subset.of(labels) for name, labels in self.labels.items()},
            geometry=self.geometry._replace(shift=shift_of_rows(self.geometry.shift, subset.rows)),
            origin=self.origin and self.origin.take(subset),
        )

    def chunks(self, rows: int = _ALIKE_ROWS) -> Iterator[tuple[Columns, bool]]:
        """All its spectra in turn, a run at a time, and whether they differ only by a factor on their weights."""
        for chunk in self.block.chunks(rows) if self.size else ():
            part = self.take(chunk)
            if (are_alike := part._are_alike()) or rows == ROWS_IN_CACHE:
                yield part, are_alike
            else:
                yield from part.chunks(ROWS_IN_CACHE)

    def _are_alike(self) -> bool:
        lengths = self.block.lengths
        if lengths is None or len(self.packed_weights) != len(lengths) or (lengths != lengths[0]).any():
            return False
        columns = self.block.frequencies, *(self.labels[name] for name in ("channel", "window") if name in self.labels)
        varying = (one for one in columns if not isinstance(one, Labels) or len(one.values) > 1)
        codes = (one.codes if isinstance(one, Labels) else np.asarray(one) for one in varying)
        return all((one.reshape(-1, lengths[0]) == one[: lengths[0]]).all() for one in codes)

    def first_spectrum(self) -> Columns:
        assert self.block.lengths is not None
        return self.take(Subset(slice(self.block.lengths[0]), slice(1), self.block.lengths[:1]))

    def power_of_like_spectra(self) -> Floats:
        """Σ |V|² along each, if they are all as long."""
        reals = np.ascontiguousarray(self.vis).view(np.float64).reshape(len(self.block.u), -1)
        return np.asarray(np.einsum("ij,ij->i", reals, reals))

    def live(self) -> Columns:
        return self if self.packed_weights.all() else self.take(np.flatnonzero(self.weights))

    def needed(self, name: str, purpose: str) -> Labels:
        if name not in self.labels:
            raise ValueError(f"these visibilities have no {name} column to {purpose}; replace({name}=...) gives one")
        return self.labels[name]

    def label_or_0(self, name: str) -> Labels:
        return self.labels[name] if name in self.labels else Labels.constant(0, self.size)

    def for_all(self, value: complex) -> Labels:
        """One label for every row."""
        return Labels.coded(np.array([value]), np.zeros(len(self.block.u), np.uint8), self.block.lengths)

    def codes(self, *names: str) -> list[NDArray[Any]]:
        """Of those of these labels that are known."""
        return [self.labels[name].codes for name in names if name in self.labels]

    def runs(self, *names: str) -> NDArray[np.intp]:
        """The first row of each run that agrees in those of these labels that are known. None spans two spectra."""
        lengths = self.block.lengths
        varying = [self.labels[name] for name in names if name in self.labels and len(self.labels[name].values) > 1]
        keys = [labels.codes for labels in varying if lengths is None or labels.lengths is None]
        if lengths is None:
            return run_starts(keys, self.size)
        if not keys:
            return self.block.starts()
        # Neighbouring spectra differ in parity.
        return run_starts([*keys, np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)], self.size)

    def groups(self, *names: str) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The first row of each group that agrees in those of these labels that are known, and each row's group."""
        starts = self.runs(*names)
        first, group = self.groups_among(starts, *names)
        return starts[first], np.repeat(group, np.diff(starts, append=self.size))

    def groups_among(self, rows: NDArray[np.intp], *names: str) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The same for some of the rows, numbered among themselves."""
        subset = self.block.subset(rows)
        return groups([subset.of(self.labels[name]).codes for name in names if name in self.labels], len(rows))

    def spread(self, of_runs: Labels, starts: NDArray[np.intp]) -> Labels:
        """For all the rows, from a label for each of the `runs` that have these starts."""
        if len(starts) == len(self.block.u):
            return of_runs._replace(lengths=self.block.lengths)
        return of_runs._replace(lengths=np.diff(starts, append=self.size)).unpacked()

    def one_of_each(self, *names: str) -> Columns:
        """The first row of each of `groups`."""
        starts = self.runs(*names)
        return self.take(starts[self.groups_among(starts, *names)[0]])

    def series(self) -> NDArray[np.intp]:
        """Numbers each row's dataset, field and window, each of which may have times and frequencies of its own."""
        return self.groups("dataset", "field", "spw")[1]

    def window_labels(self) -> tuple[tuple[Window, ...], Labels]:
        """`windows` and their label. Data that have none have one, of which nothing is known."""
        return (self.windows, self.labels["window"]) if self.windows else ((Window(),), Labels.constant(0, self.size))

    def pointings_with_rows(self) -> list[Pointing]:
        present = self.labels["pointing"].present() if "pointing" in self.labels else ()
        return [self.geometry.pointings[number] for number in present]

    def live_windows(self) -> list[Window]:
        """The windows that have a live row."""
        windows, labels = self.window_labels()
        if len(labels.values) == 1:
            return [windows[labels.values[0]]] if self.packed_weights.any() else []
        live = labels if self.packed_weights.all() else labels.take(np.flatnonzero(self.weights))
        return [windows[place] for place in live.present()]

    def windows_by_number(self) -> dict[tuple[int, int], Window]:
        """The window of each dataset and spw that has rows. A missing column counts as 0."""
        if not self.windows:
            return {}
        names = ("dataset", "spw", "window")
        first = self.one_of_each(*names)
        columns = [first.label_or_0(name).column().tolist() for name in names]
        return {(dataset, spw): self.windows[place] for dataset, spw, place in sorted(zip(*columns, strict=True))}

    def shares_noise(self) -> bool:
        """Whether any live channels do so with their neighbours, by a known response or not."""
        return bool(self.windows) and any(correlations_in(window)[0] for window in self.live_windows())

    def with_windows(self, **facts: Any) -> Columns:
        """With these fields of every window replaced."""
        windows, labels = self.window_labels()
        changed = tuple(window._replace(**facts) for window in windows)
        return self._replace(windows=changed).with_labels(window=labels)

    def shortest_wavelength(self) -> float:
        """In metres, and 0 if it is not known."""
        frequency = self.frequency
        highest = 0.0 if frequency is None else np.max(frequency, where=self.weights > 0, initial=0.0)
        return SPEED_OF_LIGHT / float(highest) if highest else 0.0
