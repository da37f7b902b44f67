"""How many independent samples a chain is worth."""

from __future__ import annotations

import numpy as np

from ..parameters import Floats


def effective_sizes(chain: Floats) -> Floats:
    """For each parameter of a chain of (steps, walkers, parameters).

    The walkers share one mean, since taking each about its own flatters a short chain and a stuck walker.
    """
    steps, walkers, _ = chain.shape
    power = np.sum(abs(np.fft.rfft(normal_scores(chain), 2 * steps, axis=0)) ** 2, axis=1)
    covariances = np.fft.irfft(power, axis=0)[:steps] / np.arange(steps, 0, -1)[:, None]
    # Geyer's rule: the sums of neighbouring lags are positive and fall, so what does otherwise is noise.
    pairs = covariances[: steps // 2 * 2].reshape(steps // 2, 2, chain.shape[2]).sum(axis=1)
    total = np.minimum.accumulate(np.maximum(pairs, 0), axis=0).sum(axis=0)
    times = np.divide(2 * total, covariances[0], out=np.full(len(total), np.inf), where=covariances[0] > 0) - 1
    return np.asarray(steps * walkers / np.clip(times, 1, steps * walkers))


def drifts(chain: Floats, sizes: Floats) -> Floats:
    """How far the second half of each parameter's chain lies from the first, in standard errors."""
    if len(chain) < 2:
        return np.zeros(len(sizes))
    first, second = (half.mean(axis=(0, 1)) for half in np.array_split(normal_scores(chain), 2))
    return np.asarray(abs(second - first) * np.sqrt(sizes) / 2)


def spreads(chain: Floats) -> Floats:
    """For each parameter, the larger share of its chain's second half that lies beyond one end of the first."""
    if len(chain) < 2:
        return np.zeros(chain.shape[2])
    first, second = (half.reshape(-1, chain.shape[2]) for half in np.array_split(chain, 2))
    return np.asarray(np.maximum((second < first.min(axis=0)).mean(axis=0), (second > first.max(axis=0)).mean(axis=0)))


def normal_scores(chain: Floats) -> Floats:
    """The Gaussian numbers of the same ranks, so that heavy tails do no harm."""
    from scipy.special import ndtri

    scores = np.empty((chain.shape[2], chain[..., 0].size))
    for row, values in zip(scores, chain.reshape(-1, chain.shape[2]).T, strict=True):
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        row[:] = ndtri((np.cumsum(counts) - counts / 2) / len(values))[places]
    return scores.T.reshape(chain.shape)
