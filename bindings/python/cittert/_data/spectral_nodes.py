"""Thinning each spectrum to a few rows that give a continuum the same χ².

Along one spectrum a continuum's visibility is nearly a polynomial in frequency. The nodes and weights of Gauss's rule
for the channels' own weights sum the square of any such polynomial exactly. With the data's best polynomial as their
values, the nodes are an observation in their own right, with independent noise. Unlike an average, they smear nothing.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .block import Block, Floats
from .columns import Columns
from .intervals import Indices
from .labels import Labels
from .shared_noise import variance_shares
from .spectra import are_distinct_spectra

MOST_NODES = 16
# Fewer rows cost too little to be worth thinning, and so do spectra that are not so many times as long as their nodes.
_FEWEST_ROWS, _CHANNELS_FOR_A_NODE = 200_000, 3
# A plan's cost grows with the number of frequencies, so those that beams and spectral indices see are rounded by this
# share. Baselines are not.
_FREQUENCY_STEP = 2e-5
# A polynomial that is this small on every channel shows that the spectrum has no more distinct ones.
_EXHAUSTED = 1e-7


class Leftover(NamedTuple):
    """What the rows' likelihood has beyond that of the nodes, for each dataset. No continuum changes it."""

    chi2: Floats
    rows: Floats
    normalisation: Floats
    """Σ ln(w / 2π)."""


class Polynomials(NamedTuple):
    """Those that are orthonormal under the weights of each spectrum, in a frequency that runs from −1 to 1 along it."""

    values: Floats
    """Of shape (count, rows)."""
    recurrence: Floats
    """Of shape (spectra, count, count): the matrix that multiplies by that frequency."""
    middle: Floats
    half_width: Floats

    @classmethod
    def of(cls, frequency: Floats, weights: Floats, starts: Indices, count: int) -> Polynomials:
        lengths = np.diff(starts, append=len(weights))
        low, high = np.minimum.reduceat(frequency, starts), np.maximum.reduceat(frequency, starts)
        middle, half_width = (low + high) / 2, (high - low) / 2
        x = (frequency - np.repeat(middle, lengths)) / np.repeat(np.maximum(half_width, 1.0), lengths)
        values, recurrence = np.zeros((count, len(x))), np.zeros((len(starts), count, count))
        values[0] = np.repeat(np.add.reduceat(weights, starts) ** -0.5, lengths)
        is_going = np.ones(len(starts), bool)
        for degree, present in enumerate(values):
            following = x * present
            mean = np.add.reduceat(weights * following * present, starts)
            # Nodes that a spectrum lacks lie outside its band, where they get no weight.
            recurrence[:, degree, degree] = np.where(is_going, mean, 2 + degree)
            if degree + 1 == count:
                break
            following -= np.repeat(mean, lengths) * present
            if degree:
                following -= np.repeat(recurrence[:, degree, degree - 1], lengths) * values[degree - 1]
            norm = np.sqrt(np.add.reduceat(weights * following**2, starts))
            is_going &= (norm > _EXHAUSTED) & (lengths > degree + 1)
            recurrence[:, degree + 1, degree] = norm * is_going
            values[degree + 1] = following * np.repeat(is_going / np.maximum(norm, _EXHAUSTED), lengths)
        return cls(values, recurrence, middle, half_width)


class Thinned(NamedTuple):
    data: Columns
    starts: Indices
    """Each spectrum's first node."""
    leftover: Leftover
    frequency: Floats
    """The nodes' own, before the rounding."""
    share: float = 1.0
    """Of the observation's spectra."""


class _Nodes(NamedTuple):
    """Of shape (spectra, count)."""

    frequency: Floats
    weights: Floats
    vis: NDArray[np.complex128]


class Thinner:
    """For an observation that can be thinned. It keeps what it has made."""

    def __init__(self, live: Columns, starts: Indices, datasets: int) -> None:
        self._live, self._starts, self._datasets = live, starts, datasets
        self._made: dict[int, Thinned] = {}
        ends = (live.take(rows).frequency for rows in (starts, np.append(starts[1:], live.size) - 1))
        first, last = (np.asarray(end) for end in ends)
        self._widest = float(np.max(abs(last - first) / np.maximum(first, last)))

    @classmethod
    def of(cls, data: Columns) -> Thinner | None:
        """None unless the data are many, and are held as whole spectra, as a file's are."""
        if data.size < _FEWEST_ROWS or data.block.lengths is None or not (live := data.live()).size:
            return None
        starts, shift = live.runs(*(name for name in live.labels if name != "channel")), live.geometry.shift
        lengths = np.diff(starts, append=live.size)
        if len(starts) != len(live.block.u) or not {"time", "antenna1", "antenna2", "channel"} <= set(live.labels):
            return None
        if isinstance(shift, np.ndarray) and (np.repeat(shift[starts], lengths) != shift).any():
            return None
        if _datasets(live) != _datasets(data) or not are_distinct_spectra(live, starts):
            return None
        return cls(live, starts, _datasets(data))

    def pays(self, count: int) -> bool:
        return count <= MOST_NODES and _CHANNELS_FOR_A_NODE * count * len(self._starts) <= self._live.size

    def nodes_for(self, fringes: float, error: float) -> int:
        """How many follow a point so many fringes from the phase centre, to about this share of its flux."""
        from scipy.special import jv

        turn, counts = np.pi * fringes * self._widest, np.arange(2, MOST_NODES + 1)
        return int(np.min(counts[(counts > turn) & (abs(jv(counts, turn)) < error)], initial=MOST_NODES + 1))

    def thinned(self, count: int) -> Thinned:
        if count not in self._made:
            self._made[count] = _thinned(self._live, count, self._datasets)
        return self._made[count]

    def some(self, spectra: int, count: int) -> Thinned:
        """So many spectra at random, and one of the last dataset, so that a calibration suits them."""
        block, every = self._live.block, len(self._starts)
        last = self._live.labels["dataset"].codes[self._starts].argmax() if self._datasets > 1 else 0
        chosen = np.union1d(np.random.default_rng(0).integers(every, size=spectra), [last])
        assert block.lengths is not None
        rows = np.concatenate([self._starts[one] + np.arange(block.lengths[one]) for one in chosen])
        return _thinned(self._live.take(rows), count, self._datasets)._replace(share=len(chosen) / every)


