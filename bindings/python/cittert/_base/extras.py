"""Imports of optional libraries, made only when they are needed."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import `module`, or say which of cittert's extras brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        advice = f'install it with: pip install "cittert[{extra}]"'
        raise ImportError(f"this needs {module}, which could not be imported ({error}); {advice}") from error
