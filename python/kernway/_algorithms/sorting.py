"""Stable sorts, and what is built on them. NaN comes last in both directions."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, SupportsIndex

import numpy as np

from .._buffer import Buffer
from .._errors import ArgumentTypeError
from .._kernway import algorithms as native
from .calls import Array, Call
from .elements import INT64, REAL, DType, column, kind_of, moved, require_kind
from .functions import Expression, field, hint, require_used
from .targets import Where

Order = Literal["ascending", "descending"]


class TopK(NamedTuple):
    """The values that `top_k` found, and where each stood."""

    values: Buffer
    indices: Buffer


def _descends(call: Call, order: object) -> bool:
    return call.choice(order, "order", ("ascending", "descending")) == "descending"


def _keys_of(
    call: Call, elements: DType, key: object, bound: Mapping[str, object]
) -> list[tuple[native.Function, DType]]:
    """The most significant first. There are none if the elements are their own keys."""
    fields = (elements.names or ()) if kind_of(elements) == "V" else ()
    texts = fields if key is None else [key] if isinstance(key, str) else key
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise ArgumentTypeError(
            f"sort: a device cannot use {key!r} as a key; give a field's name, a C++ expression such as "
            "'abs(x)' as a string, or a list of those"
        )
    require_used(bound, [text for text in texts if text not in fields], call.name)
    if not texts:
        require_kind(elements, REAL, "sort: without a key, 'x'")
    keys = []
    for text in texts:
        if text in fields:
            dtype = elements[text]
            require_kind(dtype, REAL, f"sort: the field {text!r}")
            keys.append((field(elements, text), dtype))
        elif text.isidentifier() and text != "x":
            raise call.refusal(f"'x' has no field {text!r}" + (f"; {hint(text, fields)}" if fields else ""))
        else:
            expression = Expression(text, [elements], call.name, bound)
            dtype = expression.dtype()
            require_kind(dtype, REAL, f"sort: the key {text!r}")
            keys.append((expression.function(dtype), dtype))
    return keys


def _sort_lines(
    call: Call, elements: Buffer, length: int, keys: Sequence[tuple[native.Function, DType]], descends: bool
) -> None:
    """Sorts all lines together, and then parts them again by their numbers, which keeps each in order."""
    count = elements.size // length
    numbers = None
    if count > 1:
        numbers = Buffer(np.repeat(np.arange(count, dtype=np.uint32 if count < 2**32 else np.uint64), length))
    for function, dtype in reversed(keys):
        computed = Buffer.zeros(elements.size, dtype)
        native.transform(call.target, [column(elements)], column(computed), function)
        if numbers is not None:
            native.sort_by_key(call.target, column(call.copied(computed)), moved(numbers), descends)
        native.sort_by_key(call.target, column(computed), moved(elements), descends)
    if numbers is None:
        if not keys:
            native.sort(call.target, column(elements), descends)
        return
    if not keys:
        native.sort_by_key(call.target, column(elements), moved(numbers), descends)
    native.sort_by_key(call.target, column(numbers), moved(elements), False)


def sort(
    x: Array,
    /,
    axis: int | None = -1,
    *,
    key: str | Sequence[str] | None = None,
    order: Order = "ascending",
    out: Array = None,
    device: Where = None,
    **bound: complex,
) -> Any:
    """A sorted copy, as from a stable `numpy.sort`. With `out=x` it sorts in place.

    `key` is a field's name, a C++ expression of `x` and the further keywords, or a list of those with the
    most significant first. Records are otherwise compared by all their fields.
    """
    call = Call("sort", device)
    source = call.look(x, "x")
    if source.dtype.names and (isinstance(order, list | tuple) or order in source.dtype.names):
        raise call.refusal(f"'order' is the direction here; write key={order!r} to sort by fields")
    descends = _descends(call, order)
    keys = _keys_of(call, source.dtype, key, bound)
    shape = (source.size,) if axis is None else source.shape
    along = call.axis(0 if axis is None else axis, shape)
    with call.writing(source, out=out, shape=shape, dtype=source.dtype, in_place=True) as (elements, output):
        if source.size:
            with call.by_lines(output, along) as lines:
                call.copy(call.lines(elements.reshape(shape), along), lines)
                _sort_lines(call, lines, shape[along], keys, descends)
    return call.result


def sort_by_key(
    keys: Array, values: Array, *, order: Order = "ascending", device: Where = None
) -> tuple[Buffer, Buffer]:
    """The sorted keys, and the values or rows of values in the same order."""
    call = Call("sort_by_key", device)
    descends = _descends(call, order)
    given = call.look(keys, "keys", REAL), call.look(values, "values")
    if len(given[0].shape) != 1 or given[1].shape[:1] != given[0].shape:
        raise call.refusal(
            f"it takes a row of keys and as many values, not the shapes {given[0].shape} and {given[1].shape}"
        )
    with call.reading(*given) as buffers:
        sorted_keys, sorted_values = (call.copied(buffer) for buffer in buffers)
    if width := math.prod(given[1].shape[1:]):
        native.sort_by_key(call.target, column(sorted_keys), moved(sorted_values, width), descends)
    else:
        native.sort(call.target, column(sorted_keys), descends)
    return sorted_keys, sorted_values


def top_k(x: Array, /, k: SupportsIndex, *, order: Order = "descending", device: Where = None) -> TopK:
    """The first `k` values of a sort, by default the largest, and their indices. All, if there are fewer."""
    call = Call("top_k", device)
    source = call.look(x, "x", REAL)
    if len(source.shape) != 1:
        raise call.refusal(f"'x' has the shape {source.shape}, but must have one dimension; flatten it first")
    with call.reading(source) as (elements,):
        values, indices = native.top_k(
            call.target, column(elements), call.integer(k, "k"), _descends(call, order)
        )
    return TopK(Buffer._wrap(values.bytes, source.dtype), Buffer._wrap(indices.bytes, INT64))


def unique(x: Array, /, *, consecutive: bool = False, device: Where = None) -> Buffer:
    """The distinct elements in rising order, as `numpy.unique`.

    If `consecutive`, nothing is sorted, and the result has the first of each run of equal elements.
    """
    call = Call("unique", device)
    source = call.look(x, "x", REAL)
    with call.reading(source) as (elements,):
        runs = column(elements if consecutive else call.copied(elements))
        if not consecutive:
            native.sort(call.target, runs, False)
        return Buffer._wrap(native.unique(call.target, runs).bytes, source.dtype)
