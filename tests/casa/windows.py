"""The spectral windows that CASA is given to export."""

from itertools import product
from typing import NamedTuple

import numpy as np

CHANNELS = 4
STEPS = {"up": 1e8, "down": -1e8}


class Case(NamedTuple):
    telescope: str
    directions: tuple[str, ...]
    sideband: int

    @property
    def name(self):
        return "_".join([self.telescope, *self.directions, str(self.sideband)])

    @property
    def frequencies(self):
        """As (windows, channels)."""
        return np.array([230e9 - 1e10 * n + STEPS[way] * np.arange(CHANNELS) for n, way in enumerate(self.directions)])


# exportuvfits has one rule for ALMA, one for the WSRT and one for all other telescopes.
DIRECTIONS = [("up",), ("down",), *product(STEPS, STEPS)]
CASES = [Case(*case) for case in product(["ALMA", "SMA", "WSRT"], DIRECTIONS, [1, -1])]
