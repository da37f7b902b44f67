"""How many independent samples a chain is worth."""

from __future__ import annotations

import numpy as np

from .parameters import Floats


def effective_sizes(chain: Floats) -> Floats:
    """For each parameter of a chain of (steps, walkers, parameters).

    emcee's own estimate takes each walker about its own mean, which flatters a short chain and a stuck walker. Here
    they share one mean, and ranks stand for values, so that heavy tails do no harm.
    """
    from scipy.special import ndtri
    from scipy.stats import rankdata

    steps, walkers, _ = chain.shape
    ranks = rankdata(chain.reshape(steps * walkers, -1), axis=0)
    scores = ndtri(ranks / (steps * walkers + 1)).reshape(chain.shape)
    power = np.sum(abs(np.fft.rfft(scores, 2 * steps, axis=0)) ** 2, axis=1)
    covariances = np.fft.irfft(power, axis=0)[:steps] / np.arange(steps, 0, -1)[:, None]
    times = 2 * np.cumsum(covariances / covariances[0], axis=0) - 1
    # Sokal's window: the sum ends at the first lag that is several times the sum.
    is_past = np.arange(steps)[:, None] >= 4 * times
    ends = np.where(is_past.any(axis=0), is_past.argmax(axis=0), steps - 1)
    time = np.nan_to_num(times[ends, np.arange(len(ends))], nan=np.inf)
    return np.asarray(steps * walkers / np.maximum(time, 1))
