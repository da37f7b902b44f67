"""A rough geometry from the data alone, by the symmetries that any disc has.

The brightest place in a coarse image is on the disc. About the disc's centre its visibilities are real, and once
deprojected they depend on the baseline's length alone.
"""

from __future__ import annotations

import numpy as np

from .._data.columns import Columns
from .._data.instrument import ObservationOptions
from .._fitting.starts import Samples, highest_peak
from .._imaging.grid import Grid
from .basis import Floats
from .geometry import flattening_of, inclination_of
from .observation import Observation

_ROUGH = ObservationOptions(tolerance=1e-3)
_MOST_PIXELS = 769
# Baselines are counted in fringes across the outer radius.
_MOST_FRINGES_TO_LOCATE, _MOST_FRINGES = 32, 48
_CELLS_PER_FRINGE, _BINS_PER_FRINGE = 8, 16
_MOST_CELLS = 6000
_FLATTEST, _TILT_SPACING = 2.6, 0.2


def rough_geometries(observation: Observation, outer_radius: float, given: dict[str, float]) -> list[dict[str, float]]:
    """Starts for a fit, in which the values that are `given` stay.

    The first uses the symmetries. Noise can feign those in a faint source, so the second is face-on at its peak.
    """
    assert observation.rows
    near = given
    if not {"dra", "ddec"} <= set(given):
        near = _brightest_place(observation.rows, outer_radius, observation.farthest_pointing) | given
    cells = _gridded(observation.centred_on(near["dra"], near["ddec"]), outer_radius)
    cells, power = _telling_cells(cells, outer_radius)
    offset = _centre_of_symmetry(cells, power, outer_radius) | {name: 0.0 for name in given}
    tilt = _tilt(cells.centred_on(complex(offset["dra"], offset["ddec"])), outer_radius, given)
    symmetric = tilt | {name: near[name] + offset[name] for name in ("dra", "ddec")} | given
    plain = {"inc": 0.0, "pa": tilt["pa"]} | near
    return [symmetric] if plain == symmetric else [symmetric, plain]


def _as_place(offset: complex) -> dict[str, float]:
    return {"dra": offset.real, "ddec": offset.imag}


def _brightest_place(rows: Samples, outer_radius: float, farthest_pointing: float) -> dict[str, float]:
    """The most significant peak at three resolutions, as far out as the dishes can see."""
    baseline = rows.baseline
    shortest = baseline[baseline > 0].min()
    longest = max(np.clip(np.median(baseline), 2 / outer_radius, _MOST_FRINGES_TO_LOCATE / outer_radius), 2 * shortest)
    data, pixel_size = Columns.table(*rows.take(baseline <= longest)), 0.4 / longest
    # No baseline is shorter than a dish is wide.
    reach = farthest_pointing + max(1 / shortest, 2 * outer_radius)
    grid = Grid(min(2 * int(reach / pixel_size) + 3, _MOST_PIXELS), pixel_size)
    return _as_place(highest_peak(data, _ROUGH, grid, blurs=(0, outer_radius / 6, outer_radius / 2)))


def _gridded(rows: Samples, outer_radius: float) -> Samples:
    baseline = rows.baseline
    rows = rows.take(baseline <= max(_MOST_FRINGES / outer_radius, 2 * baseline[baseline > 0].min()))
    return rows.gridded(1 / (_CELLS_PER_FRINGE * outer_radius))


def _telling_cells(cells: Samples, outer_radius: float) -> tuple[Samples, Floats]:
    """The cells that should hold the most signal, and the |V|² expected in each, from the mean over its ring."""
    ring = (2 * outer_radius * cells.baseline).astype(np.intp)
    excess = np.bincount(ring, cells.weights * (cells.weights * np.abs(cells.vis) ** 2 - 2))[ring]
    squares = np.bincount(ring, cells.weights**2)[ring]
    noise = 2 / np.sqrt(squares)
    power = np.maximum(excess / squares - noise, 0.01 * noise.min())
    best = np.argsort(-power * cells.weights, kind="stable")[:_MOST_CELLS]
    return cells.take(best), power[best]


def _centre_of_symmetry(cells: Samples, power: Floats, outer_radius: float) -> dict[str, float]:
    """A real visibility's square has twice the phase of the centre whatever its sign, so the squares image a point."""
    weights = cells.weights**2 * power / (1 + cells.weights * power)
    pixel_size = min(1 / (6 * cells.baseline.max(initial=1.0)), outer_radius / 20)
    squares = Columns.table(2 * cells.u, 2 * cells.v, cells.vis**2, weights)
    return _as_place(highest_peak(squares, _ROUGH, Grid(2 * int(1.1 * outer_radius / pixel_size) + 1, pixel_size)))


def _tilt(cells: Samples, outer_radius: float, given: dict[str, float]) -> dict[str, float]:
    """The inclination and position angle at which rings of the deprojected plane hold the most signal."""
    u, v = cells.u * _BINS_PER_FRINGE * outer_radius, cells.v * _BINS_PER_FRINGE * outer_radius
    weighted = cells.weights * cells.vis.real

    def evidence(tilt: tuple[float, float]) -> float:
        flattening, pa = tilt
        across, along = (u * np.cos(pa) - v * np.sin(pa)) * np.exp(-flattening), u * np.sin(pa) + v * np.cos(pa)
        ring = np.sqrt(across**2 + along**2).astype(np.intp)
        weights = np.bincount(ring, cells.weights)
        squared = np.maximum(np.bincount(ring, weighted)[weights > 0] ** 2 / weights[weights > 0], 1)
        # Twice the ln evidence of each ring's mean, under the prior variance that suits it best.
        return float(np.sum(squared - 1 - np.log(squared)))

    def around(flattenings: Floats, pa: float, spacing: float, most_steps: float) -> list[tuple[float, float]]:
        """Tilts that distort the plane by about `spacing` from one to the next."""
        tilts = []
        for flattening in [flattening_of(given["inc"])] if "inc" in given else np.unique(np.maximum(flattenings, 0)):
            in_a_turn = 2 * int(np.pi * np.sinh(flattening) / spacing) + 1
            steps = 0 if "pa" in given else int(min(most_steps, in_a_turn // 2))
            tilts += [(float(flattening), pa + step * np.pi / in_a_turn) for step in range(-steps, steps + 1)]
        return tilts

    flattenings = np.arange(0, _FLATTEST, _TILT_SPACING, dtype=float)
    everywhere = around(flattenings, given.get("pa", 0.0), _TILT_SPACING, np.inf)
    flattening, pa = max(everywhere, key=evidence)
    for spacing in _TILT_SPACING / np.array([3, 9]):
        is_round = flattening < 4 * spacing
        nearby = around(flattening + spacing * np.arange(-3, 4), pa, spacing, np.inf if is_round else 3)
        flattening, pa = max(nearby, key=evidence)
    return {"inc": inclination_of(flattening), "pa": pa % np.pi}
