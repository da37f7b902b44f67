"""galario's functions in single precision, on a GPU."""

from . import _module

__getattr__ = _module.fill(globals(), single=True, gpu=True)
