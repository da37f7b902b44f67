"""Whether a fitted line is computed finely enough: a disc's pixels, and a cube's planes."""

from __future__ import annotations

import numpy as np

from .._base import convert
from .._base.in_words import FREQUENCIES, in_words
from .._engine.discs import LineDisc
from .._engine.models import Cube
from .function import Sky
from .peaks import Peaks
from .search import Search

# In σ: the most that finer pixels may move a value that has settled.
_SETTLED = 0.3
_MOST_REFINEMENT = 4
# In planes: the σ of the narrowest line that they sample well.
_NARROWEST = 0.7
# Fewer planes, or planes so far apart as a part of their frequency, hold a continuum.
_FEWEST_PLANES, _WIDEST_STEP = 5, 1e-3


def settle_discs(peaks: Peaks) -> list[str]:
    """Raises the oversampling of any discs until finer pixels leave the best values as they are. Returns any doubt."""
    skies = peaks.best.likelihood.function.one(peaks.best.point)
    has_disc = any(isinstance(part, LineDisc) for sky in skies.values() for part in sky.model.components)
    while has_disc and (best := peaks.best).converged:
        try:
            finer = Search(best.likelihood.refined(), 0, best.point).run()
        except (ValueError, MemoryError) as error:
            return [f"the disc's pixels may be too coarse, and finer ones cannot be tried ({error})"]
        steps = [one.quadratic.step(best.low - best.point, best.high - best.point)[0] for one in (best, finer)]
        errors = np.sqrt(best.quadratic.covariance(best.degenerate).diagonal())
        if (moved := np.max(abs(steps[1] - steps[0]) / errors, where=errors > 0, initial=0.0)) <= _SETTLED:
            break
        if finer.likelihood.function.refinement > _MOST_REFINEMENT:
            # Each halving of the pixels does much less than the one before.
            remedy = f"give the disc {finer.likelihood.function.refinement} times its oversampling"
            return [f"finer pixels would still move a value by {moved:.1f} σ; {remedy}"] if moved > 1 else []
        peaks.move_to(finer.likelihood)
    return []


def about_refinement(refinement: int) -> list[str]:
    return (
        [f"the disc's oversampling was multiplied by {refinement}, for its values to settle"] if refinement > 1 else []
    )


def about_planes(best: Sky) -> list[str]:
    """A doubt for each cube whose line changes too much from one plane to the next."""
    notes = []
    for cube in (part for part in best.model.components if isinstance(part, Cube)):
        frequency = convert.real("frequency", cube.frequency)
        step = np.median(abs(np.diff(frequency))) if len(frequency) >= _FEWEST_PLANES else np.inf
        if step > _WIDEST_STEP * frequency[0]:
            continue
        pixels = convert.real("pixels", cube.pixels)
        line = pixels - np.median(pixels[[0, 1, -2, -1]], axis=0)
        power, shared = np.vdot(line, line), np.vdot(line[1:], line[:-1])
        # A Gaussian line of σ planes gives neighbouring planes a correlation of exp(−1 / 4σ²).
        if power > 1e-12 * np.vdot(pixels, pixels) and shared < power * np.exp(-0.25 / _NARROWEST**2):
            sigma = 0.5 / np.sqrt(-np.log(max(shared / power, 0.01)))
            now, wanted = (in_words(FREQUENCIES, float(hertz), digits=2) for hertz in (step, sigma * step))
            notes.append(
                f"the cube's planes are {now} apart, which is too coarse for the fitted line, so its width and depth "
                f"may be off; make them at most {wanted} apart"
            )
    return notes
