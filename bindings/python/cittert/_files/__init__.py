"""Reading and writing files, one module to a format."""

from .dispatch import read

__all__ = ["read"]
