"""galario's functions in double precision, on the CPU."""

from . import _module

__getattr__ = _module.fill(globals(), single=False, gpu=False)
