"""The records that a plan returns."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from .._base.pickling import Record


class Gradient(SimpleNamespace):
    """The derivatives of χ² with respect to one component's fields, under their names. ``vars()`` lists them."""

    __module__ = "cittert"

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"there is no derivative with respect to {name}; there are: {', '.join(vars(self))}")


@dataclass(frozen=True, kw_only=True)
class Stats(Record):
    """What a plan has done since it was made, and what it holds now.

    Attributes:
        calls, models: The calls so far, and the walkers in them.
        bytes_to_device, bytes_from_device: The bytes copied so far.
        host_memory, device_memory: The bytes held now.
        prepare_seconds, upload_seconds, transform_seconds, pass_seconds, download_seconds: The time in each stage of
            the calls that were made while `Plan.profiling` was on.
        uncompressed_models: The walkers that a plan with a `field_radius` computed on the rows: outside it, too
            steep, or no quicker on nodes.
    """

    __module__ = "cittert"

    calls: int
    models: int
    bytes_to_device: int
    bytes_from_device: int
    host_memory: int
    device_memory: int
    prepare_seconds: float
    upload_seconds: float
    transform_seconds: float
    pass_seconds: float
    download_seconds: float
    uncompressed_models: int = 0
