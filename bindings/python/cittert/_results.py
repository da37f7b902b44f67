"""The records that a plan returns."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from ._pickling import Record


class Gradient(SimpleNamespace):
    """The derivatives of χ² with respect to one component's fields, under their names. ``vars()`` lists them."""

    __module__ = "cittert"

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"there is no derivative with respect to {name}; there are: {', '.join(vars(self))}")


@dataclass(frozen=True, kw_only=True)
class Stats(Record):
    """What a plan has done since it was made, and what it holds now. Seconds grow only while it is profiling."""

    __module__ = "cittert"

    calls: int
    models: int
    """A batch counts one for each walker."""
    bytes_to_device: int
    bytes_from_device: int
    host_memory: int
    """In bytes."""
    device_memory: int
    """In bytes."""
    prepare_seconds: float
    upload_seconds: float
    transform_seconds: float
    pass_seconds: float
    download_seconds: float
    uncompressed_models: int = 0
    """Those that a plan with a `field_radius` computed on the rows: outside it, too steep, or no quicker on nodes."""