def _datasets(data: Columns) -> int:
    return int(data.labels["dataset"].present().max()) + 1 if "dataset" in data.labels else 1


def _thinned(data: Columns, count: int, datasets: int) -> Thinned:
    """Each of the block's spectra is a whole one, and is live."""
    data = data._replace(origin=None)
    parts = [_of_chunk(part, are_alike, count) for part, are_alike in data.chunks()]
    nodes = _Nodes(*map(np.concatenate, zip(*(own for own, _ in parts), strict=True)))
    first = data.take(data.block.starts())
    dataset = first.label_or_0("dataset").column()
    leftover = (np.bincount(dataset, sums, datasets).astype(float) for sums in np.hstack([own for _, own in parts]))

    spectrum, place = np.nonzero(nodes.weights)
    frequency, block = nodes.frequency[spectrum, place], data.block
    u, v, w = (None if one is None else one[spectrum] * frequency for one in (block.u, block.v, block.w))
    assert u is not None and v is not None
    rows = first.flat().take(spectrum)
    thinned = rows._replace(
        block=Block(u, v, w, _rounded(frequency)),
        vis=nodes.vis[spectrum, place],
        packed_weights=nodes.weights[spectrum, place],
        labels={**rows.labels, "channel": Labels.coded(np.arange(count), place)},
    )
    starts = np.flatnonzero(np.diff(spectrum, prepend=-1))
    return Thinned(thinned.with_windows(binning=0), starts, Leftover(*leftover), frequency)


def _rounded(frequency: Floats) -> Floats:
    """To the mean of those that are nearly the same, so that like spectra keep their exact ones."""
    steps = np.rint(np.log(frequency) / _FREQUENCY_STEP).astype(np.intp)
    steps -= steps.min()
    return np.asarray(np.bincount(steps, frequency)[steps] / np.bincount(steps)[steps])


def _of_chunk(data: Columns, are_alike: bool, count: int) -> tuple[_Nodes, Floats]:
    """With the three parts of the leftover, for each spectrum."""
    spectra, own = len(data.block.u), data
    if are_alike:
        own = data.first_spectrum().with_weights(np.ones(1))
    scale = data.packed_weights if are_alike else np.ones(spectra)

    starts, given = own.block.starts(), own.weights
    lengths, total = np.diff(starts, append=own.size), np.add.reduceat(given, starts)
    # Channels that share their noise count for less, as they do in a plan.
    share = total / np.add.reduceat(variance_shares(own, given), starts)
    polynomials = Polynomials.of(np.asarray(own.frequency), given, starts, count)
    factor, weighted = scale * share, given * polynomials.values
    overlaps: Any
    if are_alike:
        overlaps, power = data.vis.reshape(spectra, -1) @ weighted.T, data.power_of_like_spectra()
    else:
        power = data.vis.real**2 + data.vis.imag**2
        overlaps, power = np.add.reduceat(weighted * data.vis, starts, axis=1).T, np.add.reduceat(given * power, starts)

    places, vectors = np.linalg.eigh(polynomials.recurrence)
    roots = np.sqrt(total)[:, None] * vectors[:, 0] * (abs(places) < 1.5)
    weights = factor[:, None] * roots**2
    vis = (overlaps[:, None] @ vectors)[:, 0] / np.where(roots == 0, np.inf, roots)
    frequency = np.broadcast_to(polynomials.middle[:, None] + polynomials.half_width[:, None] * places, weights.shape)

    chi2 = factor * np.maximum(power - np.sum(overlaps.real**2 + overlaps.imag**2, axis=1), 0)
    of_rows = np.add.reduceat(np.log(given / (2 * np.pi)), starts) + lengths * np.log(scale)
    of_nodes = np.log(weights / (2 * np.pi), where=weights > 0, out=np.zeros(weights.shape)).sum(axis=1)
    leftover = chi2, share * lengths - np.count_nonzero(weights, axis=1), share * of_rows - of_nodes
    return _Nodes(frequency, weights, vis), np.array(leftover)
