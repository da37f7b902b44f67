"""χ², likelihoods and samples under PyTorch's autograd."""

from collections.abc import Sequence
from typing import Any

import torch

from ._base import convert, frameworks
from ._base.device_array import DeviceArray
from ._engine import autodiff
from ._engine.calibration import Calibration
from ._engine.models import Model
from ._engine.plan import Plan

__all__ = ["chi2", "log_likelihood", "sample"]


def _tensor(result: Any, dtype: Any, device: Any) -> Any:
    result = torch.from_dlpack(result) if isinstance(result, DeviceArray) else result
    return torch.as_tensor(result, dtype=dtype, device=device)


def _device_of(values: Sequence[Any]) -> Any:
    """That of the first tensor on a GPU, or else the CPU."""
    on_gpus = (value.device for value in values if isinstance(value, torch.Tensor) and value.is_cuda)
    return next(on_gpus, torch.device("cpu"))


def _like(derivatives: list[Any], values: list[Any]) -> list[Any]:
    return [_tensor(one, value.dtype, value.device) for one, value in zip(derivatives, values, strict=True)]


def _require_tracked(needed: Sequence[bool], wanted: list[int]) -> None:
    if any(needs and index not in wanted for index, needs in enumerate(needed)):
        raise NotImplementedError("cittert.torch cannot be differentiated through nested transforms")


class _Chi2(torch.autograd.Function):
    """Returns the derivatives as further outputs, so that differentiating them comes back here to be refused."""

    @staticmethod
    def forward(
        is_marginal: bool, plan: Plan, model: Model, slots: list[autodiff.Slot], wanted: list[int], *values: Any
    ) -> Any:
        model = autodiff.with_values(model, slots, values)
        chi2, *derivatives = autodiff.evaluate(plan, model, [slots[index] for index in wanted], None, is_marginal)
        tracked = [values[index] for index in wanted]
        return _tensor(chi2, torch.float64, _device_of(values)), *_like(derivatives, tracked)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _, _, _, _, ctx.wanted, *values = inputs
        ctx.shapes = [values[index].shape for index in ctx.wanted]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*output[1:])

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> Any:
        scale, *of_derivatives = cotangents
        if any(cotangent is not None for cotangent in of_derivatives):
            raise NotImplementedError(autodiff.NO_SECOND_ORDER)
        needed = ctx.needs_input_grad[5:]
        _require_tracked(needed, ctx.wanted)
        gradients = [None] * len(needed)
        if scale is not None:
            for index, shape, derivative in zip(ctx.wanted, ctx.shapes, ctx.saved_tensors, strict=True):
                per_walker = scale.to(derivative).reshape(scale.shape + (1,) * (derivative.ndim - scale.ndim))
                gradients[index] = (per_walker * derivative).sum_to_size(shape)
        return None, None, None, None, None, *gradients


class _PullBack(torch.autograd.Function):
    """A function of its own, so that differentiating it comes here to be refused."""

    @staticmethod
    def forward(
        plan: Plan, model: Model, slots: list[autodiff.Slot], wanted: list[int], cotangent: Any, *values: Any
    ) -> Any:
        model = autodiff.with_values(model, slots, values)
        derivatives = autodiff.pull_back(plan, model, cotangent, [slots[index] for index in wanted])
        return tuple(_like(derivatives, [values[index] for index in wanted]))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> Any:
        raise NotImplementedError(autodiff.NO_SECOND_ORDER)


class _Sample(torch.autograd.Function):
    @staticmethod
    def forward(plan: Plan, model: Model, slots: list[autodiff.Slot], wanted: list[int], *values: Any) -> Any:
        device = _device_of(values)
        on_device = device.type == "cuda" and autodiff.has_gpu(plan)
        return _tensor(plan.sample(autodiff.with_values(model, slots, values), on_device=on_device), None, device)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        *ctx.call, ctx.wanted = inputs[:4]
        values = inputs[4:] if ctx.wanted else ()
        ctx.save_for_backward(*(value if isinstance(value, torch.Tensor) else None for value in values))
        # Copies, because autograd would not notice a change to them before the backward pass.
        ctx.constants = [
            None if isinstance(value, torch.Tensor) else frameworks.to_host(value).copy() for value in values
        ]

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> Any:
        _require_tracked(ctx.needs_input_grad[4:], ctx.wanted)
        pairs = zip(ctx.saved_tensors, ctx.constants, strict=True)
        values = [constant if tensor is None else tensor for tensor, constant in pairs]
        apply: Any = _PullBack.apply
        gradients = [None] * len(values)
        for index, derivative in zip(ctx.wanted, apply(*ctx.call, ctx.wanted, *cotangents, *values), strict=True):
            gradients[index] = derivative.sum_to_size(values[index].shape)
        return None, None, None, None, *gradients


def _converted(name: str, value: Any) -> Any:
    # Converting the rest now, while autograd is on, catches a tensor that requires grad inside a list.
    return value if isinstance(value, torch.Tensor) else convert.field(name, value)


def _arguments(plan: Plan, model: Model, calibration: Calibration | None) -> tuple[Any, ...]:
    model, slots, values = autodiff.fields_of(plan, model, calibration, _converted)
    tracked = [index for index, value in enumerate(values) if getattr(value, "requires_grad", False)]
    wanted = tracked if torch.is_grad_enabled() else []
    for index in wanted:
        slots[index].require_derivative("detach it to hold it fixed")
    return plan, model, slots, wanted, *values


def _chi2(plan: Plan, model: Model, calibration: Calibration | None, is_marginal: bool) -> torch.Tensor:
    apply: Any = _Chi2.apply
    result: torch.Tensor = apply(is_marginal, *_arguments(plan, model, calibration))[0]
    return result


def chi2(plan: Plan, model: Model, calibration: Calibration | None = None) -> torch.Tensor:
    """``plan.chi2(model, calibration)`` as a float64 tensor, differentiable once with respect to their tensors.

    Tensors on a GPU stay there, and so does the result.

    Raises:
        NotImplementedError: A field that has no derivative requires grad, or a second derivative is asked for.
    """
    return _chi2(plan, model, calibration, is_marginal=False)


def log_likelihood(plan: Plan, model: Model, calibration: Calibration | None = None) -> torch.Tensor:
    """``plan.log_likelihood(model, calibration)``, in the same way as `chi2`."""
    value = _chi2(plan, model, calibration, is_marginal=True)
    constant, rows = autodiff.normalisation(plan, model)
    scale = 1.0 if calibration is None else calibration.weight_scale
    scale = scale if isinstance(scale, torch.Tensor) else convert.real("weight_scale", scale).copy()
    rows, scale = (_tensor(array, value.dtype, value.device) for array in (rows, scale))
    return constant + (rows * scale.log()).sum(-1) - value / 2


def sample(plan: Plan, model: Model, calibration: Calibration | None = None) -> torch.Tensor:
    """``plan.sample(model, calibration)`` as a complex tensor, for a likelihood of your own.

    It is differentiable once, in reverse mode. Tensors on a GPU stay there, and so does the result.

    Raises:
        NotImplementedError: A field that has no derivative requires grad, or a second derivative is asked for.
    """
    apply: Any = _Sample.apply
    result: torch.Tensor = apply(*_arguments(plan, model, calibration))
    return result
