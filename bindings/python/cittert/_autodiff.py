"""What the JAX and PyTorch glue share: a model seen as a function of the framework's arrays in it."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import _core
from ._device_array import wrapped
from ._models import Model, Sum
from ._plan import Plan

NO_SECOND_ORDER = "cittert gives first derivatives of chi2 only, and a second derivative was asked for"


class Slot(NamedTuple):
    """A field of a model."""

    component: int
    kind: str
    name: str
    rank: int
    """Its axes for one walker."""

    def require_derivative(self, remedy: str) -> None:
        if not _core.has_derivative(self.kind, self.name):
            raise NotImplementedError(f"cittert has no derivative with respect to {self.kind}.{self.name}; {remedy}")


def fields_of(plan: Plan, model: Model, convert: Callable[[str, Any], Any]) -> tuple[list[Slot], list[Any]]:
    """The fields of `model` that are set, and their converted values."""
    if not isinstance(plan, Plan) or not isinstance(model, Model):
        raise TypeError(f"chi2 takes a Plan and a model, not {type(plan).__name__} and {type(model).__name__}")
    slots, values = [], []
    for index, component in enumerate(model.components):
        for name in component._fields:
            if (value := getattr(component, name)) is not None:
                slots.append(Slot(index, component._kind, name, _core.rank(component._kind, name)))
                values.append(convert(name, value))
    return slots, values


def with_values(model: Model, slots: Sequence[Slot], values: Sequence[Any]) -> Sum:
    components = [copy.copy(component) for component in model.components]
    for slot, value in zip(slots, values, strict=True):
        setattr(components[slot.component], slot.name, value)
    return Sum(components)


def evaluate(plan: Plan, model: Model, wanted: Sequence[Slot]) -> list[Any]:
    """χ², followed by its derivative with respect to each wanted field."""
    if not wanted:
        return [plan.chi2(model)]
    chi2, parts = plan._core.gradient(model, [(slot.component, slot.name) for slot in wanted])
    return [chi2, *(wrapped(parts[slot.component][slot.name]) for slot in wanted)]
