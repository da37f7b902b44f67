"""The pickle format. A pickle names only public classes, and its state carries a version."""

import dataclasses
from typing import Any

# Every earlier format opens: a field that it lacks takes its default.
FORMAT = 1.5


def versioned(state: dict[str, Any]) -> dict[str, Any]:
    return {"format": FORMAT, **state}


def unversioned(state: dict[str, Any]) -> dict[str, Any]:
    if state["format"] > FORMAT:
        raise ValueError(f"this pickle has format {state['format']}, which needs a newer release of cittert")
    return {name: value for name, value in state.items() if name != "format"}


class Record:
    """The base of the dataclasses that pickle as their fields."""

    __slots__ = ()

    def __getstate__(self: Any) -> dict[str, Any]:
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        # A user's subclass may hold more.
        return versioned(fields | getattr(self, "__dict__", {}))

    def __setstate__(self: Any, state: dict[str, Any]) -> None:
        defaults = {one.name: one.default for one in dataclasses.fields(self) if one.default is not dataclasses.MISSING}
        for name, value in (defaults | unversioned(state)).items():
            object.__setattr__(self, name, value)
