"""kw.Buffer."""

from __future__ import annotations

import math
import operator
import sys
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

from . import _kernway
from ._errors import ArgumentError, ArgumentTypeError, OutOfMemoryError

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    import numpy as np
    from numpy.typing import DTypeLike, NDArray

    Index: TypeAlias = SupportsIndex | slice | tuple[SupportsIndex | slice, ...]

_ALIGNMENT = 64
_INDICES = "a buffer's indices are integers, of which the last may be a slice; use numpy.asarray for more"


def _lengths_in(shape: Any) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, shape if isinstance(shape, (tuple, list)) else (shape,)))
    except TypeError:
        raise ArgumentTypeError(f"a shape must be an integer or a tuple of them, but is {shape!r}") from None


def _dtype_from(given: Any) -> np.dtype[Any]:
    import numpy as np

    from . import _dtypes

    try:
        dtype = _dtypes.bfloat16() if isinstance(given, str) and given == "bfloat16" else np.dtype(given)
    except TypeError as error:
        raise ArgumentTypeError(str(error)) from None
    if dtype.hasobject or dtype.itemsize == 0:
        raise ArgumentTypeError(f"a buffer cannot hold the dtype {dtype}")
    return _dtypes.native(dtype)


def _converted(values: Any, dtype: np.dtype[Any] | None) -> NDArray[Any]:
    """Contiguous. A dtype converts as NumPy's assignment does within a kind, so 1.5 never becomes 1."""
    import numpy as np

    from ._arrays import as_numpy
    from ._dtypes import assign, native

    try:
        if dtype is not None and dtype.names is not None and isinstance(values, (list, tuple)):
            return np.array(values, dtype)
        array = as_numpy(values, "a buffer's content")
        if dtype is None or array.dtype == dtype:
            return np.asarray(array, native(array.dtype), order="C")
        is_integral = array.dtype.kind in "iu" and dtype.kind in "iu"
        if (
            array.size != 0
            and not is_integral
            and dtype.kind != "V"
            and not np.can_cast(array.dtype, dtype, "same_kind")
        ):
            raise TypeError("convert it with astype")
        copy = np.zeros(array.shape, dtype)
        assign(copy, array)
    except (ArgumentError, ArgumentTypeError):
        raise
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        raise ArgumentTypeError(f"a buffer of {dtype} cannot take these values: {error}") from None
    if is_integral and not np.array_equal(copy, array):
        raise ArgumentError(f"some of the values do not fit {dtype}")
    return copy


