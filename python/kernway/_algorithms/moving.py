"""Algorithms that pick or rearrange elements of any dtype."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._buffer import Buffer
from .._errors import ArgumentTypeError
from .._kernway import algorithms as native
from .calls import Array, Call, Input, as_dtype
from .elements import BOOL, INTEGER, DType, column, element_type, kind_of, loses_kind, moved, moved_type
from .functions import Expression, require_used
from .targets import Where


def compact(x: Array, /, keep: Array, *, device: Where = None, **bound: complex) -> Buffer:
    """The elements that pass, in their order.

    `keep` is a mask, as in `x[keep]`, whose integers count as true unless they are zero. Or it is a C++
    expression of `x` and the further keywords: `compact(x, "x > limit", limit=0.5)`.
    """
    call = Call("compact", device)
    source = call.look(x, "x")
    require_used(bound, [keep], call.name)
    if callable(keep):
        raise ArgumentTypeError(
            f"compact: a device cannot call {keep!r}; give a mask, or a string such as 'x > 0'"
        )
    if isinstance(keep, str):
        passes = Expression(keep, [source.dtype], call.name, bound).function(BOOL)
        with call.reading(source) as (elements,):
            return Buffer._wrap(native.compact(call.target, [column(elements)], passes).bytes, source.dtype)
    mask = call.look(keep, "keep", "biu")
    if mask.shape != source.shape[: len(mask.shape)]:
        raise call.refusal(f"the mask has the shape {mask.shape}, but 'x' has {source.shape}")
    row = source.shape[len(mask.shape) :]
    width = math.prod(row)
    if width == 0:
        return Buffer.zeros((int(np.count_nonzero(mask.array)), *row), source.dtype)
    is_kept = native.Function.of_column(
        [moved_type(source.dtype, width), element_type(mask.dtype)], 1, element_type(BOOL)
    )
    with call.reading(source, mask) as (elements, flags):
        kept = native.compact(call.target, [moved(elements, width), column(flags)], is_kept)
    return Buffer._wrap(kept.bytes, source.dtype, (kept.size, *row))


def _row_width(call: Call, indexed: Input) -> int:
    if not indexed.shape:
        raise call.refusal("an array without dimensions cannot be indexed")
    return math.prod(indexed.shape[1:])


def gather(x: Array, /, indices: Array, *, out: Array = None, device: Where = None) -> Any:
    """`x[indices]`, for integers that are not negative. They are all checked before anything is written."""
    call = Call("gather", device)
    source, places = call.look(x, "x"), call.look(indices, "indices", INTEGER)
    width = _row_width(call, source)
    shape = places.shape + source.shape[1:]
    with call.writing(source, places, out=out, shape=shape, dtype=source.dtype) as (elements, at, output):
        if width:
            native.gather(call.target, moved(elements, width), column(at), moved(output, width))
    return call.result


def _require_assignable(source: Input, dtype: DType) -> None:
    if source.dtype == dtype:
        return
    if "V" not in (kind_of(source.dtype), kind_of(dtype)):
        if not loses_kind(source.dtype, dtype) and (
            kind_of(dtype) in "fc" or np.can_cast(source.dtype, dtype)
        ):
            return
        if (
            source.is_on_host
            and source.dtype.kind in INTEGER
            and (source.array.astype(dtype) == source.array).all()
        ):
            return
        if source.size == 0:
            return
    raise ArgumentTypeError(
        f"{source.what} has values of {source.dtype} that 'out', of {dtype}, may not hold"
    )


def scatter(x: Array, /, indices: Array, out: Array, *, device: Where = None) -> Any:
    """Does `out[indices] = x`, and returns `out`. Of equal indices the last wins. None may be negative."""
    call = Call("scatter", device)
    source, places, wanted = (
        call.look(x, "x"),
        call.look(indices, "indices", INTEGER),
        call.look_at_output(out),
    )
    width = _row_width(call, wanted)
    _require_assignable(source, wanted.dtype)
    source = as_dtype(source, wanted.dtype).broadcast_to(places.shape + wanted.shape[1:])
    with call.writing(source, places, out=out, shape=wanted.shape, dtype=wanted.dtype, keeps=True) as buffers:
        values, at, output = buffers
        if width:
            values = call.converted(values, wanted.dtype)
            native.scatter(call.target, moved(values, width), column(at), moved(output, width))
    return out


def transpose(
    x: Array, /, axes: Sequence[int] | None = None, *, out: Array = None, device: Where = None
) -> Any:
    """As `numpy.transpose`, but the result is a dense copy."""
    call = Call("transpose", device)
    source = call.look(x, "x")
    natural = list(range(len(source.shape)))
    if axes is not None and not np.iterable(axes):
        raise ArgumentTypeError(f"transpose: 'axes' must be a sequence, not {type(axes).__name__}")
    order = natural[::-1] if axes is None else [call.axis(axis, source.shape) for axis in axes]
    if sorted(order) != natural:
        raise call.refusal(f"'axes' is {axes}, but must name each of the {len(natural)} axes once")
    shape = tuple(source.shape[axis] for axis in order)
    first = order[0] if order else 0
    with call.writing(source, out=out, shape=shape, dtype=source.dtype) as (elements, output):
        if source.size and order == natural[first:] + natural[:first]:
            call.transposed(elements, math.prod(source.shape[:first]), output)
        elif source.size:
            places = Buffer(np.arange(source.size).reshape(source.shape).transpose(order))
            native.gather(call.target, moved(elements), column(places), moved(output))
    return call.result
