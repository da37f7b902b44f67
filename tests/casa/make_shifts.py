"""Writes what CASA's measures make of a frequency in TOPO, at random times and directions, in each other frame."""

import json
import random
from pathlib import Path

from casatools import measures

FRAMES = ["GEO", "BARY", "LSRK", "LSRD", "GALACTO", "LGROUP", "CMB"]
TELESCOPES = ["ALMA", "ACA", "ASKAP", "ATCA", "CARMA", "GMRT", "MeerKAT", "IRAM_PDB", "SMA", "VLA", "EVLA", "WSRT"]
HERTZ = 230.538e9

random.seed(0)
tool, cases = measures(), []
for telescope in 8 * TELESCOPES:
    day, ra, dec = random.uniform(55500, 60300), random.uniform(0, 6.28), random.uniform(-1.5, 1.5)
    tool.doframe(tool.observatory(telescope))
    tool.doframe(tool.epoch("UTC", f"{day}d"))
    tool.doframe(tool.direction("J2000", f"{ra}rad", f"{dec}rad"))
    shifted = {frame: tool.measure(tool.frequency("TOPO", f"{HERTZ}Hz"), frame)["m0"]["value"] for frame in FRAMES}
    cases.append({"site": telescope, "time": 86400 * day, "phase_centre": (ra, dec), "shifted": shifted})
Path("shifts.json").write_text(json.dumps({"frequency": HERTZ, "cases": cases}))
