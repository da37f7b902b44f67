"""χ², likelihoods and samples under JAX's `jit`, `grad` and `vmap`."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from . import _core
from ._base import convert, frameworks
from ._engine import autodiff, xla
from ._engine.calibration import Calibration
from ._engine.models import Model
from ._engine.plan import Plan

__all__ = ["chi2", "log_likelihood", "sample"]

_Wanted = tuple[int, ...]


def _converted(name: str, value: Any) -> Any:
    if not any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(value)):
        # A copy, because JAX may make the call after its caller has changed the array.
        return convert.real(name, value).copy()
    array = jnp.asarray(value)
    if jnp.iscomplexobj(array):
        raise TypeError(f"{name} is complex, but must be real")
    return array if array.dtype in (np.float32, np.float64) else array.astype(float)


def _leading(value: Any, rank: int) -> tuple[int, ...]:
    """The axes in front of the `rank` that one walker has."""
    return tuple(value.shape[: len(value.shape) - rank])


def _spread(value: Any, rank: int, leading: tuple[int, ...]) -> Any:
    """The array with one axis in front, for all the walkers of `leading`, or with none if that is empty."""
    own = _leading(value, rank)
    each = tuple(value.shape[len(own) :])
    whole = value if own == leading else np.broadcast_to(frameworks.to_host(value), leading + each)
    return whole.reshape((math.prod(leading), *each)) if leading else whole


def _folded(value: Any, rank: int, leading: tuple[int, ...]) -> Any:
    """A field for those walkers, which share it if it has just one value for them."""
    if rank == 0 and isinstance(value, _core.Tensor):
        value = frameworks.to_host(value)
    own = _leading(value, rank)
    if own == leading or math.prod(own) != 1:
        return _spread(value, rank, leading)
    return value.reshape(tuple(value.shape[len(own) :]))


def _batch(slots: list[autodiff.Slot], values: list[Any]) -> tuple[int, ...]:
    """The model's own batch shape. JAX needs it before the core has seen the model, and checked it."""
    walkers = {}
    for slot, value in zip(slots, values, strict=True):
        if value.ndim - slot.rank not in (0, 1):
            raise ValueError(f"{slot.name} has shape {value.shape}, but must be {slot.rank}-D, or one more for a batch")
        if value.ndim > slot.rank:
            walkers[value.shape[0]] = slot.name
    if len(walkers) > 1:
        raise ValueError(", but ".join(f"{name} is a batch of {size}" for size, name in walkers.items()))
    return tuple(walkers)


class _Function:
    """A model as a function of the JAX arrays in it. The other fields are constants, and keep their precision."""

    is_marginal = False
    """Whether its χ² has the determinant of any gains."""

    def __init__(self, plan: Plan, model: Model, slots: list[autodiff.Slot], values: list[Any]) -> None:
        self.plan, self.slots, self.batch = plan, slots, _batch(slots, values)
        self.variable = [index for index, value in enumerate(values) if isinstance(value, jax.Array)]
        self.constants = [None if isinstance(value, jax.Array) else value for value in values]
        self.model = autodiff.with_values(model, slots, self.constants)

    def _batch_of(self, arrays: Sequence[Any], others: tuple[int, ...] = ()) -> tuple[tuple[int, ...], Model]:
        """Folds all leading axes, the `others` too, into one batch. Returns their shape, and the model."""
        values: list[Any] = self.constants.copy()
        for index, array in zip(self.variable, arrays, strict=True):
            values[index] = array
        ranks = [slot.rank for slot in self.slots]
        leading = np.broadcast_shapes(others, *map(_leading, values, ranks))
        values = [_folded(value, rank, leading) for value, rank in zip(values, ranks, strict=True)]
        if leading and not any(map(_leading, values, ranks)):
            smallest = ranks.index(min(ranks))
            values[smallest] = _spread(values[smallest], ranks[smallest], leading)
        return leading, autodiff.with_values(self.model, self.slots, values)

    def _slots(self, wanted: _Wanted) -> list[autodiff.Slot]:
        return [self.slots[self.variable[index]] for index in wanted]

    def require_derivatives(self, wanted: _Wanted) -> None:
        for slot in self._slots(wanted):
            slot.require_derivative("use jax.lax.stop_gradient to hold it fixed")

    def _derivative_types(self, wanted: _Wanted, arrays: Sequence[Any]) -> list[Any]:
        chosen = [arrays[index] for index in wanted]
        return [jax.ShapeDtypeStruct(self.batch + array.shape[len(self.batch) :], array.dtype) for array in chosen]

    def chi2(self, wanted: _Wanted, *arrays: Any) -> list[jax.Array]:
        """χ², followed by its derivative with respect to each wanted argument."""

        def call(arrays: Sequence[Any], outs: Sequence[Any] | None) -> list[Any]:
            model = self._batch_of(arrays)[1]
            results = autodiff.evaluate(self.plan, model, self._slots(wanted), outs and outs[1:], self.is_marginal)
            if outs:
                xla.assign(outs[0], results[0])
            return results

        of_value = jax.ShapeDtypeStruct(self.batch, jnp.result_type(float))
        return xla.run(call, [of_value, *self._derivative_types(wanted, arrays)], arrays)

    def sample(self, *arrays: Any) -> jax.Array:
        def call(arrays: Sequence[Any], outs: Sequence[Any] | None) -> list[Any]:
            leading, model = self._batch_of(arrays)
            if outs:
                out = _spread(outs[0], len(self.plan.shape), leading)
                return [autodiff.sample_into(self.plan, model, out)]
            on_device = autodiff.has_gpu(self.plan) and any(map(frameworks.on_gpu, arrays))
            return [self.plan.sample(model, on_device=on_device)]

        dtype = jnp.result_type(complex) if self.plan.precision == "double" else np.complex64
        return xla.run(call, [jax.ShapeDtypeStruct(self.batch + self.plan.shape, dtype)], arrays)[0]

    def pull_back(self, wanted: _Wanted, *arrays: Any) -> list[jax.Array]:
        """The derivatives with respect to each wanted argument, for the cotangent that follows the arguments."""

        def call(arrays: Sequence[Any], outs: Sequence[Any] | None) -> list[Any]:
            *fields, cotangent = arrays
            rank = len(self.plan.shape)
            leading, model = self._batch_of(fields, _leading(cotangent, rank))
            return autodiff.pull_back(self.plan, model, _spread(cotangent, rank, leading), self._slots(wanted), outs)

        return xla.run(call, self._derivative_types(wanted, arrays), arrays)


