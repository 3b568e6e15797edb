"""Folds of many elements into one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._buffer import Buffer
from .._dtypes import is_bfloat16
from .._kernway import algorithms as native
from .calls import Array, Call, Input
from .elements import BOOL, NUMBER, REAL, column, element_type, kind_of, moved, number_dtype
from .elementwise import Mapper
from .functions import Expression, Function, conversion, require_used
from .operations import Operation
from .scans import line_heads, run_scan
from .targets import Where


def _from_initial(call: Call, totals: Buffer, operation: Operation, initial: object) -> Buffer:
    if initial is not None:
        starts = Buffer(np.broadcast_to(operation.start(initial, ""), totals.shape))
        native.transform(call.target, [column(starts), column(totals)], column(totals), operation.function)
    return totals


def _fold_all(
    call: Call,
    inputs: Sequence[Input],
    function: native.Function,
    operation: Operation,
    initial: object,
    reproducible: bool,
) -> Any:
    with call.reading(*inputs) as buffers:
        columns = [column(buffer) for buffer in buffers]
        found = native.reduce(call.target, columns, function, operation.function, bool(reproducible))
    if found is None:
        total = operation.start(initial, "an empty input")[()]
    else:
        totals = np.frombuffer(found.bytes, operation.total)
        total = (
            totals if initial is None else _from_initial(call, Buffer(totals), operation, initial).read()
        )[0]
    return total if is_bfloat16(operation.dtype) else total.astype(operation.dtype)


def _fold_halves(call: Call, elements: Buffer, axis: int, operation: Operation, totals: Buffer) -> None:
    """Brings the axis to the front, and folds the last rows onto the first until one is left."""
    outer = math.prod(elements.shape[:axis])
    rows = call.converted(call.transposed(elements, outer), operation.total).reshape(-1, totals.size)
    room = Buffer.zeros(((len(rows) + 1) // 2, totals.size), operation.total)
    while len(rows) > 1:
        pairs, kept = len(rows) // 2, (len(rows) + 1) // 2
        halves = [column(rows[:pairs]), column(rows[kept:])]
        native.transform(call.target, halves, column(room[:pairs]), operation.function)
        if kept > pairs:
            call.copy(rows[pairs:kept], room[pairs:kept])
        rows = room[:kept]
    call.copy(call.transposed(rows, totals.size // outer), totals)


def _fold_in_order(call: Call, elements: Buffer, axis: int, operation: Operation, totals: Buffer) -> None:
    """Takes the end of each line of a scan."""
    size, length = elements.size, elements.shape[axis]
    running = Buffer.zeros(size, operation.total)
    run_scan(call, call.lines(elements, axis), line_heads(size, length), running, operation)
    ends = np.arange(length - 1, size, length).reshape(-1, math.prod(elements.shape[:axis])).T
    native.gather(call.target, moved(running), column(Buffer(ends)), moved(totals))


def _fold_along(call: Call, source: Input, axis: int, operation: Operation, initial: object) -> Buffer:
    shape = source.shape[:axis] + source.shape[axis + 1 :]
    if source.shape[axis] == 0:
        totals = Buffer(np.broadcast_to(operation.start(initial, "an empty axis"), shape))
        return call.converted(totals, operation.dtype)
    totals = Buffer.zeros(shape, operation.total)
    if source.size:
        fold = _fold_halves if operation.commutes else _fold_in_order
        with call.reading(source) as (elements,):
            fold(call, elements, axis, operation, totals)
    return call.converted(_from_initial(call, totals, operation, initial), operation.dtype)


def reduce(
    x: Array,
    /,
    operation: Function = "plus",
    *,
    axis: int | None = None,
    dtype: object = None,
    initial: object = None,
    reproducible: bool = False,
    device: Where = None,
    **bound: complex,
) -> Any:
    """The fold of `initial` and all elements, as a NumPy scalar, or a `Buffer` of the folds along `axis`.

    `operation` is an operator's name or an associative C++ expression of `x` and `y`. As in `numpy.sum`,
    integers are widened to 64 bits unless `dtype` is given. A `reproducible` result has the same bits on
    every device.
    """
    call = Call("reduce", device)
    source = call.look(x, "x", NUMBER)
    require_used(bound, [operation], call.name)
    fold = Operation(operation, source.dtype, dtype, call.name, bound)
    along = None if axis is None else call.axis(axis, source.shape)
    if along is None or len(source.shape) == 1:
        function = conversion(source.dtype, fold.total, call.name)
        return _fold_all(call, [source], function, fold, initial, reproducible)
    if reproducible:
        raise call.refusal("only a reduction of all elements can be reproducible, not one along an axis")
    return _fold_along(call, source, along, fold, initial)


def transform_reduce(
    *arguments: Any,
    operation: Function = "plus",
    dtype: object = None,
    initial: object = None,
    reproducible: bool = False,
    device: Where = None,
    **bound: complex,
) -> Any:
    """Reduces what `transform` would give for these arguments, without storing it.

    `transform_reduce(x, y, "multiplies")` is a dot product, and `transform_reduce(x, "x > 0")` a count.
    """
    call = Call("transform_reduce", device)
    mapper = Mapper(call, arguments, bound)
    require_used(bound, [arguments[-1], operation], call.name)
    elements = mapper.dtype() if dtype is None else number_dtype(dtype, "transform_reduce: 'dtype'")
    fold = Operation(operation, elements, dtype, call.name, bound)
    return _fold_all(call, mapper.inputs, mapper.function(fold.total), fold, initial, reproducible)


def _first_nan(call: Call, elements: Buffer) -> int | None:
    is_nan = Expression("x != x", [elements.dtype], call.name).function(BOOL)
    either = native.Function.of_operator(native.Operator.bit_or, element_type(BOOL))
    found = native.reduce(call.target, [column(elements)], is_nan, either, False)
    if found is None or not any(found.bytes):
        return None
    marks = column(Buffer.zeros(elements.size, BOOL))
    native.transform(call.target, [column(elements)], marks, is_nan)
    return native.find_extreme(call.target, marks, native.Operator.maximum)


def _find_extreme(call: Call, x: Array, extreme: native.Operator, axis: int | None, skip_nan: bool) -> int:
    source = call.look(x, "x", REAL)
    if axis is not None:
        call.axis(axis, source.shape)
        if len(source.shape) > 1:
            raise call.refusal("it cannot search along an axis; without one it searches the flattened array")
    with call.reading(source) as (elements,):
        index = _first_nan(call, elements) if kind_of(source.dtype) == "f" and not skip_nan else None
        if index is None:
            index = native.find_extreme(call.target, column(elements), extreme)
    if index is None:
        raise call.refusal("every element is NaN" if source.size else "the input is empty")
    return index


def arg_min(x: Array, /, *, axis: int | None = None, skip_nan: bool = False, device: Where = None) -> int:
    """The index of the first least element, as `numpy.argmin`, or with `skip_nan` as `numpy.nanargmin`."""
    return _find_extreme(Call("arg_min", device), x, native.Operator.minimum, axis, skip_nan)


def arg_max(x: Array, /, *, axis: int | None = None, skip_nan: bool = False, device: Where = None) -> int:
    """The index of the first greatest element, as `numpy.argmax`, or with `skip_nan` as `numpy.nanargmax`."""
    return _find_extreme(Call("arg_max", device), x, native.Operator.maximum, axis, skip_nan)
