"""galario's interface and numbers: write ``from cittert.galario import double`` for ``from galario import double``.

`single` and `double` compute on the CPU, `single_cuda` and `double_cuda` on a GPU. Their four main calls also take
``exact=True``, which swaps galario's approximations for the methods of `cittert.Plan`.
"""

import sys as _sys
import warnings as _warnings

from . import _gpus, double, double_cuda, single, single_cuda
from ._constants import arcsec, au, cgs_to_Jy, deg, pc

__all__ = [
    "HAVE_CUDA",
    "arcsec",
    "au",
    "cgs_to_Jy",
    "deg",
    "double",
    "double_cuda",
    "install",
    "pc",
    "single",
    "single_cuda",
]

__version__ = "1.2.2"
"""The release of galario that this package stands in for."""

HAVE_CUDA: bool
"""Whether a GPU is usable. It is found out when first read, in a way that lets forked children use the GPU."""


def __getattr__(name: str) -> bool:
    if name == "HAVE_CUDA":
        return _gpus.count() > 0
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), "HAVE_CUDA"]


def install() -> None:
    """Makes every later ``import galario`` in this process give this package."""
    package = _sys.modules[__name__]
    if _sys.modules.get("galario") not in (None, package):
        message = "galario was imported before install(), and the modules that imported it go on using it"
        _warnings.warn(message, RuntimeWarning, stacklevel=2)
    _sys.modules["galario"] = package
    for name in ("single", "double", "single_cuda", "double_cuda"):
        _sys.modules[f"galario.{name}"] = getattr(package, name)
