"""Arithmetic on the fields of components. A framework's arrays stay its own, so that it can differentiate them."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._base import convert, frameworks

_DOUBLES = (float, np.float64)


def operands(name: str, values: Sequence[Any]) -> tuple[Any, list[Any]]:
    """The module, NumPy or a framework's, that works on all of `values`, and the values as its arrays."""
    if all(type(v) in _DOUBLES or (type(v) is np.ndarray and v.dtype == float) for v in values):
        return np, [np.asarray(value) for value in values]
    arrays = [v if frameworks.is_foreign(v) else convert.real(name, v).astype(float, copy=False) for v in values]
    foreign = next(filter(frameworks.is_foreign, arrays), None)
    if frameworks.is_instance(foreign, "torch", "Tensor"):
        torch = sys.modules["torch"]
        # A copy, since PyTorch warns of sharing a read-only array.
        tensors = [torch.tensor(array) if isinstance(array, np.ndarray) else array for array in arrays]
        return torch, [tensor.to(foreign.device) for tensor in tensors]  # type: ignore[union-attr]
    if frameworks.is_instance(foreign, "cupy", "ndarray"):
        module = sys.modules["cupy"]
    elif any(frameworks.is_instance(foreign, *kind) for kind in [("jax", "Array"), ("jax.core", "Tracer")]):
        module = sys.modules["jax.numpy"]
    else:
        return np, [convert.real(name, array) for array in arrays]
    return module, [module.asarray(array) for array in arrays]


def _plain(result: Any) -> Any:
    return float(result) if isinstance(result, np.generic) else result


def _require_one_batch(name: str, given: Any, field: Any, rank: int) -> None:
    if given.ndim > 1:
        raise ValueError(f"{name} has shape {tuple(given.shape)}, but must be a number, or 1-D for a batch")
    if given.ndim == 1 and field.ndim > rank and len(given) != len(field):
        raise ValueError(f"{name} has {len(given)} walkers, but the model has {len(field)}")


def scaled(kind: str, name: str, value: Any, factor: Any) -> Any:
    """A field of this kind of component, times a number or one for each walker."""
    _, [factor] = operands("factor", [factor])
    _, [value, factor] = operands(_core.name_for_units(kind, name), [value, factor])
    rank = _core.rank(kind, name)
    _require_one_batch("factor", factor, value, rank)
    return _plain(value * factor.reshape(*factor.shape, *[1] * rank) if rank else value * factor)


def shifted(name: str, offset: Any, shift: Any) -> Any:
    _, [offset, shift] = operands(name, [offset, shift])
    _require_one_batch(name, shift, offset, 0)
    return _plain(offset + shift)


def blurred(own: Any, sigma: Any) -> Any:
    """The σ of two blurs in turn. A negative one stays negative, to be refused when the model is evaluated."""
    if own is None:
        return sigma
    module, [own, sigma] = operands("sigma", [own, sigma])
    _require_one_batch("sigma", sigma, own, 0)
    smaller = module.minimum(own, sigma)
    return _plain(module.where(smaller < 0, smaller, module.hypot(own, sigma))[()])
