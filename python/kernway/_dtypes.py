"""The dtypes of kernels' types, and which arrays may stand for them."""

from __future__ import annotations

import functools
import importlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError, ArgumentTypeError
from ._kernway import Layout

_LETTERS = {"boolean": "b", "signed_integer": "i", "unsigned_integer": "u", "floating": "f", "half": "f"}
_COMPOUND = ("array", "record", "opaque")
_RAW_BYTES = {"char", "std::byte"}


@functools.cache
def bfloat16() -> np.dtype[Any]:
    """That of ml_dtypes, or without that package a stand-in that holds the bits."""
    try:
        scalar: type[np.generic] = importlib.import_module("ml_dtypes").bfloat16
        return np.dtype(scalar)
    except ImportError:
        return np.dtype([("bfloat16", np.uint16)])


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    return dtype.itemsize == 2 and dtype.kind == "V" and dtype == bfloat16()


def dtype_of(layout: Layout) -> np.dtype[Any]:
    kind, size, fields = layout.kind, layout.size, layout.fields
    if kind == "bfloat16":
        return bfloat16()
    if kind in _LETTERS and size <= 8:
        return np.dtype(f"{_LETTERS[kind]}{size}")
    if kind == "array":
        element = dtype_of(fields[0][2])
        return np.dtype((element.base, (size // max(element.itemsize, 1), *element.shape)))
    if kind != "record":
        return np.dtype(f"V{size}")
    if layout.name.startswith("kw::StringKey<"):
        return np.dtype(f"S{size}")
    if layout.name in ("std::complex<float>", "std::complex<double>"):
        return np.dtype(f"c{size}")
    names = [name for name, _, _ in fields]
    # A member may have no name, or that of a base class's member.
    unique = [name if name and name not in names[n + 1 :] else f"{name}:{n}" for n, name in enumerate(names)]
    formats = [dtype_of(part) for _, _, part in fields]
    offsets = [offset for _, offset, _ in fields]
    return np.dtype({"names": unique, "formats": formats, "offsets": offsets, "itemsize": size})


def _scalars_in(dtype: np.dtype[Any]) -> set[np.dtype[Any]]:
    dtype = dtype.base
    if dtype.names is None or is_bfloat16(dtype):
        return {dtype}
    return set().union(*(_scalars_in(dtype[name]) for name in dtype.names))


def _count_scalars(dtype: np.dtype[Any]) -> int:
    base = dtype.base
    is_scalar = base.names is None or is_bfloat16(base)
    return math.prod(dtype.shape) * (
        1 if is_scalar else sum(_count_scalars(base[n]) for n in base.names or ())
    )


def has_padding(dtype: np.dtype[Any]) -> bool:
    base = dtype.base
    fields = [base[name] for name in base.names or ()]
    return bool(fields) and (
        sum(field.itemsize for field in fields) < base.itemsize or any(map(has_padding, fields))
    )


def _as_vector(dtype: np.dtype[Any]) -> tuple[np.dtype[Any], int] | None:
    """For a type like float4, which is numbers of one type without padding: that type, and how many."""
    if dtype.kind == "c":
        return np.dtype(f"f{dtype.itemsize // 2}"), 2
    scalars, count = _scalars_in(dtype), _count_scalars(dtype)
    if len(scalars) != 1 or (dtype.names is None and not dtype.shape):
        return None
    (scalar,) = scalars
    return (scalar, count) if count * scalar.itemsize == dtype.itemsize else None


def _holds_same_values(given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    """Whether they differ only in byte order, padding and the order of fields."""
    if given.shape != wanted.shape:
        is_text = given.kind == "S" and wanted.base.kind in "iu" and wanted.base.itemsize == 1
        return is_text and wanted.shape == (given.itemsize,)
    given, wanted = given.base, wanted.base
    if given.names is None or wanted.names is None:
        return native(given) == wanted
    same_names = set(given.names) == set(wanted.names)
    return same_names and all(_holds_same_values(given[name], wanted[name]) for name in wanted.names)


def native(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def stored_as(given: np.dtype[Any], shape: tuple[int, ...], layout: Layout, what: str) -> np.dtype[Any]:
    """The dtype in which such an array is elements of the layout. Its values are never changed by that."""
    wanted = dtype_of(layout)
    if given == wanted or layout.name == "void":
        return native(given)
    if layout.size == 1 == given.itemsize:
        if layout.name in _RAW_BYTES and given.kind in "iuS":
            return given
    elif layout.kind == "opaque" and given.itemsize == layout.size and given.kind == "V":
        return given
    if not wanted.shape and _holds_same_values(given, wanted):
        return wanted
    hint = ""
    if vector := _as_vector(wanted):
        scalar, count = vector
        if given.kind == "c" and vector == _as_vector(native(given)):
            return native(given)
        is_element = _holds_same_values(given, wanted.base) and wanted.base.names is not None
        if is_element or _holds_same_values(given, scalar):
            needed = math.prod(wanted.shape) if is_element else count
            if any(math.prod(shape[axis:]) == needed for axis in range(len(shape))):
                return wanted.base if is_element else scalar
        hint = f", or {scalar} with the shape (n, {count})"
    elif wanted.shape and _holds_same_values(given, wanted.base) and shape[-wanted.ndim :] == wanted.shape:
        return wanted.base
    is_number = given.kind in "biuf" and wanted.kind in "biuf"
    advice = f'; values are never converted, so make it with dtype="{wanted}"' if is_number else ""
    raise ArgumentTypeError(
        f"{what} must hold {layout.name}, which is the dtype {wanted}{hint}, "
        f"but has the dtype {given} and the shape {shape}{advice}"
    )


def assign(target: NDArray[Any], source: NDArray[Any]) -> None:
    """Like `target[...] = source`, but fields go by name, and padding is left alone."""
    if target.dtype.names is not None and (target.dtype != source.dtype or has_padding(target.dtype)):
        for name in target.dtype.names:
            assign(target[name], source[name])
    elif target.ndim != source.ndim:  # One is text, and the other its characters.
        target[...] = np.ascontiguousarray(source).view(target.dtype).reshape(target.shape)
    else:
        target[...] = source


def records(values: Any, layout: Layout, what: str) -> NDArray[Any]:
    """A contiguous array of the layout's dtype, from values that are each checked as an argument is."""
    dtype = dtype_of(layout)
    if isinstance(values, np.ndarray) and values.dtype == dtype:
        return np.ascontiguousarray(values)
    return np.frombuffer(layout.pack_all(values, what), dtype)


def from_array(array: NDArray[Any], layout: Layout, what: str) -> NDArray[Any]:
    """Like `records`, for the elements of any shape, in C order."""
    if array.dtype == layout.dtype:
        return np.ascontiguousarray(array)
    try:
        dtype = stored_as(array.dtype, array.shape, layout, what)
    except ArgumentTypeError:
        return records(array if layout.kind in _COMPOUND else array.ravel().tolist(), layout, what)
    copy = np.zeros(array.shape, dtype)
    assign(copy, array)
    return copy


def _is_row(value: object) -> bool:
    return isinstance(value, (list, tuple)) or getattr(value, "ndim", 0) > 0


def from_list(values: Any, layout: Layout | None, what: str) -> NDArray[Any]:
    if layout is None or layout.name == "void":
        try:
            return np.asarray(values)
        except ValueError as error:
            raise ArgumentError(f"{what} is no array: {error}") from None
    if layout.kind not in _COMPOUND and values and _is_row(values[0]):
        try:
            nested = np.array(values, dtype=object)
        except ValueError as error:
            raise ArgumentError(f"{what} is no array: {error}") from None
        return records(nested.ravel(), layout, what).reshape(nested.shape)
    return records(values, layout, what)
