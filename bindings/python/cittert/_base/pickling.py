"""The pickle format. A pickle names only public classes, and its state carries a version."""

import dataclasses
from typing import Any

_FORMAT = 1
# That of whatever holds more than releases with format 1 alone know of, so that they refuse it.
WITH_OBSERVATIONS = 1.1
# The same for a plan with a field, which may hold nodes in place of rows.
WITH_COMPRESSION = 1.2
# The same for a galaxy, and for a component with a mode, a height or a blur.
WITH_SHAPES = 1.3
# The same for a spectral response, for what holds one, and for a cube with a frame.
WITH_RESPONSE = 1.4


def versioned(state: dict[str, Any]) -> dict[str, Any]:
    return {"format": _FORMAT, **state}


def unversioned(state: dict[str, Any]) -> dict[str, Any]:
    if state["format"] > WITH_RESPONSE:
        raise ValueError(f"this pickle has format {state['format']}, which needs a newer release of cittert")
    return {name: value for name, value in state.items() if name != "format"}


class Record:
    """The base of the dataclasses that pickle as their fields."""

    __slots__ = ()

    def __getstate__(self: Any) -> dict[str, Any]:
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        # A user's subclass may hold more.
        return versioned(fields | getattr(self, "__dict__", {}))

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in unversioned(state).items():
            object.__setattr__(self, name, value)
