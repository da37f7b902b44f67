"""Warnings of what may make a search's numbers wrong."""

from __future__ import annotations

from .._base.notices import warn
from .extraction import Extraction, Stage

_NOTABLE = 0.1  # as a fraction of the noise


def warn_of_noise(extraction: Extraction, stage: Stage, trust_weights: bool) -> None:
    if stage.of_rows.value <= extraction.rounding:
        if not trust_weights:
            warn("these data have no noise to measure, so the search takes it from the weights")
        return
    if stage.of_rows.differs(margin=_NOTABLE):
        outcome = "so significances, errors and limits are off by that" if trust_weights else "and the search uses that"
        warn(
            f"the residuals scatter by {stage.of_rows.value:.3g} times what their weights imply, {outcome}. If the "
            f"model is complete, the weights need a factor of {stage.of_rows.value**-2:.3g}; see weight_scale"
        )
    if stage.factor > stage.row_factor * (1 + _NOTABLE):
        warn(
            f"the image scatters by {stage.factor / stage.row_factor:.3g} times what its rows do, and the search uses "
            "that. Extended emission is left, or a source lies outside; subtract a model of it, or widen the image"
        )
    ratios = extraction.scatter.of_pointings(stage.residuals)
    if any(ratio.differs(stage.of_rows.value, errors=4, margin=_NOTABLE) for ratio in ratios):
        values = [ratio.value for ratio in ratios]
        warn(
            f"the pointings scatter by {min(values):.3g} to {max(values):.3g} times what their weights imply, so no "
            'one noise suits the whole mosaic; scale the weights by weight_scale(model, by="pointing")'
        )
