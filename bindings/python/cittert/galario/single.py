"""galario's functions in single precision, on the CPU."""

from . import _module

__getattr__ = _module.fill(globals(), single=True, gpu=False)
