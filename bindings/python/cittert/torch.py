"""χ² under PyTorch's autograd."""

from typing import Any

import torch

from . import _autodiff, _convert
from ._calibration import Calibration
from ._device_array import DeviceArray
from ._models import Model
from ._plan import Plan

__all__ = ["chi2"]


class _Chi2(torch.autograd.Function):
    """Returns the derivatives as further outputs, so that differentiating them comes back here to be refused."""

    @staticmethod
    def forward(plan: Plan, model: Model, slots: list[_autodiff.Slot], wanted: list[int], *values: Any) -> Any:
        model = _autodiff.with_values(model, slots, values)
        chi2, *derivatives = _autodiff.evaluate(plan, model, [slots[index] for index in wanted])
        devices = [value.device for value in values if isinstance(value, torch.Tensor) and value.is_cuda]
        outputs = [torch.as_tensor(chi2, dtype=torch.float64, device=devices[0] if devices else "cpu")]
        for index, derivative in zip(wanted, derivatives, strict=True):
            derivative = torch.from_dlpack(derivative) if isinstance(derivative, DeviceArray) else derivative
            outputs.append(torch.as_tensor(derivative, dtype=values[index].dtype, device=values[index].device))
        return tuple(outputs)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _, _, _, ctx.wanted, *values = inputs
        ctx.shapes = [values[index].shape for index in ctx.wanted]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*output[1:])

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> Any:
        scale, *of_derivatives = cotangents
        if any(cotangent is not None for cotangent in of_derivatives):
            raise NotImplementedError(_autodiff.NO_SECOND_ORDER)
        needed = ctx.needs_input_grad[4:]
        if any(needs and index not in ctx.wanted for index, needs in enumerate(needed)):
            raise NotImplementedError("cittert.torch.chi2 cannot be differentiated through nested transforms")
        gradients = [None] * len(needed)
        if scale is not None:
            for index, shape, derivative in zip(ctx.wanted, ctx.shapes, ctx.saved_tensors, strict=True):
                per_walker = scale.to(derivative).reshape(scale.shape + (1,) * (derivative.ndim - scale.ndim))
                gradients[index] = (per_walker * derivative).sum_to_size(shape)
        return None, None, None, None, *gradients


def _converted(name: str, value: Any) -> Any:
    # Converting the rest now, while autograd is on, catches a tensor that requires grad inside a list.
    return value if isinstance(value, torch.Tensor) else _convert.field(name, value)


def chi2(plan: Plan, model: Model, calibration: Calibration | None = None) -> torch.Tensor:
    """``plan.chi2(model, calibration)`` as a float64 tensor, differentiable once with respect to their tensors.

    Tensors on a GPU stay there, and so does the result.

    Raises:
        NotImplementedError: A field that has no derivative requires grad, or a second derivative is asked for.
    """
    model, slots, values = _autodiff.fields_of(plan, model, calibration, _converted)
    tracked = [index for index, value in enumerate(values) if getattr(value, "requires_grad", False)]
    wanted = tracked if torch.is_grad_enabled() else []
    for index in wanted:
        slots[index].require_derivative("detach it to hold it fixed")
    apply: Any = _Chi2.apply
    result: torch.Tensor = apply(plan, model, slots, wanted, *values)[0]
    return result
