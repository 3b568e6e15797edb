"""Running totals."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._buffer import Buffer
from .._kernway import algorithms as native
from .calls import Array, Call
from .elements import NUMBER, column, element_type
from .elementwise import dtype_of_output
from .functions import Function, require_used
from .operations import Operation
from .targets import Where


def line_heads(size: int, length: int) -> Buffer | None:
    """Marks the start of each run of `length` elements, if there are several."""
    if size == length:
        return None
    heads = np.zeros(size, np.bool_)
    heads[::length] = True
    return Buffer(heads)


def run_scan(
    call: Call,
    source: Buffer,
    heads: Buffer | None,
    output: Buffer,
    operation: Operation,
    initial: native.Value | None = None,
) -> None:
    """The library converts only real numbers as it reads them."""
    if "c" in (source.dtype.kind, operation.total.kind):
        source = call.converted(source, operation.total)
    with call.staged(output, operation.total) as totals:
        marks = None if heads is None else column(heads)
        native.scan(call.target, column(source), marks, column(totals), operation.function, initial)


def _scan(
    call: Call,
    arrays: tuple[Array, ...],
    function: Function,
    bound: Mapping[str, object],
    *,
    dtype: object,
    out: Array,
    axis: int | None = None,
    initial: object = None,
) -> Any:
    inputs = [call.look(arrays[0], "x", NUMBER), *(call.look(heads, "heads", "biu") for heads in arrays[1:])]
    source = inputs[0]
    if inputs[-1].shape != source.shape:
        raise call.refusal(f"'heads' has the shape {inputs[-1].shape}, but 'x' has {source.shape}")
    require_used(bound, [function], call.name)
    operation = Operation(function, source.dtype, dtype, call.name, bound)
    if dtype is None and out is not None:
        natural = source.dtype if source.dtype.kind == "b" else operation.dtype
        operation = Operation(function, source.dtype, dtype_of_output(call, out, natural), call.name, bound)
    first = None
    if "exclusive" in call.name:
        first = native.Value(element_type(operation.total), operation.start(initial, "the scan").tobytes())
    shape = (source.size,) if axis is None else source.shape
    along = call.axis(0 if axis is None else axis, shape)
    with call.writing(*inputs, out=out, shape=shape, dtype=operation.dtype, in_place=True) as buffers:
        elements, *given_heads, output = buffers
        if source.size:
            heads = given_heads[0] if given_heads else line_heads(source.size, shape[along])
            with call.by_lines(output, along) as totals:
                run_scan(call, call.lines(elements.reshape(shape), along), heads, totals, operation, first)
    return call.result


def inclusive_scan(
    x: Array,
    /,
    operation: Function = "plus",
    *,
    axis: int | None = None,
    dtype: object = None,
    out: Array = None,
    device: Where = None,
    **bound: complex,
) -> Any:
    """The fold up to and including each element, with the shapes and dtypes of `numpy.cumsum`."""
    return _scan(Call("inclusive_scan", device), (x,), operation, bound, dtype=dtype, out=out, axis=axis)


def exclusive_scan(
    x: Array,
    /,
    operation: Function = "plus",
    *,
    initial: object = None,
    axis: int | None = None,
    dtype: object = None,
    out: Array = None,
    device: Where = None,
    **bound: complex,
) -> Any:
    """The fold of `initial`, by default the operation's identity, and the elements before each."""
    call = Call("exclusive_scan", device)
    return _scan(call, (x,), operation, bound, dtype=dtype, out=out, axis=axis, initial=initial)


def segmented_inclusive_scan(
    x: Array,
    /,
    heads: Array,
    operation: Function = "plus",
    *,
    dtype: object = None,
    out: Array = None,
    device: Where = None,
    **bound: complex,
) -> Any:
    """An inclusive scan that starts anew wherever `heads` is not zero."""
    return _scan(Call("segmented_inclusive_scan", device), (x, heads), operation, bound, dtype=dtype, out=out)


def segmented_exclusive_scan(
    x: Array,
    /,
    heads: Array,
    operation: Function = "plus",
    *,
    initial: object = None,
    dtype: object = None,
    out: Array = None,
    device: Where = None,
    **bound: complex,
) -> Any:
    """An exclusive scan that starts anew, from `initial`, wherever `heads` is not zero."""
    call = Call("segmented_exclusive_scan", device)
    return _scan(call, (x, heads), operation, bound, dtype=dtype, out=out, initial=initial)
