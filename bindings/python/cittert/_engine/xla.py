"""Calls of the core from a JAX computation, which reach it through XLA's FFI and work on XLA's own buffers."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .. import _core
from .._base import frameworks
from .._base.device_array import DeviceArray

Call = Callable[[Sequence[Any], Sequence[Any] | None], list[Any]]
"""Takes the arguments and returns the results. If it is given arrays for those, it fills them instead."""


def assign(array: Any, values: Any) -> None:
    """Fills one of the real arrays that a `Call` is given for its results."""
    if isinstance(array, _core.Tensor):
        array.assign(np.ravel(values).astype(np.float64))
    else:
        array[...] = np.reshape(values, array.shape)


def _view(context: Any, buffer: Any) -> Any:
    """One of XLA's buffers, where it is."""
    if not frameworks.on_gpu(buffer):
        return np.asarray(buffer)
    tensor = _core.borrow(buffer.__dlpack__(), context.stream)
    if tensor is None:
        raise TypeError(f"an array of {buffer.dtype} on a GPU cannot be read in place")
    return tensor


def _staged(call: Call, types: list[Any], arrays: Sequence[Any]) -> Any:
    """Puts `call` in the computation being traced. `vmap` hands it more leading axes."""
    ranks = [array.ndim for array in arrays]

    def copied(*arrays: Any) -> list[Any]:
        mapped = [array.shape[: array.ndim - rank] for array, rank in zip(arrays, ranks, strict=True)]
        outputs = [np.empty(np.broadcast_shapes(*mapped) + kind.shape, kind.dtype) for kind in types]
        call([np.asarray(array) for array in arrays], outputs)
        return outputs

    def in_place(context: Any, outputs: list[Any], *buffers: Any) -> None:
        call([_view(context, buffer) for buffer in buffers], [_view(context, output) for output in outputs])

    def through_host(*arrays: Any) -> Any:
        return jax.pure_callback(copied, types, *arrays, vmap_method="expand_dims")

    # Early releases of JAX cannot lend their buffers, and nor can other platforms.
    try:
        from jax.experimental.buffer_callback import buffer_callback
    except ImportError:
        return through_host(*arrays)
    lending = buffer_callback(in_place, types, vmap_method="expand_dims")
    return jax.lax.platform_dependent(*arrays, cpu=lending, cuda=lending, default=through_host)


def run(call: Call, types: list[Any], arrays: Sequence[Any]) -> list[jax.Array]:
    """The results of `call`, which have these types: now if the arrays are concrete, or else when they come to be."""
    if any(isinstance(array, jax.core.Tracer) for array in arrays):
        return list(_staged(call, types, arrays))
    results = [jnp.from_dlpack(result) if isinstance(result, DeviceArray) else result for result in call(arrays, None)]
    return [jnp.asarray(result, kind.dtype) for result, kind in zip(results, types, strict=True)]
