"""galario's functions in double precision, on a GPU."""

from . import _module

__getattr__ = _module.fill(globals(), single=False, gpu=True)
