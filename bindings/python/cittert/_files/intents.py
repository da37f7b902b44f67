"""What a scan was observed for, and so whether it is read."""

from __future__ import annotations

import re
from enum import IntEnum


class Intent(IntEnum):
    """From the most wanted to the least."""

    UNSTATED = -1  # read whenever its field is
    TARGET = 0
    CALIBRATOR = 1
    SETUP = 2  # pointing, focus, loads and blank sky, where the dishes need not be on the source


_TARGET = re.compile(r"(?:^|,)\s*(?:OBSERVE_)?TARGET(?![#.](?:OFF_SOURCE|HOT|AMBIENT))")
_SETUP = re.compile("POINTING|FOCUS|ATMOSPHERE|SIDEBAND_RATIO|SYSTEM_CONFIGURATION|OFF_SOURCE|[#.](?:HOT|AMBIENT)")
_CALIBRATOR = re.compile("CALIBRAT|CHECK_SOURCE")


def of_mode(mode: str) -> Intent:
    """From a Measurement Set's OBS_MODE, such as "CALIBRATE_PHASE#ON_SOURCE,CALIBRATE_WVR#ON_SOURCE"."""
    patterns = {Intent.TARGET: _TARGET, Intent.SETUP: _SETUP, Intent.CALIBRATOR: _CALIBRATOR}
    return next((intent for intent, pattern in patterns.items() if pattern.search(mode.upper())), Intent.UNSTATED)


def of_code(code: str) -> Intent:
    """From a field's CODE or CALCODE, which only calibrators have. ALMA and the VLA write "none" for no code."""
    return Intent.UNSTATED if code.upper() in ("", "NONE") else Intent.CALIBRATOR
