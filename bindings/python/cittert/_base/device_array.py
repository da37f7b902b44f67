"""Results that stay on a GPU."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core

_DLPACK_CPU, _DLPACK_CUDA = 1, 2


class DeviceArray:
    """A result in GPU memory, complete and so ready on any stream.

    The ``from_dlpack`` of CuPy, PyTorch or JAX takes it without a copy. ``numpy.asarray`` copies it to the host.
    """

    __module__ = "cittert"
    __slots__ = ("_buffer",)

    def __init__(self, _buffer: _core.Buffer, /) -> None:
        self._buffer = _buffer

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the result, with any batch axis first."""
        return tuple(self._buffer.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """As NumPy names it."""
        return np.dtype(self._buffer.dtype)

    @property
    def device(self) -> str:
        """The GPU that it is on, such as "cuda:0"."""
        return f"cuda:{self._buffer.gpu}"

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a DeviceArray reaches the host only as a copy")
        doubles = self._buffer.to_host().view(np.result_type(self.dtype, np.float64))
        return doubles.astype(self.dtype if dtype is None else dtype, copy=False).reshape(self.shape)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {"version": 3, "shape": self.shape, "typestr": self.dtype.str, "data": (self._buffer.address, False)}

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, self._buffer.gpu

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device == (_DLPACK_CPU, 0) and copy is not False:
            return np.asarray(self).__dlpack__()
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(f"a DeviceArray is exported in place on {self.device}, or as a copy on the host")
        return self._buffer.capsule()


def wrapped(result: Any) -> Any:
    """A result of the binding, as users see it."""
    return DeviceArray(result) if type(result) is _core.Buffer else result
