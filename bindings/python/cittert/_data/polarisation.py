"""Which Stokes parameter or correlation an observation holds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

# Each measures the total intensity of an unpolarised source.
_INTENSITIES = ("I", "XX", "YY", "RR", "LL")
_NAMES = (*_INTENSITIES, "Q", "U", "V", "XY", "YX", "RL", "LR")


def checked_stokes(name: Any) -> str | None:
    if name is not None and str(name).upper() not in _NAMES:
        raise ValueError(f"stokes is {name!r}, but must be None or one of {', '.join(_NAMES)}")
    return None if name is None else str(name).upper()


def is_signed(stokes: str | None) -> bool:
    """Whether a source's flux may be negative in it. What is unknown counts as Stokes I."""
    return stokes is not None and stokes not in _INTENSITIES


def common_stokes(parts: Iterable[str | None]) -> str | None:
    """That of parts which one model is to describe. A part that states none takes the others'."""
    stated = list(dict.fromkeys(name for name in parts if name is not None))
    if len(stated) > 1 and any(map(is_signed, stated)):
        raise ValueError(
            f"the parts hold different Stokes parameters ({', '.join(stated)}), which are not the same sky; "
            "fit each alone or, if that is meant, use replace(stokes=None) on each"
        )
    return "I" if len(stated) > 1 else next(iter(stated), None)
