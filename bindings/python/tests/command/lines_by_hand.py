"""Measurement Sets of the discs of benches/drawn.py, by direct sums over fine pixels and fine steps of velocity."""

import drawn
import numpy as np
from lines import ALMA, fine_visibilities, hertz, in_channels, topo_to_lsrk
from references import LIGHT
from workloads import ARCSEC

LSRK, TOPO, STOKES_I = 1, 5, 1  # casacore's numbers
DIRECTION = 4.4, -0.45
START = 59000.15 * 86400


def write_line(path, fields, velocities, longest, significance, *, smoothed=False, days=None, continuum=0.0,
               place=(0.0, 0.0), antennas=16, rings=40, seed=0):  # fmt: skip
    """`days` gives an execution in the frame TOPO for each. `continuum` is a Gaussian's flux, over the line's peak."""
    from files.measurement_sets import create

    rng, width = np.random.default_rng(seed), velocities[1] - velocities[0]
    first, second = np.triu_indices(antennas, 1)
    stations = np.linspace(0.2, 1, antennas) ** 2 * np.exp(2.4j * np.arange(antennas))
    steps = stations[first] - stations[second]
    times = START + 86400 * np.array(days or [0])
    uv = np.concatenate([steps * np.exp(0.9j * k) for k in range(len(times))]) * longest / abs(steps).max()
    edges = velocities[0] + width * np.arange(-4, len(velocities) + 4, 0.25)
    fine = fine_visibilities(fields, uv.real, uv.imag, edges, rings)
    fine += continuum * abs(fine).max() * np.exp(-2 * (np.pi * 0.08 * fields["radius"][-1] * abs(uv)) ** 2)

    skies, frequencies = [], []
    for k, time in enumerate(times):
        # Each execution is tuned for its day, but for a part of a channel.
        own = velocities + 0.45 * k * width
        frequencies.append(hertz(own) / (topo_to_lsrk(time, centre=DIRECTION) if days else 1))
        rows = slice(k * len(steps), (k + 1) * len(steps))
        sky = in_channels(fine[:, rows], edges, own, width, int(smoothed)).T
        offsets = ARCSEC * (uv[rows].real * place[0] + uv[rows].imag * place[1])
        skies.append(sky * np.exp(2j * np.pi * np.outer(offsets, frequencies[-1] / frequencies[-1].mean())))
    sky, execution = np.concatenate(skies), np.repeat(np.arange(len(times)), len(steps))
    line = sky - sky[:, :1]
    sigma = np.linalg.norm(line) / significance / np.sqrt(8 / 3 if smoothed else 1) if significance else 1.0
    noise = rng.normal(0, sigma, (len(sky), 2 * len(velocities) + 4)).view(complex)
    noise = (noise[:, :-2] + 2 * noise[:, 1:-1] + noise[:, 2:]) / np.sqrt(6) if smoothed else noise[:, 1:-1]
    metres, widths = uv * LIGHT / np.mean(frequencies, axis=1)[execution], np.gradient(frequencies, axis=1)
    main = {
        "UVW": np.column_stack([metres.real, metres.imag, np.zeros(len(uv))]),
        "DATA": (sky * bool(significance) + noise)[..., None],
        "FLAG": np.zeros((*sky.shape, 1), bool),
        "WEIGHT": np.full((len(uv), 1), sigma**-2),
        "TIME": times[execution],
        "ANTENNA1": np.tile(first, len(times)),
        "ANTENNA2": np.tile(second, len(times)),
        "DATA_DESC_ID": execution,
        "OBSERVATION_ID": execution,
    }
    subtables = {
        "SPECTRAL_WINDOW": {
            "CHAN_FREQ": frequencies,
            "CHAN_WIDTH": widths,
            "EFFECTIVE_BW": abs(widths) * (8 / 3 if smoothed else 1),
            "RESOLUTION": abs(widths) * (2 if smoothed else 1),
            "MEAS_FREQ_REF": [TOPO if days else LSRK] * len(times),
        },
        "DATA_DESCRIPTION": {"SPECTRAL_WINDOW_ID": np.arange(len(times))},
        "POLARIZATION": {"CORR_TYPE": np.array([[STOKES_I]])},
        "FIELD": {"NAME": ["disc"], "PHASE_DIR": np.array([[DIRECTION]])},
        "ANTENNA": {"POSITION": np.tile(ALMA, (antennas, 1))},
    }
    create(path, main, subtables, "dcomplex")


def write_galaxy(path, significance=100, changes=(), **settings):
    """Returns the command's parameters."""
    truth = drawn.GALAXY | dict(changes)
    write_line(path, drawn.standard_galaxy(**truth), 25e3 * np.arange(-20, 20), 4e5, significance, **settings)
    return truth | dict(zip(("dra", "ddec"), settings.get("place", (0, 0)), strict=True))


def write_star(path, significance=300, changes=(), **settings):
    """Returns those of the command's parameters that drawn.py has too, for a distance of 150 pc."""
    truth = drawn.DISC | dict(changes)
    velocities = 4100 + 300.0 * np.arange(-18, 18)
    write_line(path, drawn.standard_disc(**truth), velocities, 3e5, significance, smoothed=True, **settings)
    shared = {name: truth[name] for name in ("mass", "inc", "pa")}
    return shared | {"systemic": truth["systemic"] / 1e3, "radius": truth["edge"] / 150}
