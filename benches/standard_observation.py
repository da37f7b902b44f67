"""The standard observation: 1e7 samples of the standard disc in a Measurement Set, as ALMA gives them."""

import numpy as np
from references import LIGHT, TRUTH, standard_disc
from workloads import DEG

import cittert as ct

ANTENNAS, CHANNELS, WIDTH, SIGMA = 43, 128, 15.625e6, 0.06
FREQUENCY, SPECTRAL_INDEX = 230e9, 2.5
RA, DEC, LATITUDE = 1.0, -0.7, -23 * DEG
SITE = np.array([2225142.18, -5440307.37, -2481029.85])  # metres
COLUMNS = ("DATA", "FLAG", "WEIGHT", "UVW", "TIME", "ANTENNA1", "ANTENNA2")


def tracks(times):
    """Two hours about transit, on baselines of up to 4.2 km."""
    east, north = np.random.default_rng(7).normal(0, 1000, (2, ANTENNAS))
    first, second = np.triu_indices(ANTENNAS, 1)
    east, north = east[first] - east[second], north[first] - north[second]
    hours = np.linspace(-1, 1, times)
    angle = hours[:, None] * 15 * DEG
    x, y, z = -north * np.sin(LATITUDE), east, north * np.cos(LATITUDE)
    u, across = x * np.sin(angle) + y * np.cos(angle), y * np.sin(angle) - x * np.cos(angle)
    v, w = np.sin(DEC) * across + z * np.cos(DEC), -np.cos(DEC) * across + z * np.sin(DEC)
    columns = {"UVW": np.stack([u, v, w], -1).reshape(-1, 3), "TIME": 5e9 + np.repeat(3600 * hours, len(first))}
    return columns | {"ANTENNA1": np.tile(first, times), "ANTENNA2": np.tile(second, times)}


def observed(uvw, frequency):
    """Stokes I as (rows, channels), with Hanning-smoothed noise."""
    u, v, w = uvw.T[:, :, None] * frequency / LIGHT
    plan = ct.Plan(u, v, w=w, frequency=frequency, beam=ct.AiryBeam(10.7, blockage=0.75), exact_beam=True)
    sky = plan.sample(ct.Profile(**standard_disc(**TRUTH))) * (frequency / FREQUENCY) ** SPECTRAL_INDEX
    random, shape = np.random.default_rng(1), (len(uvw), CHANNELS + 2)
    raw = random.normal(size=shape) + 1j * random.normal(size=shape)
    return sky + SIGMA * (0.25 * raw[:, :-2] + 0.5 * raw[:, 1:-1] + 0.25 * raw[:, 2:]) / np.sqrt(0.375)


def write(path, times=87):
    from casacore import tables

    frequency, widths = FREQUENCY + WIDTH * (np.arange(CHANNELS) - 63.5), np.full(CHANNELS, WIDTH)
    columns = tracks(times)
    rows = len(columns["TIME"])
    columns["DATA"] = np.repeat(observed(columns["UVW"], frequency)[..., None], 2, -1)
    columns["FLAG"] = np.zeros(columns["DATA"].shape, bool)
    columns |= {"WEIGHT": np.full((rows, 2), 0.5 / SIGMA**2), "SIGMA": np.full((rows, 2), np.sqrt(2) * SIGMA)}
    layout = tables.maketabdesc([tables.makearrcoldesc("DATA", 0j, shape=[CHANNELS, 2], valuetype="complex")])
    with tables.default_ms(str(path), layout) as main:
        main.addrows(rows)
        for name, column in columns.items():
            main.putcol(name, column)
    window = {"CHAN_FREQ": frequency, "CHAN_WIDTH": widths, "EFFECTIVE_BW": 8 / 3 * widths, "RESOLUTION": 2 * widths}
    for name, cells in {
        "SPECTRAL_WINDOW": [window | {"MEAS_FREQ_REF": 5}],
        "POLARIZATION": [{"CORR_TYPE": np.array([9, 12])}],
        "DATA_DESCRIPTION": [{"SPECTRAL_WINDOW_ID": 0}],
        "OBSERVATION": [{"TELESCOPE_NAME": "ALMA"}],
        "ANTENNA": [{"DISH_DIAMETER": 12.0, "POSITION": SITE}] * ANTENNAS,
        "FIELD": [{"NAME": "target", "PHASE_DIR": np.array([[RA, DEC]]), "REFERENCE_DIR": np.array([[RA, DEC]])}],
    }.items():
        with tables.table(f"{path}/{name}", readonly=False, ack=False) as table:
            table.addrows(len(cells))
            for number, row in enumerate(cells):
                for key, value in row.items():
                    table.putcell(key, number, value)
    return path
