"""What the JAX and PyTorch glue share: a model seen as a function of the framework's arrays in it."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base import convert
from .._base.device_array import wrapped
from . import flat_rows
from .calibration import Calibration, Parts, calibrated
from .channels import lines_in
from .models import Component, Model
from .plan import Plan

NO_SECOND_ORDER = "cittert gives first derivatives only, and a second derivative was asked for"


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


def fields_of(
    plan: Plan, model: Model, calibration: Calibration | None, converted: Callable[[str, Any], Any]
) -> tuple[Model, list[Slot], list[Any]]:
    """The model with its calibration, the fields of that which are set, and their converted values."""
    if not isinstance(plan, Plan) or not isinstance(model, Model):
        raise TypeError(f"a Plan and a model are needed, not {type(plan).__name__} and {type(model).__name__}")
    # A frame that cannot be reached is an error now, rather than inside a compiled computation.
    plan._core_for(model)
    model, slots, values = calibrated(model, calibration), [], []
    for index, component in enumerate(model.components):
        for name in component._fields:
            is_unset = isinstance(component, Component) and component._is_unset(name)
            if (value := getattr(component, name)) is not None and not is_unset:
                slots.append(Slot(index, component._kind, name, _core.rank(component._kind, name)))
                value = converted(name, value)
                if isinstance(component, Calibration) and len(getattr(value, "shape", ())) == 0:
                    # One number for all datasets gets their axis, so that a batch's can go in front.
                    value = np.array([value]) if isinstance(value, float) else value[None]
                values.append(value)
    return model, slots, values


def with_values(model: Model, slots: Sequence[Slot], values: Sequence[Any]) -> Model:
    components = [copy.copy(component) for component in model.components]
    for slot, value in zip(slots, values, strict=True):
        setattr(components[slot.component], slot.name, value)
    return Parts(components)


def _asked(wanted: Sequence[Slot], outs: Sequence[Any] | None) -> list[tuple[int, str, Any]]:
    return [(slot.component, slot.name, out) for slot, out in zip(wanted, outs or [None] * len(wanted), strict=True)]


def _picked(parts: list[dict[str, Any]], wanted: Sequence[Slot]) -> list[Any]:
    return [wrapped(parts[slot.component][slot.name]) for slot in wanted]


def evaluate(
    plan: Plan, model: Model, wanted: Sequence[Slot], outs: Sequence[Any] | None = None, is_marginal: bool = False
) -> list[Any]:
    """χ², followed by its derivative with respect to each wanted field, in `outs` if those are given."""
    if not wanted and not (is_marginal and plan.gains):
        return [plan.chi2(model)]
    chi2, parts = plan._core_for(model).gradient(model, _asked(wanted, outs), is_marginal)
    return [chi2, *_picked(parts, wanted)]


def by_calibration(
    plan: Plan, model: Model, calibration: Calibration, name: str, is_marginal: bool = False
) -> NDArray[np.float64]:
    """The derivative of χ² with respect to one of the calibration's fields."""
    wanted = Slot(len(model.components), "Calibration", name, 1)
    return np.asarray(evaluate(plan, calibrated(model, calibration), [wanted], is_marginal=is_marginal)[1])


def pull_back(
    plan: Plan, model: Model, cotangent: Any, wanted: Sequence[Slot], outs: Sequence[Any] | None = None
) -> list[Any]:
    """The derivatives of ``Re Σ conj(cotangent) V`` with respect to the same."""
    cotangent = cotangent if isinstance(cotangent, _core.Tensor) else convert.cotangent(cotangent)
    with flat_rows.indices_in(plan.shape):
        return _picked(plan._core_for(model).pull_back(model, cotangent, _asked(wanted, outs)), wanted)


def sample_into(plan: Plan, model: Model, out: Any) -> Any:
    """Fills a buffer that the framework has lent."""
    return plan._core_for(model).sample(model, out, False)


def has_gpu(plan: Plan) -> bool:
    return any(device != "cpu" for device in plan.devices)


def normalisation(plan: Plan, model: Any) -> tuple[float, NDArray[np.float64]]:
    """``Σ ln(w / 2π)``, and the factor on the logarithm of each dataset's `weight_scale` that adds to it."""
    rows, log_weights = np.transpose(plan._core.log_weights(bool(lines_in(model))))
    return float(np.sum(log_weights - rows * np.log(2 * np.pi))), rows
