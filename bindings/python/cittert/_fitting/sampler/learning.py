"""A mixture that is like a chain, by expectation–maximisation."""

from __future__ import annotations

import numpy as np

from ..parameters import Floats
from .proposals import Mixture

_MOST_SAMPLES, _MOST_PARTS, _ITERATIONS = 3000, 24, 6
# The gain in mean log density for which more parts are worth their cost.
_LEAST_GAIN = 0.03
_PATCHES, _PATCH_FREEDOM = 32, 4.0


def learn(chain: Floats, values: Floats, effective: float, peaks: Mixture, random: np.random.Generator) -> Mixture:
    """The parts are split for as long as that predicts the walkers that are held back.

    Args:
        chain, values: Of shape (steps, walkers, parameters), and its log posteriors.
        effective: The independent samples that it is worth.
        peaks: The Gaussians of the fit, whose correlations stand where the chain is too short to show others.
    """
    steps, walkers, dimensions = chain.shape
    chosen = np.linspace(steps - 1, 0, min(steps, _MOST_SAMPLES // walkers)).astype(int)
    origin, frame = peaks.centres[0], peaks.shapes[0]
    every = peaks.whitened(chain[chosen].reshape(-1, dimensions))[0]
    held_back = np.arange(len(every)) % 4 == random.integers(4)
    taught, worth = every[~held_back], min(effective / len(every), 1.0)

    nearest = peaks.memberships(origin + taught @ frame.T).reshape(2, -1, len(taught)).sum(axis=0)
    best = trial = _fitted(taught, nearest, worth)
    score, failures = best.log_density(every[held_back]).mean(), 0
    while failures < 2 and len(trial.shares) < _MOST_PARTS:
        parts = len(trial.shares)
        trial = _fitted(taught, _split(trial, taught), worth)
        if len(trial.shares) <= parts:
            break
        if (found := trial.log_density(every[held_back]).mean()) > score + _LEAST_GAIN:
            best, score, failures = trial, found, 0
        else:
            failures += 1
    best = _gaussians(every, best.memberships(every), worth)
    whole = Mixture.of_gaussians(best.centres, best.shapes, best.shares, best.freedoms[0])
    whole = whole.mixed_with(_patches(best, every, values[chosen].ravel(), random), min(0.3, 1 / dimensions))
    return Mixture(origin + whole.centres @ frame.T, frame @ whole.shapes, whole.freedoms, whole.shares)


def _patches(mixture: Mixture, points: Floats, values: Floats, random: np.random.Generator) -> Mixture:
    """Parts on the points that a mixture covers worst. Walkers would stick there, or never pass along a ridge."""
    lack = values - mixture.log_density(points)
    chances = np.exp(np.minimum(lack - np.median(lack), 4))
    centres = random.choice(points, _PATCHES, p=chances / chances.sum())
    shapes = mixture.shapes[mixture.memberships(centres).argmax(axis=0)]
    return Mixture(centres, 0.8 * shapes, np.full(_PATCHES, _PATCH_FREEDOM), np.full(_PATCHES, 1 / _PATCHES))


def _fitted(points: Floats, memberships: Floats, worth: float) -> Mixture:
    mixture = _gaussians(points, memberships, worth)
    for _ in range(_ITERATIONS if len(mixture.shares) > 1 else 0):
        mixture = _gaussians(points, mixture.memberships(points), worth)
    return mixture


def _gaussians(points: Floats, memberships: Floats, worth: float) -> Mixture:
    """One for each row of `memberships` that holds enough points, each `worth` so much of an independent one."""
    dimensions, counts = points.shape[1], memberships.sum(axis=1)
    is_kept = counts >= min(_fewest(points), counts.max())
    weights, counts = memberships[is_kept] / counts[is_kept, None], counts[is_kept]
    centres = weights @ points
    offsets = points - centres[:, None]
    covariances = (weights[:, :, None] * offsets).transpose(0, 2, 1) @ offsets
    # Walkers that have stuck would otherwise make a part of no width.
    covariances += np.diag(points.var(axis=0) + 1e-6) / counts[:, None, None] ** 3
    widths = np.sqrt(np.einsum("kii->ki", covariances))
    values, vectors = np.linalg.eigh(covariances / widths[:, :, None] / widths[:, None, :])
    # Chance alone spreads the eigenvalues of a correlation over Marchenko and Pastur's range, so those are levelled.
    # Only its middle half is, since a chain knows its narrow directions better than its effective size says.
    spread = np.sqrt(np.minimum(dimensions / (worth * counts), 0.8))[:, None] / 2
    is_chance = abs(np.sqrt(abs(values)) - 1) < spread
    level = np.sum(values * is_chance, axis=1, keepdims=True) / np.maximum(is_chance.sum(axis=1, keepdims=True), 1)
    roots = vectors * np.sqrt(np.where(is_chance, level, np.maximum(values, 1e-12)))[:, None]
    return Mixture(
        centres, widths[:, :, None] * roots, np.full(len(counts), 6.0 + 2 * dimensions), counts / sum(counts)
    )


def _fewest(points: Floats) -> int:
    return 6 * (len(points.T) + 2)


def _split(mixture: Mixture, points: Floats) -> Floats:
    """Memberships in which each part that has enough points is cut in two, across the way that it is least Gaussian."""
    rows = []
    for members, offsets in zip(mixture.memberships(points), mixture.whitened(points), strict=True):
        if members.sum() < 3 * _fewest(points):
            rows.append(members)
            continue
        # A bend or a skew shows in the squared distance, as a curvature along the one direction.
        squares = np.sum(offsets**2, axis=1)
        skew = (members * squares) @ offsets
        moments = (members * (offsets @ skew) * offsets.T) @ offsets
        values, vectors = np.linalg.eigh(moments)
        side = offsets @ vectors[:, abs(values).argmax()] > 0
        rows += [members * side, members * ~side]
    return np.array(rows)
