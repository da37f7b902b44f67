"""Arrays of CuPy, PyTorch, JAX and whatever else exports DLPack. None of those libraries is imported here."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core

# DLPack's codes for CUDA memory, plain and managed.
_CUDA_DEVICES = (2, 13)
# The core waits for this stream, CUDA's legacy default one, before it touches an array.
_STREAM = 1


def is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_foreign(value: object) -> bool:
    return not isinstance(value, np.ndarray) and (
        hasattr(type(value), "__dlpack__") or is_instance(value, "jax.core", "Tracer")
    )


def untracked(name: str, array: Any) -> Any:
    """The plain values of `array`, unless a framework is differentiating it and would lose track of it here."""
    if is_instance(array, "torch", "Tensor"):
        if array.requires_grad and sys.modules["torch"].is_grad_enabled():
            raise TypeError(
                f"{name} requires grad, which autograd cannot follow here: detach it, "
                "or make it a whole field of the model given to cittert.torch.chi2 or sample"
            )
        # DLPack would drop these two pending operations.
        return array.detach().resolve_conj().resolve_neg()
    if is_instance(array, "jax.core", "Tracer"):
        raise TypeError(f"{name} is traced by JAX, which only the model given to cittert.jax.chi2 or sample may be")
    return array


def on_gpu(array: Any) -> bool:
    return array.__dlpack_device__()[0] in _CUDA_DEVICES


def to_host(array: Any) -> NDArray[Any]:
    """A NumPy view of an array on the host, or a copy of one elsewhere."""
    if isinstance(array, _core.Tensor):
        return array.to_host().view(np.result_type(array.dtype, np.float64)).reshape(array.shape)
    if is_instance(array, "torch", "Tensor"):
        array = array.float() if array.is_floating_point() and array.element_size() < 4 else array
        return np.asarray(array.cpu().numpy())
    if is_instance(array, "cupy", "ndarray"):
        return np.asarray(array.get())
    has_only_dlpack = is_foreign(array) and not hasattr(array, "__array__")
    return np.from_dlpack(array) if has_only_dlpack else np.asarray(array)


def _borrow(array: Any) -> _core.Tensor | None:
    if is_instance(array, "torch", "Tensor"):
        # PyTorch exports only from its current device.
        with sys.modules["torch"].cuda.device(array.device):
            return _core.borrow(array.__dlpack__(stream=_STREAM), _STREAM)
    return _core.borrow(array.__dlpack__(stream=_STREAM), _STREAM)


def _dense(array: Any, dtypes: tuple[str, str]) -> Any:
    """A copy of `array` on its own GPU, in C order: in the first of `dtypes` if it has that, or else in the second."""
    dtype = dtypes[0] if str(array.dtype).endswith(dtypes[0]) else dtypes[1]
    if is_instance(array, "torch", "Tensor"):
        return array.to(getattr(sys.modules["torch"], dtype)).contiguous()
    if is_instance(array, "cupy", "ndarray"):
        with array.device:
            return array.astype(dtype, order="C")
    if is_instance(array, "jax", "Array"):
        return array.astype(sys.modules["jax"].dtypes.canonicalize_dtype(dtype)).ravel().reshape(array.shape)
    return array


def viewed(name: str, array: Any, dtypes: tuple[str, str]) -> _core.Tensor:
    tensor = _borrow(array)
    if tensor is None or tensor.dtype not in dtypes:
        tensor = _borrow(_dense(array, dtypes))
    if tensor is None or tensor.dtype not in dtypes:
        raise ValueError(f"{name} is on a GPU, where it must be a contiguous array of {dtypes[0]} or {dtypes[1]}")
    return tensor


def readable(name: str, array: Any) -> _core.Tensor:
    """A view of a real array on a GPU, converted there if need be."""
    if "complex" in str(array.dtype):
        raise TypeError(f"{name} is complex, but must be real")
    return viewed(name, array, ("float32", "float64"))


def writable(out: Any) -> Any:
    """A view of `out` for the core to write samples through. The binding checks its type and shape."""
    if is_instance(out, "jax", "Array"):
        raise TypeError("out is a JAX array, which is immutable; use on_device=True and jax.numpy.from_dlpack")
    if is_instance(out, "torch", "Tensor") and (out.is_conj() or out.is_neg()):
        raise ValueError("out is a conjugated or negated view, which cannot be written in place")
    if is_foreign(out):
        out = untracked("out", out)
        if on_gpu(out):
            return _borrow(out) or out
        out = out.numpy() if is_instance(out, "torch", "Tensor") else np.from_dlpack(out)
    if type(out) not in (np.ndarray, np.memmap):
        raise TypeError(f"out must be a plain NumPy, CuPy or PyTorch array, not {type(out).__name__}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    return np.asarray(out)
