"""One batch from models of the same form."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from .. import _core
from .arithmetic import operands
from .calibration import Calibration
from .models import WORD_FIELDS, Model, Sum, with_fields

_Stackable = TypeVar("_Stackable", bound=Model | Calibration)


def _stack_field(parts: Sequence[Any], name: str) -> Any:
    """The field's values along a new first axis, or the one value that all the walkers can share."""
    first, values = parts[0], [getattr(part, name) for part in parts]
    if all(value is None for value in values):
        return None
    # A sampler stacks thousands of models, most of whose fields are numbers left at their defaults.
    if name != first._linear and type(values[0]) in (bool, int, float) and all(value is values[0] for value in values):
        return values[0]
    if name == "blur_sigma":
        values = [0.0 if value is None else value for value in values]
    for index, value in enumerate(values):
        if value is None:
            raise ValueError(f"model {index} has no {name}, but another has")
    module, arrays = operands(_core.name_for_units(first._kind, name), values)
    rank = _core.rank(first._kind, name)
    if rank and _core.takes_one_for_all(first._kind, name):
        whole = max((tuple(array.shape) for array in arrays), default=()) or (1,)
        arrays = [module.broadcast_to(array, whole) if array.ndim == 0 else array for array in arrays]
    for index, array in enumerate(arrays):
        if array.ndim > rank:
            raise ValueError(f"model {index} is a batch already: its {name} has shape {tuple(array.shape)}")
        if array.shape != arrays[0].shape:
            shapes = f"{tuple(array.shape)} in model {index}, but {tuple(arrays[0].shape)} in model 0"
            raise ValueError(f"{name} has shape {shapes}")
    stacked = np.array(arrays) if module is np else module.stack(arrays)
    # Shared radii share a transform. The linear field is always stacked, so that even equal models make a batch.
    if name != first._linear and module is np and (stacked[1:] == stacked[0]).all():
        # An integer 0 would leave an optional field unset, where another model has set it.
        return next((value for value in values if type(value) is not int), values[0])
    return stacked


def _stack_parts(parts: Sequence[Any]) -> Any:
    return with_fields(parts[0], {name: _stack_field(parts, name) for name in parts[0]._fields})


def _parts(model: Model | Calibration) -> tuple[Any, ...]:
    if not isinstance(model, Model | Calibration):
        raise TypeError(f"stack takes models or calibrations, not {type(model).__name__}")
    return model.components if isinstance(model, Model) else (model,)


def _form_of_part(part: Any) -> str:
    """Its kind, and the words that a batch holds once for all its walkers."""
    words = [f"{name}={word!r}" for name in WORD_FIELDS if (word := getattr(part, name, None)) is not None]
    return f"{part._kind}({', '.join(words)})" if words else str(part._kind)


def _form(model: Model | Calibration) -> str:
    return " + ".join(map(_form_of_part, _parts(model)))


def stack(models: Iterable[_Stackable]) -> _Stackable:
    """One batch, with a walker for each of `models`, which may also be calibrations.

    They must have the same components in the same order, with arrays of the same shapes, and be no batches themselves.
    """
    each = list(models)
    if not each:
        raise ValueError("there are no models to stack")
    form = _form(each[0])
    for index, model in enumerate(each):
        if _form(model) != form:
            raise ValueError(f"model {index} is {_form(model)}, but model 0 is {form}")
    stacked = [_stack_parts(parts) for parts in zip(*map(_parts, each), strict=True)]
    return Sum(stacked) if isinstance(each[0], Sum) else stacked[0]  # type: ignore[return-value]
