"""A simulated correlator that smooths its channels as ALMA's does, and writes a Measurement Set."""

import numpy as np
from simulation import LIGHT

import cittert as ct

NOISE = 0.008  # Jy, in each channel before it is smoothed
EARTH_RATE = 7.29e-5  # radians a second
LSRK, STOKES_I = 1, 1  # casacore's numbers


def baselines():
    """Those of 30 antennas at two times, as east + i north in metres, with their times and their antennas."""
    places = 700 * np.linspace(0.1, 1, 30) ** 2 * np.exp(2j * np.pi * np.random.default_rng(0).random(30))
    antennas = np.tile(np.triu_indices(len(places), 1), 2)
    seconds = np.repeat([0.0, 10_000.0], antennas.shape[1] // 2)
    return (places[antennas[0]] - places[antennas[1]]) * np.exp(1j * EARTH_RATE * seconds), seconds, antennas


def write_measurement_set(path, cube):
    """It holds all the cube's channels but the two at the ends, which only leak into their neighbours."""
    from casacore import tables

    metres, times, antennas = baselines()
    uv = np.outer(metres, cube.frequency) / LIGHT
    raw = ct.sample(cube, uv.real, uv.imag, frequency=cube.frequency)
    raw += np.random.default_rng(1).normal(0, NOISE, (len(uv), 2 * uv.shape[1])).view(complex)
    smoothed = raw[:, :-2] / 4 + raw[:, 1:-1] / 2 + raw[:, 2:] / 4
    frequencies = cube.frequency[1:-1]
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
