"""The note on a fit that takes smoothed channels as independent."""

from __future__ import annotations

from typing import Any

from .._data.channel_doubts import ChannelDoubts
from .._engine.plan import Plan
from .._observation.visibilities import Visibilities


def about_smoothing(data: Visibilities | Plan, options: dict[str, Any]) -> list[str]:
    doubts = data._doubts if isinstance(data, Plan) else ChannelDoubts().learn(data._data, options)
    return doubts.about_errors() if doubts else []
