"""Small mosaics as Measurement Sets, worked out in vectors on the sky with none of cittert's geometry."""

import numpy as np
from references import LIGHT, airy, exact_points

from cittert import arcsec, deg

from .measurement_sets import create, opened

CENTRE = (165 * deg, -62 * deg)
OFFSETS = np.array([[12, 0], [-6, 10], [-6, -10]]) * arcsec
SOURCE = np.array([9.0, 5.0]) * arcsec
FREQUENCIES = np.array([230e9, 230.5e9, 231e9, 231.5e9])
ACTS_AS, BLOCKAGE = {12.0: 10.7, 7.0: 6.25}, 0.75
START = 5e9


def axes(ra, dec):
    towards = np.array([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])
    east = np.cross([0, 0, 1], towards) / np.cos(dec)
    return np.array([east, np.cross(towards, east), towards])


def vector(east, north):
    return np.array([east, north, np.sqrt(1 - east**2 - north**2)]) @ axes(*CENTRE)


def ra_and_dec(east, north):
    x, y, z = vector(east, north)
    return np.arctan2(y, x), np.arcsin(z)


def write_mosaic(
    path, offsets=OFFSETS, dishes=(12.0,), telescope="ALMA", frame="ICRS", stokes=(1, 0, 0, 0), times=4, seed=0, **shape
):
    """A point at SOURCE, seen for some integrations of 6 s in each field, by an execution for each size of dish."""
    rng = np.random.default_rng(seed)
    places = rng.normal(0, 3000, (4, 3))
    i, q, u, v = stokes
    rows = []
    for execution, dish in enumerate(dishes):
        for field, offset in enumerate(offsets):
            for step in range(times):
                seconds = 6.0 * (step + field * (times + 3))
                turn = 7.29e-5 * seconds + execution
                spin = np.array([[np.cos(turn), -np.sin(turn), 0], [np.sin(turn), np.cos(turn), 0], [0, 0, 1]])
                for first, second in zip(*np.triu_indices(4, 1), strict=True):
                    baseline, towards = spin @ (places[second] - places[first]), vector(*SOURCE) - vector(*offset)
                    seen = airy(np.linalg.norm(towards), FREQUENCIES, ACTS_AS.get(dish, dish), BLOCKAGE)
                    seen = seen * np.exp(2j * np.pi * (baseline @ towards) * FREQUENCIES / LIGHT)
                    rows.append(
                        {
                            "UVW": axes(*ra_and_dec(*offset)) @ baseline,
                            "DATA": np.outer(seen, [i + q, u + 1j * v, u - 1j * v, i - q]),
                            "FLAG": np.zeros((len(FREQUENCIES), 4), bool),
                            "WEIGHT": np.array([1e3, 2e3, 3e3, 4e3]),
                            "TIME": START + 1e5 * execution + seconds,
                            "ANTENNA1": int(4 * execution + first),
                            "ANTENNA2": int(4 * execution + second),
                            "FIELD_ID": field,
                            "OBSERVATION_ID": execution,
                        }
                    )
    directions = np.array([[ra_and_dec(*offset)] for offset in offsets])
    subtables = {
        "SPECTRAL_WINDOW": {"CHAN_FREQ": [FREQUENCIES]},
        "POLARIZATION": {"CORR_TYPE": np.array([[9, 10, 11, 12]])},
        "FIELD": {"NAME": [f"part {number}" for number in range(len(offsets))], "PHASE_DIR": directions},
        "OBSERVATION": {"TELESCOPE_NAME": [telescope] * len(dishes)},
        "ANTENNA": {"DISH_DIAMETER": np.repeat(dishes, 4)},
    }
    create(path, {name: [row[name] for row in rows] for name in rows[0]}, subtables, "dcomplex", **shape)
    with opened(path / "FIELD", readonly=False) as fields:
        fields.putcolkeyword("PHASE_DIR", "MEASINFO", {"type": "direction", "Ref": frame})
    return path


def expected(data, source=SOURCE):
    """The visibilities of `write_mosaic`'s point on the rows of unshifted data, through the beams that they list."""
    beams = np.array([(one.dra, one.ddec, ACTS_AS[one.dishes[0]]) for one in data.pointings])
    east, north, dish = beams[data.pointing].T
    angle = np.hypot(source[0] - east, source[1] - north)
    return airy(angle, data.frequency, dish, BLOCKAGE) * exact_points(*source, 1.0, data.u, data.v, data.w)
