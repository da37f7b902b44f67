"""Spectra whose noise is really smoothed and binned, and sums over their covariance, with none of cittert's own."""

import numpy as np
from scipy.linalg import toeplitz

import cittert as ct
from cittert import arcsec

REST_FREQUENCY, SPACING = 230e9, 2.5e5
PIXEL_SIZE = 0.1 * arcsec


def correlator(channels, binning):
    """The matrix from raw channels to stored ones, which keeps the variance of white noise."""
    raw = channels * binning + 2
    smoothing = np.array([np.convolve(row, [1, 2, 1], "valid") for row in np.eye(raw)]).T
    matrix = smoothing.reshape(channels, binning, raw).sum(axis=1)
    return matrix / np.linalg.norm(matrix[0])


def correlation(channels, binning):
    matrix = correlator(channels, binning)
    return toeplitz(matrix @ matrix[0])


def spectra(channels=12, baselines=6, times=2, binning=1, flagged=0.0, seed=0, **given):
    """Noise as (times, baselines, channels), whose weights differ from row to row."""
    rng = np.random.default_rng(seed)
    shape, matrix = (times, baselines, channels), correlator(channels, binning)
    frequency = REST_FREQUENCY + SPACING * np.arange(channels)
    u, v = rng.normal(0, 1.5e5, (2, 1, baselines, 1)) * frequency / REST_FREQUENCY + np.zeros(shape)
    real, imaginary = rng.normal(size=(2, times, baselines, matrix.shape[1])) @ matrix.T
    weights = rng.uniform(50, 500, shape)
    labels = {"time": 10.0 * np.arange(times)[:, None, None], "channel": np.arange(channels), "spw": 0}
    labels |= {"antenna1": 0, "antenna2": 1 + np.arange(baselines)[:, None], "spectral_response": ct.Hanning(binning)}
    vis = (real + 1j * imaginary) / np.sqrt(weights)
    return ct.Visibilities(u, v, vis, weights * (rng.random(shape) >= flagged), frequency, **labels | given)


def covariance(data, binning=1):
    """That of the real parts of live rows, in any order."""
    keys = np.array([data.time, data.antenna2, data.spw, np.zeros(len(data)) if data.dataset is None else data.dataset])
    same_spectrum = (keys[:, :, None] == keys[:, None, :]).all(axis=0)
    near = correlation(data.channel.max() + 1, binning)[np.ix_(data.channel, data.channel)]
    return same_spectrum * near / np.sqrt(np.outer(data.weights, data.weights))


def live(data):
    return data.select(data.weights > 0)


def cube(data, **options):
    frequency = np.unique(data.frequency)
    return ct.Cube(1e-2 * np.random.default_rng(1).random((len(frequency), 8, 8)), PIXEL_SIZE, frequency, **options)