class Buffer:
    """Elements that stay on the device between calls, and move when another device or the host needs them.

    `Buffer(values)` copies any array or list. `numpy.asarray(buffer)` and DLPack copy the elements out again.
    """

    __slots__ = ("__weakref__", "_bytes", "_dtype", "_shape")
    _bytes: _kernway.Bytes
    _dtype: np.dtype[Any]
    _shape: tuple[int, ...]

    def __init__(self, values: Any, dtype: DTypeLike | None = None) -> None:
        if isinstance(values, int):
            raise ArgumentTypeError(f"write Buffer.zeros({values}, dtype) for zeros, or Buffer([{values}])")
        array = _converted(values, None if dtype is None else _dtype_from(dtype).base)
        self._allocate(array.shape, array.dtype)
        self._bytes.write_from(array)

    @classmethod
    def zeros(cls, shape: SupportsIndex | Iterable[SupportsIndex], dtype: DTypeLike) -> Buffer:
        """A buffer of zeros. A large one takes no memory until it is touched."""
        element = _dtype_from(dtype)
        buffer = cls.__new__(cls)
        buffer._allocate(_lengths_in(shape) + element.shape, element.base)
        return buffer

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        if min(shape, default=0) < 0:
            raise ArgumentError(f"a shape cannot be negative, but is {shape}")
        if math.prod(filter(None, shape)) * dtype.itemsize > sys.maxsize:
            raise OutOfMemoryError(f"no address space holds the shape {shape}")
        # No type is aligned to more than its size.
        alignment = min(max(dtype.itemsize & -dtype.itemsize, _ALIGNMENT), 4096)
        self._bytes = _kernway.Bytes(math.prod(shape), dtype.itemsize, alignment)
        self._dtype, self._shape = dtype, shape

    @classmethod
    def _wrap(cls, memory: _kernway.Bytes, dtype: DTypeLike, shape: Iterable[int] | None = None) -> Buffer:
        import numpy as np

        element = np.dtype(dtype)
        buffer = cls.__new__(cls)
        buffer._bytes, buffer._dtype = memory, element.base
        buffer._shape = (
            (memory.size // element.itemsize,) if shape is None else tuple(shape)
        ) + element.shape
        return buffer

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths. Kernels see the elements in C order."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        """The number of bytes."""
        return self._bytes.size

    def read(self) -> NDArray[Any]:
        """Waits for the launches that write it, and returns a copy. Raises their error."""
        import numpy as np

        array = np.empty(self._shape, self._dtype)
        self._bytes.read_into(array)
        return array

    def tolist(self) -> Any:
        """Like `read`, as nested lists of Python's numbers."""
        return self.read().tolist()

    def write(self, values: Any) -> None:
        """Replaces all elements. Launches that were submitted earlier still see the old ones."""
        array = _converted(values, self._dtype)
        if array.size != self.size:
            raise ArgumentError(f"cannot write {array.size} elements to a buffer of {self.size}")
        self._bytes.write_from(array)

    def reshape(self, *shape: Any) -> Buffer:
        """The same elements in another shape, of which one length may be -1."""
        given = _lengths_in(shape[0] if len(shape) == 1 else shape)
        known = math.prod(length for length in given if length != -1)
        lengths = tuple(self.size // known if length == -1 and known else length for length in given)
        if given.count(-1) > 1 or min(lengths, default=0) < 0 or math.prod(lengths) != self.size:
            raise ArgumentError(f"a buffer of {self.size} elements cannot have the shape {given}")
        return self._wrap(self._bytes, self._dtype, lengths)

    def __len__(self) -> int:
        if not self._shape:
            raise ArgumentTypeError("a buffer without dimensions has no length")
        return self._shape[0]

    def _rows(self, key: SupportsIndex | slice) -> Buffer:
        length = len(self)
        try:
            rows = range(length)[key]
        except IndexError:
            raise IndexError(f"the index is {key}, but the buffer's length is {length}") from None
        except TypeError:
            raise ArgumentTypeError(_INDICES) from None
        row_bytes = math.prod(self._shape[1:]) * self._dtype.itemsize
        if isinstance(rows, int):
            return self._wrap(self._bytes.view(rows * row_bytes, row_bytes), self._dtype, self._shape[1:])
        if rows.step != 1:
            raise ArgumentError("a view of a buffer is contiguous, so its slice cannot have a step")
        part = self._bytes.view(rows.start * row_bytes, len(rows) * row_bytes)
        return self._wrap(part, self._dtype, (len(rows), *self._shape[1:]))

    def _part(self, key: Index) -> Buffer:
        steps = key if isinstance(key, tuple) else (key,)
        if any(isinstance(step, slice) for step in steps[:-1]) or any(type(step) is bool for step in steps):
            raise ArgumentTypeError(_INDICES)
        if len(steps) > self.ndim:
            raise IndexError(f"there are {len(steps)} indices, but the buffer has the shape {self._shape}")
        part = self
        for step in steps:
            part = part._rows(step)
        return part

    def _frozen(self) -> NDArray[Any]:
        """A record is a view of its array, so `buffer[0]["x"] = 1` would otherwise be lost in silence."""
        array = self.read()
        array.flags.writeable = False
        return array

    def __getitem__(self, key: Index) -> Any:
        """A contiguous view, or the value of a single element."""
        part = self._part(key)
        return part if part.ndim else part._frozen()[()]

    def __setitem__(self, key: Index, values: Any) -> None:
        import numpy as np

        part, array = self._part(key), _converted(values, self._dtype)
        if array.size != part.size:
            try:
                array = np.broadcast_to(array, part.shape)
            except ValueError:
                raise ArgumentError(f"cannot write the shape {array.shape} to {part.shape}") from None
        part.write(array)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._frozen()) if self.ndim == 1 else (self[row] for row in range(len(self)))

    def __eq__(self, other: object) -> Any:
        """Compares each element, on the host, as NumPy does."""
        return self.read() == other

    def __ne__(self, other: object) -> Any:
        return self.read() != other

    __hash__ = None  # type: ignore[assignment]

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ArgumentError(f"a buffer of {self.size} elements is neither true nor false; test its size")
        return bool(self.read())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("a buffer's elements can only be copied out, since they move between devices")
        return self.read() if dtype is None else self.read().astype(dtype, copy=False)

    def __dlpack_device__(self) -> tuple[int, int]:
        from ._dlpack import CPU, CUDA, NO_CARD

        card = _kernway.card_holding(self._bytes)
        return (CPU, 0) if card == NO_CARD else (CUDA, card)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A finished copy, which any stream may use. It is on the card if only that has the values."""
        from ._dlpack import CPU, CUDA, NO_CARD, element_of

        kind, index = dl_device or self.__dlpack_device__()
        if copy is False:
            raise BufferError("a buffer's elements can only be copied out, since they move between devices")
        if kind not in (CPU, CUDA):
            raise BufferError(f"a buffer cannot be copied to a device of DLPack's type {int(kind)}")
        is_versioned = max_version is not None and max_version[0] >= 1
        card = index if kind == CUDA else NO_CARD
        return _kernway.export_tensor(self._bytes, card, *element_of(self._dtype), self._shape, is_versioned)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.read(),)

    def __repr__(self) -> str:
        return f"<kernway.Buffer of {self._dtype}, shape {self._shape}>"

    def __str__(self) -> str:
        return str(self.read())
