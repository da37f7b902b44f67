"""The figures of a line's fit, as the contents of files by their names."""

from __future__ import annotations

import numpy as np

from ... import plot
from ..._data.columns import SPEED_OF_LIGHT
from ..figures import frame_of, rendered
from ..outcome import Outcome
from .fitting import LineJob

_PANELS, _MOST_STEPS = 7, 80
# Above this significance a line can spare some sensitivity for a sharper beam, and for narrower channels.
_BRIGHT, _ROBUST = 150, 0.5


def of_line(job: LineJob, outcome: Outcome, rest_frequency: float, robust: float | None) -> dict[str, bytes]:
    line, options = job.line, job.sight.options
    # Error bars and contours follow the residuals' scatter, whatever the file's weights say.
    data = job.sight.data.replace(weights=outcome.scatter_scale * job.sight.data.weights)
    modelled = data._sample(outcome.model, options)
    (low, high), channel = line.velocities(rest_frequency), SPEED_OF_LIGHT * line.step / rest_frequency / 1e3
    settings = {"rest_frequency": rest_frequency, "frame": line.frame, **options}

    width = 1e3 * channel * np.ceil((high - low) / channel / _MOST_STEPS)
    observed, model = (
        one.spectrum(line.gaussian, width=width, **settings) for one in (data, data.replace(vis=modelled))
    )
    files = rendered("uv_coverage", plot.uv_coverage(data).figure) | rendered("spectrum", observed.plot(model).figure)

    # The panels span the model's line, leaving out the wings that hold little of its flux.
    assert model.velocity is not None
    excess = np.maximum(model.flux - model.flux.min(), 0) ** 2 + 1e-300
    ends = np.interp([0.01, 0.99], (np.cumsum(excess) - excess / 2) / excess.sum(), model.velocity / 1e3)
    is_bright = outcome.significance > _BRIGHT
    count = int(np.clip(np.ptp(ends) / channel + 1, 1, _PANELS))
    pitch = channel * max(1, round(np.ptp(ends) / max(count - 1, 1) / channel))
    velocities = ends.mean() + pitch * (np.arange(count) - (count - 1) / 2)
    # Wider channels are counted from the first, so without the others they lie evenly about the line.
    velocity = data.velocity(rest_frequency, line.frame) / 1e3
    is_shown = abs(velocity - ends.mean()) <= count * pitch / 2
    data, modelled = data.select(is_shown), modelled[is_shown]
    velocities = np.clip(velocities, velocity[is_shown].min(), velocity[is_shown].max())
    view = frame_of(data, outcome.extents, options, beams_around=2)
    view |= {"robust": _ROBUST if robust is None and is_bright else robust, "width": channel if is_bright else pitch}
    axes = plot.channel_maps(data, modelled, velocities=velocities, **view, **settings)
    return files | rendered("channel_maps", axes[0, 0].figure)
