"""A simulated correlator that smooths its channels as ALMA's does, and writes a Measurement Set."""

import numpy as np
from simulation import LIGHT

import cittert as ct

NOISE = 0.008  # Jy, in each channel before it is smoothed
VELOCITIES, PLANES = np.linspace(-4200, 4800, 31), np.linspace(-5100, 5700, 109)  # m/s
EARTH_RATE = 7.29e-5  # radians a second
LSRK, STOKES_I = 1, 1  # casacore's numbers


def baselines():
    """Those of 30 antennas at two times, as east + i north in metres, with their times and their antennas."""
    places = 400 * np.linspace(0.1, 1, 30) ** 2 * np.exp(2j * np.pi * np.random.default_rng(0).random(30))
    antennas = np.tile(np.triu_indices(len(places), 1), 2)
    seconds = np.repeat([0.0, 10_000.0], antennas.shape[1] // 2)
    return (places[antennas[0]] - places[antennas[1]]) * np.exp(1j * EARTH_RATE * seconds), seconds, antennas


def write_measurement_set(path, disc):
    """The disc is drawn on pixels and on planes that are much finer than the data resolve."""
    from casacore import tables

    metres, times, antennas = baselines()
    frequencies, planes = (disc.rest_frequency * (1 - each / LIGHT) for each in (VELOCITIES, PLANES))
    uv = np.outer(metres, planes) / LIGHT
    sky = ct.sample(disc.to_cube(128, 0.04 * ct.arcsec, planes), uv.real, uv.imag, frequency=planes)
    # A correlator's channel is a sinc of the spectrum, and has noise of its own until it is smoothed.
    step = VELOCITIES[1] - VELOCITIES[0]
    raw = sky @ np.sinc((PLANES[:, None] - VELOCITIES) / step) * (PLANES[1] - PLANES[0]) / step
    raw += np.random.default_rng(1).normal(0, NOISE, (len(raw), 2 * raw.shape[1])).view(complex)
    smoothed, frequencies = raw[:, :-2] / 4 + raw[:, 1:-1] / 2 + raw[:, 2:] / 4, frequencies[1:-1]
    widths = np.gradient(frequencies)
    contents = {
        ".": {
            "UVW": np.column_stack([metres.real, metres.imag, np.zeros(len(metres))]),
            "DATA": smoothed[..., None],
            "FLAG": np.zeros((*smoothed.shape, 1), bool),
            "WEIGHT": np.full((len(metres), 1), 8 / 3 / NOISE**2),
            "TIME": 5e9 + times,
            "ANTENNA1": antennas[0],
            "ANTENNA2": antennas[1],
        },
        "SPECTRAL_WINDOW": {
            "CHAN_FREQ": [frequencies],
            "CHAN_WIDTH": [widths],
            "EFFECTIVE_BW": [8 / 3 * abs(widths)],
            "RESOLUTION": [2 * abs(widths)],
            "MEAS_FREQ_REF": [LSRK],
        },
        "DATA_DESCRIPTION": {"SPECTRAL_WINDOW_ID": [0]},
        "POLARIZATION": {"CORR_TYPE": [[STOKES_I]]},
        "FIELD": {"NAME": ["disc"], "PHASE_DIR": [[[4.4, -0.25]]]},
    }
    tables.default_ms(str(path), tables.maketabdesc([tables.makearrcoldesc("DATA", 0j, ndim=2)])).close()
    for name, columns in contents.items():
        with tables.table(str(path / name), readonly=False, ack=False) as table:
            table.addrows(len(next(iter(columns.values()))))
            for column, values in columns.items():
                table.putcol(column, np.array(values))
    return path
