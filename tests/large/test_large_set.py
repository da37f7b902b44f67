"""A Measurement Set of 1e8 samples is fitted in under 1 GB. It takes minutes and 2 GB of disk: make test-large."""

import time
from functools import partial

import memory
import numpy as np
import workloads
from casacore import tables
from references import LIGHT
from scipy.optimize import minimize
from scipy.special import j0

import cittert as ct
from cittert import arcsec, deg

CHANNELS = np.linspace(229e9, 231e9, 128)
ROWS, NOISE = 781_250, 1.0
# The flux, radius, inc, pa, dra and spectral index, and the steps in which each is fitted.
TRUTH = np.array([0.3, 0.6, 35.0, 86.0, 0.1, 2.5])
SCALES = np.array([1e-4, 2e-4, 0.05, 0.1, 2e-4, 0.1])
SIGMA = 0.05 * arcsec


def ring(flux, radius, inc, pa, dra, index):
    geometry = {"inc": inc * deg, "pa": pa * deg, "dra": dra * arcsec}
    return ct.Ring(flux, radius * arcsec, SIGMA, spectral_index=index, reference_frequency=230e9, **geometry)


def exact(u, v):
    flux, radius, inc, pa, dra, index = TRUTH
    across, along = workloads.rotate(u, v, pa * deg)
    k = 2 * np.pi * np.hypot(across * np.cos(inc * deg), along)
    envelope = flux * (CHANNELS / 230e9) ** index * np.exp(-0.5 * (k * SIGMA) ** 2)
    return envelope * j0(k * radius * arcsec) * np.exp(2j * np.pi * u * dra * arcsec)


def write_set(path):
    rng, (east, north) = np.random.default_rng(0), workloads.alma_uv(ROWS, wavelength=1.0)
    data = tables.makearrcoldesc("DATA", 0j, shape=[len(CHANNELS), 2], valuetype="complex")
    with tables.default_ms(str(path), tables.maketabdesc([data])) as main:
        main.addrows(ROWS)
        main.putcol("UVW", np.column_stack([east, north, 0 * east]))
        main.putcol("ANTENNA2", np.ones(ROWS, np.int32))
        main.putcol("WEIGHT", np.full((ROWS, 2), NOISE**-2, np.float32))
        for start in range(0, ROWS, 10_000):
            u, v = (np.outer(metres[start : start + 10_000], CHANNELS / LIGHT) for metres in (east, north))
            noise = NOISE * rng.standard_normal((*u.shape, 4), np.float32).view(np.complex64)
            main.putcol("DATA", (exact(u, v)[..., None] + noise).astype(np.complex64), start, len(u))
            main.putcol("FLAG", np.zeros(noise.shape, bool), start, len(u))
    for name, columns in {
        "DATA_DESCRIPTION": {"SPECTRAL_WINDOW_ID": 0},
        "SPECTRAL_WINDOW": {"CHAN_FREQ": CHANNELS},
        "POLARIZATION": {"CORR_TYPE": np.array([9, 12])},
        "FIELD": {"NAME": "ring", "PHASE_DIR": np.array([[1.0, -0.3]])},
    }.items():
        with tables.table(str(path / name), readonly=False, ack=False) as subtable:
            subtable.addrows(1)
            for column, value in columns.items():
                subtable.putcell(column, 0, value)


def errors_at(chi2, best):
    """The standard errors that the curvature of χ² gives."""
    steps = np.eye(len(best))
    curvature = [
        [chi2(best + a + b) - chi2(best + a - b) - chi2(best - a + b) + chi2(best - a - b) for b in steps]
        for a in steps
    ]
    return np.sqrt(np.diag(np.linalg.inv(np.array(curvature) / 8)))


def fit(path):
    start = time.perf_counter()
    plan = ct.Plan.from_pieces(ct.read_pieces(path, progress=False), field_radius=1.2 * arcsec)
    read = time.perf_counter()
    guess = TRUTH * [1.05, 0.97, 1.05, 0.97, 1.1, 0.8]

    def chi2(steps):
        return plan.chi2(ring(*guess + SCALES * steps))

    # Differences over a whole step stand clear of the rounding of a χ² of 2e8.
    def slope(at):
        return np.array([chi2(at + step) - chi2(at - step) for step in np.eye(len(at))]) / 2

    best = minimize(chi2, 0 * guess, jac=slope, options={"gtol": 0.01})
    print(f"{plan}: read in {read - start:.0f} s, fitted in {time.perf_counter() - read:.1f} s")
    return plan.shape, guess + SCALES * best.x, SCALES * errors_at(chi2, best.x), best.fun, plan.chi2(ring(*TRUTH))


def test_a_large_set_is_fitted_in_little_memory(tmp_path):
    write_set(tmp_path / "large.ms")
    (shape, found, errors, chi2, chi2_of_truth), peak = memory.in_a_new_process(partial(fit, tmp_path / "large.ms"))
    print(
        f"Peak memory {peak / 1e6:.0f} MB; found {found} ± {errors}, {chi2_of_truth - chi2:.1f} in χ² below the truth"
    )
    assert shape == (100_000_000,)
    assert peak < 1e9
    assert np.all(np.abs(found - TRUTH) < 4 * errors)
    assert np.all(errors < 10 * SCALES)
    assert 0 < chi2_of_truth - chi2 < 28  # 6 parameters pass that once in 10,000 times
    assert abs(chi2 - 2e8) < 4 * np.sqrt(4e8)
