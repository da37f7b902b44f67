"""χ² under JAX's `jit`, `grad` and `vmap`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from . import _autodiff, _convert
from ._calibration import Calibration
from ._device_array import DeviceArray
from ._models import Model
from ._plan import Plan

__all__ = ["chi2"]


def _converted(name: str, value: Any) -> Any:
    if any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(value)):
        return jnp.asarray(value)
    # A copy, because JAX may make the call after its caller has changed the array.
    return _convert.real(name, value).copy()


def _leading(slot: _autodiff.Slot, value: Any) -> tuple[int, ...]:
    """The axes in front of those that one walker has."""
    return tuple(value.shape[: value.ndim - slot.rank])


def _batch(slots: list[_autodiff.Slot], values: list[Any]) -> tuple[int, ...]:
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


def _staged(on_host: Callable[..., list[Any]], types: list[Any], arrays: Any) -> Any:
    """Puts a call of `on_host` in the computation being traced."""

    def copying(*arrays: Any) -> Any:
        return jax.pure_callback(on_host, types, *arrays, vmap_method="expand_dims")

    def fill(_context: Any, outputs: list[Any], *buffers: Any) -> None:
        for output, result in zip(outputs, on_host(*buffers), strict=True):
            np.asarray(output)[...] = result

    # pure_callback spends longer on each argument than a small fit spends on a gradient. The quick way is
    # experimental, so some releases of JAX lack it.
    try:
        from jax.experimental.buffer_callback import buffer_callback
    except ImportError:
        return copying(*arrays)
    in_place = buffer_callback(fill, types, vmap_method="expand_dims")
    return jax.lax.platform_dependent(*arrays, cpu=in_place, default=copying)


class _Function:
    """χ² as a function of the JAX arrays in a model. The other fields are constants, and keep their precision."""

    def __init__(self, plan: Plan, model: Model, slots: list[_autodiff.Slot], values: list[Any]) -> None:
        self.plan, self.slots, self.batch = plan, slots, _batch(slots, values)
        self.variable = [index for index, value in enumerate(values) if isinstance(value, jax.Array)]
        self.constants = [None if isinstance(value, jax.Array) else value for value in values]
        self.model = _autodiff.with_values(model, slots, self.constants)

    def _run(self, wanted: tuple[int, ...], arrays: Any) -> tuple[tuple[int, ...], list[Any]]:
        """Folds all leading axes into one batch. Returns their shape, and the flat results."""
        values: list[Any] = self.constants.copy()
        for index, array in zip(self.variable, arrays, strict=True):
            values[index] = array
        leading = np.broadcast_shapes(*map(_leading, self.slots, values))
        for index, (slot, value) in enumerate(zip(self.slots, values, strict=True)):
            own = _leading(slot, value)
            each = value.shape[len(own) :]
            if own and math.prod(own) == 1 and leading != own:
                values[index] = value.reshape(each)
            elif own:
                spread = value if own == leading else np.broadcast_to(value, leading + each)
                values[index] = spread.reshape(math.prod(leading), *each)
        model = _autodiff.with_values(self.model, self.slots, values)
        return leading, _autodiff.evaluate(self.plan, model, [self.slots[self.variable[index]] for index in wanted])

    def __call__(self, wanted: tuple[int, ...], *arrays: Any) -> list[jax.Array]:
        """χ², followed by its derivative with respect to each wanted argument."""
        types = [jax.ShapeDtypeStruct(self.batch, jnp.result_type(float))]
        for index in wanted:
            types.append(jax.ShapeDtypeStruct(self.batch + arrays[index].shape[len(self.batch) :], arrays[index].dtype))

        if not any(isinstance(array, jax.core.Tracer) for array in arrays):
            # Concrete arrays are read where they are, on a GPU too.
            results = self._run(wanted, arrays)[1]
            results = [jnp.from_dlpack(result) if isinstance(result, DeviceArray) else result for result in results]
            return [jnp.asarray(result, kind.dtype) for result, kind in zip(results, types, strict=True)]

        def on_host(*arrays: Any) -> list[Any]:
            leading, results = self._run(wanted, [np.asarray(array) for array in arrays])
            return [
                np.asarray(result, kind.dtype).reshape(leading + kind.shape[len(self.batch) :])
                for result, kind in zip(results, types, strict=True)
            ]

        return list(_staged(on_host, types, arrays))


@partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _chi2_and_derivatives(function: _Function, wanted: tuple[int, ...], *arrays: jax.Array) -> list[jax.Array]:
    return function(wanted, *arrays)


@_chi2_and_derivatives.defjvp
def _second_order(*_: Any) -> Any:
    raise NotImplementedError(_autodiff.NO_SECOND_ORDER)


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _chi2(function: _Function, *arrays: jax.Array) -> jax.Array:
    return function((), *arrays)[0]


def _first_order(function: _Function, arrays: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    wanted = tuple(index for index, tangent in enumerate(tangents) if not isinstance(tangent, SymbolicZero))
    for index in wanted:
        function.slots[function.variable[index]].require_derivative("use jax.lax.stop_gradient to hold it fixed")
    value, *derivatives = _chi2_and_derivatives(function, wanted, *arrays)
    change = jnp.zeros_like(value)
    for index, derivative in zip(wanted, derivatives, strict=True):
        own_axes = tuple(range(value.ndim, derivative.ndim))
        change += jnp.sum(derivative * tangents[index], axis=own_axes).astype(value.dtype)
    return value, change


_chi2.defjvp(_first_order, symbolic_zeros=True)


def chi2(plan: Plan, model: Model, calibration: Calibration | None = None) -> jax.Array:
    """``plan.chi2(model, calibration)`` as a JAX array, differentiable once with respect to their JAX arrays.

    `vmap` becomes one batch. Turn on ``jax_enable_x64``: in float32, a χ² of a million is known only to 0.06.

    Raises:
        NotImplementedError: A field that has no derivative is differentiated, or a second derivative is asked for.
    """
    model, slots, values = _autodiff.fields_of(plan, model, calibration, _converted)
    function = _Function(plan, model, slots, values)
    # In a batch every argument gets the batch axis, so that the axes which `vmap` adds line up in front of it.
    arrays = [
        values[index][None] if function.batch and values[index].ndim == slots[index].rank else values[index]
        for index in function.variable
    ]
    return _chi2(function, *arrays)
