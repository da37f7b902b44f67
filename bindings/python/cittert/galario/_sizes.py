"""galario's rules of thumb for an image's size, and its other checks."""

import math
from typing import Any, Literal

import numpy as np

from ._arguments import Array, BadInput, baselines, checked, columns, numbers
from ._constants import arcsec

# The largest angular scale that the data recover is this over the shortest baseline.
_RECOVERABLE = 0.6


def _unmasked(u: Any, v: Any) -> list[Array]:
    arrays, mask = columns(**baselines(u, v))
    for name, array in zip("uv", arrays, strict=True):
        wrong = np.flatnonzero(~np.isfinite(array) & (True if mask is None else ~mask))
        if wrong.size:
            raise ValueError(f"{name}[{wrong[0]}] is {array.flat[wrong[0]]}")
    return arrays if mask is None else [array[~mask] for array in arrays]


def _scales(u: Array, v: Array) -> tuple[float, float]:
    """The largest recoverable angular scale, and the longest baseline."""
    lengths = np.hypot(u, v)
    if not (lengths.size and lengths.min() > 0):
        raise ValueError("the shortest baseline sets the field of view, so u and v need rows, and none at (0, 0)")
    return _RECOVERABLE / lengths.min(), lengths.max()


def _positive(**given: Any) -> list[float]:
    values = numbers(**given)
    for name, value in zip(given, values, strict=True):
        if not 0 < value < math.inf:
            raise ValueError(f"{name} is {value}, but must be positive and finite")
    return values


@checked
def get_image_size(
    u: Any, v: Any, PB: Any = 0, f_min: float = 5.0, f_max: float = 2.5, verbose: bool = False
) -> tuple[int, float]:
    """The side `nxy`, a power of two, and the pixel size `dxy` in radians that suit baselines in wavelengths.

    The field is `f_min` times the largest recoverable scale, and is doubled until it covers the primary beam `PB`
    (radians; 0 for none). The Fourier grid reaches at least `f_max` times the longest baseline.
    """
    (largest, longest), (f_min, f_max) = _scales(*_unmasked(u, v)), _positive(f_min=f_min, f_max=f_max)
    field, beam = f_min * largest, _positive(PB=PB)[0] if PB else 0.0
    nxy = 2 ** max(math.ceil(math.log2(2 * f_max * longest * field)), 1)
    dxy = field / nxy
    while nxy * dxy < beam:
        nxy *= 2
    if verbose:
        print(f"{nxy} pixels of {dxy / arcsec:.6g} arcsec; the data recover scales up to {largest / arcsec:.6g} arcsec")
    return nxy, dxy


@checked
def check_image_size(u: Any, v: Any, nxy: int, dxy: Any, duv: float, PB: Any = 0, verbose: bool = False) -> bool:
    """True if the image suits the baselines by galario's rules; an `AssertionError` that names the rule if not."""
    (u, v), (side, dxy, duv) = _unmasked(u, v), _positive(nxy=nxy, dxy=dxy, duv=duv)
    largest, longest = _scales(u, v)
    rules = [
        ("the field of view over the largest recoverable scale", side * dxy / largest, 1),
        ("the grid's reach, 1 / (2 dxy), over the longest baseline", 1 / (2 * dxy * longest), 2),
    ]
    if PB:
        rules.append(("the field of view over the primary beam", side * dxy / _positive(PB=PB)[0], 1))
    for subject, ratio, least in rules:
        finding = f"{subject} is {ratio:.6g}, and must be above {least}"
        if verbose:
            print(finding)
        if ratio <= least:
            raise ValueError(finding)
    if abs(u).min() > (side // 2 + 1) * duv or abs(v).min() > side // 2 * duv:
        raise ValueError(f"duv is {duv:g}, so the grid holds none of the baselines; it should be 1 / (nxy dxy)")
    return True


@checked
def check_obs(vis_obs_re: Any, vis_obs_im: Any, vis_obs_w: Any, vis: Any = None, u: Any = None, v: Any = None) -> bool:
    """True if the arrays that are given have one length; an `AssertionError` if not."""
    for name, array in {"vis_obs_im": vis_obs_im, "vis_obs_w": vis_obs_w, "vis": vis, "u": u, "v": v}.items():
        if array is not None and len(array) != len(vis_obs_re):
            raise ValueError(f"{name} has length {len(array)}, but vis_obs_re has length {len(vis_obs_re)}")
    return True


def set_v_origin(origin: Literal["upper", "lower"]) -> float:
    """+1 if north is in the first row of an image (`"upper"`), and −1 if it is in the last (`"lower"`)."""
    if origin not in ("upper", "lower"):
        raise BadInput(f'origin is {origin!r}, but must be "upper" or "lower"')
    return 1.0 if origin == "upper" else -1.0
