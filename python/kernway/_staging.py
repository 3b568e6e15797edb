"""Arrays that a call cannot take just as they are. src/python/arrays/loans.cpp calls this."""

from __future__ import annotations

import itertools
import math
import sys
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _dlpack, _dtypes
from ._errors import ArgumentError, ArgumentTypeError
from ._kernway import Layout

if TYPE_CHECKING:
    from ._buffer import Buffer

_WIDEST_ALIGNMENT = 16


def _address_of(array: NDArray[Any]) -> int:
    return int(array.ctypes.data)


def _has_buffer(given: Any) -> bool:
    try:
        memoryview(given).release()
    except (TypeError, ValueError, BufferError):
        return False
    return True


def view_of(given: Any, what: str, layout: Layout | None, writes: bool) -> NDArray[Any] | _dlpack.Tensor:
    """The array's own memory, or a copy if it is only read. A Tensor is in CUDA memory."""
    why_not_writable = ""
    if isinstance(given, np.ndarray):
        if "numpy.ma" in sys.modules and isinstance(given, np.ma.MaskedArray):
            raise ArgumentTypeError(f"{what} is a masked array, whose mask would be ignored; pass its .data")
        view: NDArray[Any] | _dlpack.Tensor = np.asarray(given)
    elif isinstance(given, (list, tuple, range)):
        if writes:
            raise ArgumentTypeError(
                f"{what} is written, so it must be an array and not a {type(given).__name__}"
            )
        view = _dtypes.from_list(given, layout, what)
    elif isinstance(given, (int, float, complex, np.generic)) and layout is None and not writes:
        view = np.asarray(given)
    elif isinstance(given, (str, np.generic)):
        raise ArgumentTypeError(f"{what} must be an array, but is a {type(given).__name__}")
    elif hasattr(given, "__dlpack__"):
        tensor = _dlpack.take(given, what, writes)
        why_not_writable = tensor.why_not_writable
        view = tensor.on_host(what) if tensor.card == _dlpack.NO_CARD else tensor
    elif _has_buffer(given):
        view = np.asarray(memoryview(given))
    elif hasattr(given, "__array__") or hasattr(given, "__array_interface__"):
        view = np.asarray(given)
        # It may have been made for this call, and __array_interface__ does not tell either.
        why_not_writable = f"a {type(given).__name__} may hand out a copy; pass a NumPy array"
    else:
        raise ArgumentTypeError(f"{what} must be an array, but is a {type(given).__name__}")
    if isinstance(view, np.ndarray):
        if view.dtype.hasobject or view.dtype.itemsize == 0:
            raise ArgumentTypeError(f"{what} has the dtype {view.dtype}, which no kernel can use")
        if not view.flags.writeable:
            why_not_writable = why_not_writable or "is read-only"
    if writes and why_not_writable:
        raise ArgumentError(f"{what} is written, but {why_not_writable}")
    return view


def bounds_of(array: NDArray[Any]) -> tuple[int, int]:
    first = _address_of(array)
    if array.size == 0 or array.flags.c_contiguous:
        return first, first + array.nbytes
    reaches = [stride * (length - 1) for stride, length in zip(array.strides, array.shape, strict=True)]
    return first + sum(min(r, 0) for r in reaches), first + sum(max(r, 0) for r in reaches) + array.itemsize


def _may_overlap_itself(array: NDArray[Any]) -> bool:
    extent = array.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1 and stride < extent:
            return array.size > 0
        extent += stride * (length - 1)
    return False


def _hides_fields(array: NDArray[Any]) -> bool:
    """A view such as `records[["a", "c"]]` has the other fields in what looks like its padding."""
    if array.dtype.names is None or not _dtypes.has_padding(array.dtype):
        return False
    owner = array.base
    while isinstance(owner, np.ndarray):
        if owner.dtype.names is not None and owner.dtype != array.dtype:
            return True
        owner = owner.base
    return False


