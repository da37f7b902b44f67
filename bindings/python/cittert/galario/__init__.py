"""galario's interface: write ``from cittert.galario import double`` for ``from galario import double``.

`single` and `double` compute on the CPU, `single_cuda` and `double_cuda` on a GPU. Their four main calls use the
methods of `cittert.Plan`, and with ``exact=False`` galario's own approximations.
"""

import sys as _sys
import warnings as _warnings

from . import _gpus, _inexact, double, double_cuda, single, single_cuda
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


def install(*, exact: bool = True) -> None:
    """Makes every later ``import galario`` in this process give this package.

    With ``exact=False`` it gives a copy whose calls default to galario's own numbers, for repeating published results.
    """
    package = _sys.modules[__name__] if exact else _inexact.copy_of(_sys.modules[__name__])
    if _sys.modules.get("galario") not in (None, package):
        message = "galario was imported before install(), and the modules that imported it go on using it"
        _warnings.warn(message, RuntimeWarning, stacklevel=2)
    _sys.modules["galario"] = package
    for name in _inexact.MODULES:
        _sys.modules[f"galario.{name}"] = getattr(package, name)