def _function_of(plan: Plan, model: Model, calibration: Calibration | None) -> tuple[_Function, list[jax.Array]]:
    """The function, and its arguments."""
    model, slots, values = autodiff.fields_of(plan, model, calibration, _converted)
    function = _Function(plan, model, slots, values)
    # In a batch every argument gets the batch axis, so that the axes which `vmap` adds line up in front of it.
    arrays = [
        values[index][None] if function.batch and values[index].ndim == slots[index].rank else values[index]
        for index in function.variable
    ]
    return function, arrays


@partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _derivatives(method: Any, wanted: _Wanted, *arrays: jax.Array) -> list[jax.Array]:
    return list(method(wanted, *arrays))


@_derivatives.defjvp
def _second_order(*_: Any) -> Any:
    raise NotImplementedError(autodiff.NO_SECOND_ORDER)


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _chi2(function: _Function, *arrays: jax.Array) -> jax.Array:
    return function.chi2((), *arrays)[0]


def _first_order(function: _Function, arrays: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    wanted = tuple(index for index, tangent in enumerate(tangents) if not isinstance(tangent, SymbolicZero))
    function.require_derivatives(wanted)
    value, *derivatives = _derivatives(function.chi2, wanted, *arrays)
    change = jnp.zeros_like(value)
    for index, derivative in zip(wanted, derivatives, strict=True):
        own_axes = tuple(range(value.ndim, derivative.ndim))
        change += jnp.sum(derivative * tangents[index], axis=own_axes).astype(value.dtype)
    return value, change


_chi2.defjvp(_first_order, symbolic_zeros=True)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _sample(function: _Function, *arrays: jax.Array) -> jax.Array:
    return function.sample(*arrays)


def _sample_forward(function: _Function, *primals: Any) -> tuple[jax.Array, Any]:
    # The keys of a dictionary stay plain numbers on their way to the backward rule.
    wanted = dict.fromkeys(index for index, primal in enumerate(primals) if primal.perturbed)
    function.require_derivatives(tuple(wanted))
    arrays = [primal.value for primal in primals]
    return _sample(function, *arrays), (wanted, arrays)


def _sample_backward(function: _Function, kept: Any, cotangent: Any) -> tuple[Any, ...]:
    wanted, arrays = tuple(kept[0]), kept[1]
    results: list[Any] = [None] * len(arrays)
    if wanted and not isinstance(cotangent, SymbolicZero):
        # JAX's cotangent is the conjugate of ours.
        derivatives = _derivatives(function.pull_back, wanted, *arrays, jnp.conj(cotangent))
        for index, derivative in zip(wanted, derivatives, strict=True):
            is_shared = derivative.shape != arrays[index].shape
            results[index] = derivative.sum(0, keepdims=True) if is_shared else derivative
    return tuple(results)


_sample.defvjp(_sample_forward, _sample_backward, symbolic_zeros=True)


def chi2(plan: Plan, model: Model, calibration: Calibration | None = None) -> jax.Array:
    """``plan.chi2(model, calibration)`` as a JAX array, differentiable once with respect to their JAX arrays.

    `vmap` becomes one batch. Turn on ``jax_enable_x64``: in float32, a χ² of a million is known only to 0.06.

    Raises:
        NotImplementedError: A field that has no derivative is differentiated, or a second derivative is asked for.
    """
    function, arrays = _function_of(plan, model, calibration)
    return _chi2(function, *arrays)


def log_likelihood(plan: Plan, model: Model, calibration: Calibration | None = None) -> jax.Array:
    """``plan.log_likelihood(model, calibration)``, in the same way as `chi2`."""
    function, arrays = _function_of(plan, model, calibration)
    function.is_marginal = True
    value = _chi2(function, *arrays)
    constant, rows = autodiff.normalisation(plan, model)
    scale = 1.0 if calibration is None else _converted("weight_scale", calibration.weight_scale)
    return constant + jnp.sum(rows * jnp.log(jnp.asarray(scale, value.dtype)), axis=-1) - value / 2


def sample(plan: Plan, model: Model, calibration: Calibration | None = None) -> jax.Array:
    """``plan.sample(model, calibration)`` as a JAX array, for a likelihood of your own.

    It is differentiable once, in reverse mode: by `grad`, `vjp` and `jacrev`. `vmap` becomes one batch.

    Raises:
        NotImplementedError: A field that has no derivative is differentiated, or a second derivative is asked for.
    """
    function, arrays = _function_of(plan, model, calibration)
    return _sample(function, *arrays)