class Source:
    """One array of a call. Its address and size are final after stage()."""

    def __init__(self, given: object, what: str, layout: Layout | None, writes: bool) -> None:
        self.given, self.what, self.writes = given, what, writes
        self.array = view_of(given, what, layout, writes)
        self.shape = self.array.shape
        self.copy: NDArray[Any] | None = None
        own = self.array.dtype if isinstance(self.array, np.ndarray) else self.array.dtype(what)
        self.dtype = (
            _dtypes.native(own) if layout is None else _dtypes.stored_as(own, self.shape, layout, what)
        )
        self.size = math.prod(self.shape) * self.dtype.itemsize
        natural = min(self.dtype.itemsize & -self.dtype.itemsize, _WIDEST_ALIGNMENT)
        self.alignment = natural if layout is None else layout.alignment
        if isinstance(self.array, np.ndarray):
            self._place_on_host(self.array)
        else:
            self._place_on_card(self.array)

    def _place_on_host(self, array: NDArray[Any]) -> None:
        self.card, self.address = _dlpack.NO_CARD, _address_of(array)
        self.first, self.end = bounds_of(array)
        is_laid_out = array.flags.c_contiguous and array.dtype == self.dtype and not _hides_fields(array)
        self.needs_copy = self.size != 0 and not (is_laid_out and self.address % self.alignment == 0)
        if self.writes and self.needs_copy and _may_overlap_itself(array):
            raise ArgumentError(
                f"{self.what} is written, but its elements share memory, as broadcast ones do"
            )

    def _place_on_card(self, tensor: _dlpack.Tensor) -> None:
        self.card, self.address, self.needs_copy = tensor.card, tensor.address, False
        self.first, self.end = self.address, self.address + self.size
        if not tensor.is_contiguous():
            raise ArgumentError(f"{self.what} is in CUDA memory, so it must be contiguous in C order")
        if self.size != 0 and self.address % self.alignment != 0:
            raise ArgumentError(
                f"{self.what} is in CUDA memory, so it must be aligned to {self.alignment} bytes"
            )

    def gather(self, array: NDArray[Any]) -> NDArray[Any]:
        room = np.zeros(self.size + self.alignment, np.uint8)
        start = -_address_of(room) % self.alignment
        copy = room[start : start + self.size].view(self.dtype).reshape(self.shape)
        _dtypes.assign(copy, array)
        return copy

    def write_back(self) -> None:
        if self.copy is not None and isinstance(self.array, np.ndarray):
            _dtypes.assign(self.array, self.copy)
        _dlpack.note_write(self.given)


def _refuse_lost_writes(written: list[tuple[NDArray[Any], Source | None]]) -> None:
    for (one, source), (other, second) in itertools.permutations(written, 2):
        if source is None or source.copy is None or (second is not None and second.copy is source.copy):
            continue
        if np.shares_memory(one, other):
            raise ArgumentError(
                f"{source.what} must be copied, for its strides, alignment or layout, but overlaps another "
                "array that is written, so one of the writes would be lost"
            )


def stage(sources: list[Source], written_in_place: list[NDArray[Any]]) -> None:
    """Copies the arrays that need it. Equal views share one copy, and so still alias."""
    copies: dict[object, NDArray[Any]] = {}
    written: list[tuple[NDArray[Any], Source | None]] = [(array, None) for array in written_in_place]
    for source in sorted(sources, key=lambda each: -each.alignment):
        array = source.array
        if not isinstance(array, np.ndarray):
            continue
        if source.needs_copy:
            key = (source.address, array.shape, array.strides, array.dtype, source.dtype)
            if key not in copies:
                copies[key] = source.gather(array)
            source.copy, source.address = copies[key], _address_of(copies[key])
        if source.writes:
            written.append((array, source))
    if copies:
        _refuse_lost_writes(written)


def check_buffer(buffer: Buffer, what: str, layout: Layout) -> None:
    stored = _dtypes.stored_as(buffer.dtype, buffer.shape, layout, what)
    if stored != buffer.dtype:
        raise ArgumentTypeError(f"{what} must have the dtype {stored}, but is a kw.Buffer of {buffer.dtype}")
