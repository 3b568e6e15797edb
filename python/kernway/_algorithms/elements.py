"""Dtypes and scalars as the algorithms' kernels know them."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from .._arrays import as_numpy
from .._buffer import Buffer, _dtype_from
from .._dtypes import is_bfloat16
from .._errors import ArgumentError, ArgumentTypeError
from .._kernway import algorithms as native

DType: TypeAlias = np.dtype[Any]
Shape = tuple[int, ...]

BOOL = np.dtype(np.bool_)
INT64 = np.dtype(np.int64)
FLOAT32 = np.dtype(np.float32)

INTEGER = "iu"
REAL = "biuf"
NUMBER = "biufc"

_MOST_ELEMENT_BYTES = 4096


def kind_of(dtype: DType) -> str:
    """NumPy's letter for a number that devices have, and "V" for anything else."""
    if is_bfloat16(dtype):
        return "f"
    has_devices = dtype.kind in NUMBER and dtype.itemsize <= (16 if dtype.kind == "c" else 8)
    return dtype.kind if has_devices else "V"


def require_kind(dtype: DType, kinds: str, what: str) -> None:
    """Refuses a dtype whose kind is not among these letters."""
    if kind_of(dtype) not in kinds:
        wanted = {NUMBER: "numbers", REAL: "real numbers", "f": "floats"}.get(kinds, "integers")
        raise ArgumentTypeError(f"{what} has the dtype {dtype}, but must hold {wanted} of at most 64 bits")


def number_dtype(given: object, what: str) -> DType:
    """What `dtype=` names."""
    dtype = _dtype_from(given)
    require_kind(dtype, NUMBER, what)
    return dtype


def is_short_float(dtype: DType) -> bool:
    """Whether it is float16 or bfloat16."""
    return kind_of(dtype) == "f" and dtype.itemsize == 2


def summed_as(dtype: DType) -> DType:
    """Short floats are too coarse to hold a running total."""
    return FLOAT32 if is_short_float(dtype) else dtype


def promoted(*dtypes: DType) -> DType:
    """As numpy.result_type, to which a bfloat16 among other numbers counts as a float32."""
    if len(set(dtypes)) == 1:
        return dtypes[0]
    return np.result_type(*(FLOAT32 if is_bfloat16(dtype) else dtype for dtype in dtypes))


def real_dtype(dtype: DType) -> DType:
    """That of a complex number's parts, or the dtype itself."""
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def loses_kind(given: DType, wanted: DType) -> bool:
    """Whether converting drops fractions or imaginary parts, or all but a truth value."""
    ranks = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
    return ranks[kind_of(given)] > ranks[kind_of(wanted)]


def spelling(dtype: DType) -> str:
    """A number's type in C++."""
    kind = kind_of(dtype)
    if kind == "c":
        return f"std::complex<{spelling(real_dtype(dtype))}>"
    if kind == "f":
        short = "kw::bfloat16" if is_bfloat16(dtype) else "kw::half"
        return {2: short, 4: "float", 8: "double"}[dtype.itemsize]
    return "bool" if kind == "b" else f"std::{dtype.name}_t"


def element_type(dtype: DType) -> native.ElementType:
    """Complex numbers and records are plain bytes to the library."""
    kinds = native.Kind
    kind = {
        "b": kinds.boolean,
        "i": kinds.signed_integer,
        "u": kinds.unsigned_integer,
        "f": kinds.floating,
    }.get(kind_of(dtype))
    if kind is None:
        return _bytes_type(dtype.itemsize, dtype.alignment if dtype.kind == "c" else _word_of(dtype))
    if is_short_float(dtype):
        kind = kinds.bfloat16 if is_bfloat16(dtype) else kinds.half
    return native.ElementType(kind, dtype.itemsize, dtype.itemsize)


def moved_type(dtype: DType, count: int = 1) -> native.ElementType:
    """For `count` elements that are only moved, and so can share a kernel with others of their size."""
    size = dtype.itemsize * count
    if size == _word_of(dtype):
        return native.ElementType(native.Kind.unsigned_integer, size, size)
    return _bytes_type(size, _word_of(dtype))


def _word_of(dtype: DType) -> int:
    """Buffers and borrowed arrays are aligned to this even if their records are packed."""
    return math.gcd(dtype.itemsize, 8)


def _bytes_type(size: int, alignment: int) -> native.ElementType:
    if not 0 < size <= _MOST_ELEMENT_BYTES:
        raise ArgumentError(
            f"an algorithm moves elements or rows of 1 to {_MOST_ELEMENT_BYTES} bytes, but these have {size}"
        )
    return native.ElementType(native.Kind.aggregate, size, alignment)


def column(buffer: Buffer) -> native.Column:
    """The buffer's elements, in C order."""
    return native.Column(buffer._bytes, element_type(buffer.dtype))


def moved(buffer: Buffer, count: int = 1) -> native.Column:
    """The buffer's elements, `count` at a time, for a kernel that only moves them."""
    return native.Column(buffer._bytes, moved_type(buffer.dtype, count))


def plain(given: object, what: str) -> object:
    """Another library's number, such as `tensor.max()`, as NumPy's."""
    is_foreign = hasattr(given, "__dlpack__") and not isinstance(given, np.ndarray)
    return as_numpy(given, what) if is_foreign and getattr(given, "ndim", None) == 0 else given


def scalar(given: object, dtype: DType, what: str) -> np.ndarray[Any, Any]:
    """An array without dimensions. A float may be rounded, but no other number may change."""
    given = plain(given, what)
    try:
        if kind_of(dtype) == "V":
            return np.array(given, dtype).reshape(())
        number = given.item() if isinstance(given, np.generic | np.ndarray) else given
        if not isinstance(number, int | float | complex):
            raise ArgumentTypeError(f"{what} must be a number, not {type(given).__name__}")
        if is_bfloat16(dtype):
            bits = int(np.array(number, np.float32).view(np.uint32))
            return np.array((bits + 0x7FFF + (bits >> 16 & 1)) >> 16, np.uint16).view(dtype)
        converted = np.array(number, dtype)
    except ArgumentTypeError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(f"{what} is {given!r}, which {dtype} cannot hold: {error}") from None
    if dtype.kind in "biu" and converted.item() != number:
        raise ArgumentError(f"{what} is {given!r}, which {dtype} cannot hold")
    return converted


def value(given: object, dtype: DType, what: str) -> native.Value:
    """The same for a kernel."""
    return native.Value(element_type(dtype), scalar(given, dtype, what).tobytes())
