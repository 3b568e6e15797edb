"""Other libraries' arrays, through DLPack."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _kernway
from ._dtypes import bfloat16, is_bfloat16
from ._errors import ArgumentError, ArgumentTypeError

NO_CARD = -1
CPU, CUDA, PINNED, MANAGED = 1, 2, 3, 13
_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_BFLOAT = 4
_READ_ONLY, _COPIED = 1, 2

# Before version 1 a capsule cannot say that it is read-only, and these do not say so even since.
_IMMUTABLE = {"jax", "jaxlib", "tensorflow", "mlx", "pyarrow"}
_MUTABLE = {"torch", "cupy", "paddle"}


@dataclass
class Tensor:
    """What a capsule holds. It keeps the memory alive."""

    owner: object
    address: int
    device: tuple[int, int]
    element: tuple[int, int, int]
    shape: tuple[int, ...]
    steps: tuple[int, ...] | None
    flags: int | None
    why_not_writable: str = ""

    @property
    def card(self) -> int:
        return self.device[1] if self.device[0] in (CUDA, MANAGED) else NO_CARD

    def dtype(self, what: str) -> np.dtype[Any]:
        code, bits, lanes = self.element
        if (code, bits, lanes) == (_BFLOAT, 16, 1):
            return bfloat16()
        kind = next((kind for kind, each in _CODES.items() if each == code), None)
        sizes = {"f": (16, 32, 64), "c": (64, 128), "b": (8,)}.get(kind or "", (8, 16, 32, 64))
        if kind is None or lanes != 1 or bits not in sizes:
            raise ArgumentTypeError(f"{what} has elements that no kernel knows: DLPack's {self.element}")
        return np.dtype(f"{kind}{bits // 8}")

    def is_contiguous(self) -> bool:
        if self.steps is None or 0 in self.shape:
            return True
        pairs = enumerate(zip(self.shape, self.steps, strict=True))
        return all(length == 1 or step == math.prod(self.shape[axis + 1 :]) for axis, (length, step) in pairs)

    def on_host(self, what: str) -> NDArray[Any]:
        dtype = self.dtype(what)
        if 0 in self.shape:
            return np.empty(self.shape, dtype)
        self.__array_interface__ = {
            "version": 3,
            "shape": self.shape,
            "typestr": f"|V{dtype.itemsize}",
            "data": (self.address, bool(self.why_not_writable)),
            "strides": self.steps and tuple(step * dtype.itemsize for step in self.steps),
        }
        return np.asarray(self).view(dtype)


def _packages_of(array: object) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(array).__mro__}


def _plain_tensor(tensor: Any, what: str, writes: bool) -> Any:
    """PyTorch exports no tensor with a history, and some with values that their memory does not hold."""
    if writes and tensor.requires_grad:
        raise ArgumentError(f"{what} is written, which autograd would not know; pass tensor.detach()")
    if writes and (tensor.is_conj() or tensor.is_neg()):
        raise ArgumentError(f"{what} is written, but is a lazily conjugated or negated view")
    return tensor.detach().resolve_conj().resolve_neg()


def _capsule_of(array: Any, stream: int | None) -> object:
    keywords = {} if stream is None else {"stream": stream}
    try:
        return array.__dlpack__(max_version=(1, 0), **keywords)
    except TypeError:
        return array.__dlpack__(**keywords)


def _why_not_writable(packages: set[str], flags: int | None) -> str:
    if immutable := packages & _IMMUTABLE:
        return f"arrays of {min(immutable).removesuffix('lib')} are immutable"
    if flags is None:
        return "" if packages & _MUTABLE else "its DLPack is too old to say whether it may be"
    if flags & _READ_ONLY:
        return "is read-only"
    return "its DLPack capsule holds a copy" if flags & _COPIED else ""


def take(array: Any, what: str, writes: bool) -> Tensor:
    """Returns once the work that its library has queued on the array is done."""
    packages = _packages_of(array)
    if "torch" in packages:
        array = _plain_tensor(array, what, writes)
    try:
        kind, index = array.__dlpack_device__()
        if kind not in (CPU, CUDA, PINNED, MANAGED):
            raise BufferError(f"it is on a device of DLPack's type {int(kind)}; copy it to the host")
        stream = _kernway.stream_of_card(index) if kind in (CUDA, MANAGED) else None
        tensor = Tensor(*_kernway.import_tensor(_capsule_of(array, stream)))
    except (BufferError, RuntimeError, ValueError, AttributeError) as error:
        raise ArgumentError(f"{what} cannot be shared through DLPack: {error}") from error
    if tensor.card != (NO_CARD if stream is None else index):
        raise ArgumentError(f"{what} is not on the device that its __dlpack_device__ names")
    if tensor.address == 0 and 0 not in tensor.shape:
        raise ArgumentError(f"{what} has no memory")
    if stream is not None:
        _kernway.wait_for_stream_of_card(index)
    tensor.why_not_writable = _why_not_writable(packages, tensor.flags)
    return tensor


def note_write(array: object) -> None:
    """Lets autograd notice if it had saved the old values."""
    if "torch" in _packages_of(array) and not array.is_inference():  # type: ignore[attr-defined]
        sys.modules["torch"].autograd.graph.increment_version(array)


def element_of(dtype: np.dtype[Any]) -> tuple[int, int]:
    """DLPack's code and bits."""
    if is_bfloat16(dtype):
        return _BFLOAT, 16
    if dtype.kind not in _CODES or dtype.char in "gG":
        raise BufferError(f"DLPack cannot describe the dtype {dtype}; use numpy.asarray")
    return _CODES[dtype.kind], 8 * dtype.itemsize
