"""Sums of products: of dense matrices, of sparse ones, and convolutions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from .._buffer import Buffer
from .._errors import ArgumentTypeError
from .._kernway import algorithms as native
from .calls import Array, Call, Input, as_dtype, part
from .elements import (
    FLOAT32,
    INT64,
    INTEGER,
    NUMBER,
    DType,
    Shape,
    column,
    is_short_float,
    kind_of,
    loses_kind,
    number_dtype,
    promoted,
    real_dtype,
    spelling,
    summed_as,
)
from .functions import Expression
from .targets import Where


def _computed(call: Call, text: str, dtype: DType, *inputs: Buffer, output: Buffer | None = None) -> Buffer:
    function = Expression(text, [buffer.dtype for buffer in inputs], call.name).function(dtype)
    output = Buffer.zeros(inputs[0].shape, dtype) if output is None else output
    native.transform(call.target, [column(buffer) for buffer in inputs], column(output), function)
    return output


def _multiply(
    call: Call,
    product: Callable[[Buffer, Buffer, Buffer], None],
    a: Buffer,
    b: Buffer,
    output: Buffer,
    dtype: DType,
) -> None:
    """Runs a product of real numbers on operands converted to `dtype`: four times if that is complex."""
    a, b = call.converted(a, dtype), call.converted(b, dtype)
    if dtype.kind != "c":
        keeps_floats = is_short_float(dtype) and output.dtype == FLOAT32
        with call.staged(output, FLOAT32 if keeps_floats else dtype) as stage:
            product(a, b, stage)
        return
    real = real_dtype(dtype)
    a_real, a_imag, b_real, b_imag = (
        _computed(call, f"x.{p}()", real, z) for z in (a, b) for p in ("real", "imag")
    )

    def times(left: Buffer, right: Buffer) -> Buffer:
        result = Buffer.zeros(output.shape, real)
        product(left, right, result)
        return result

    real_part = _computed(call, "x - y", real, times(a_real, b_real), times(a_imag, b_imag))
    imaginary_part = _computed(call, "x + y", real, times(a_real, b_imag), times(a_imag, b_real))
    _computed(call, f"{spelling(dtype)}(x, y)", dtype, real_part, imaginary_part, output=output)


def _as_stored(matrix: Input) -> tuple[Input, bool]:
    """A matrix whose transpose is dense is taken as that, which saves a copy."""
    if matrix.is_on_host and len(matrix.shape) >= 2 and not matrix.array.flags.c_contiguous:
        swapped = matrix.array.swapaxes(-1, -2)
        if swapped.flags.c_contiguous:
            return matrix.with_array(swapped), True
    return matrix, False


def _stack_of(call: Call, a: Input, b: Input) -> Shape:
    shapes = f"the shapes {a.shape} and {b.shape}"
    if not a.shape or not b.shape:
        raise call.refusal(f"{shapes} are not both vectors or matrices")
    if a.shape[-1] != b.shape[-2:][0]:
        raise call.refusal(
            f"{shapes} do not fit: 'a' has {a.shape[-1]} columns and 'b' {b.shape[-2:][0]} rows"
        )
    try:
        return tuple(np.broadcast_shapes(a.shape[:-2], b.shape[:-2]))
    except ValueError:
        raise call.refusal(f"the stacks of {shapes} do not broadcast") from None


def _places_in(operand: Shape, stack: Shape) -> list[int]:
    """Which of an operand's matrices each of the result takes."""
    numbers = np.arange(math.prod(operand[:-2])).reshape(operand[:-2])
    return [int(number) for number in np.broadcast_to(numbers, stack).flat]


def matmul(a: Array, b: Array, /, out: Array = None, *, dtype: object = None, device: Where = None) -> Any:
    """`a @ b`, with the shapes and dtypes of `numpy.matmul`. Two vectors give a NumPy scalar."""
    call = Call("matmul", device)
    left, right = call.look(a, "a", NUMBER), call.look(b, "b", NUMBER)
    stack = _stack_of(call, left, right)
    shape = stack + left.shape[-2:-1] + (right.shape[-1:] if len(right.shape) > 1 else ())
    rows, depth = (1, *left.shape)[-2:]
    columns = right.shape[-1] if len(right.shape) > 1 else 1
    common = promoted(left.dtype, right.dtype)
    result = common if dtype is None else number_dtype(dtype, "matmul: 'dtype'")
    if loses_kind(common, result):
        raise ArgumentTypeError(f"matmul: operands of {common} cannot be multiplied as {result}")
    operands = common if is_short_float(common) and result == FLOAT32 else result
    if kind_of(result) in "biu" and result.itemsize < 4:
        operands = np.dtype(np.int32) if depth < 2**32 else INT64
    (left, transposes_a), (right, transposes_b) = (_as_stored(as_dtype(m, operands)) for m in (left, right))
    is_one_product = not stack or (len(right.shape) <= 2 and not transposes_a)
    if is_one_product:
        rows *= math.prod(stack)
    sizes = native.MatmulShape(rows, columns, depth, transposes_a, transposes_b)

    def product(x: Buffer, y: Buffer, z: Buffer) -> None:
        if is_one_product:
            native.matmul(call.target, column(x), column(y), column(z), sizes)
            return
        for k, (i, j) in enumerate(zip(_places_in(x.shape, stack), _places_in(y.shape, stack), strict=True)):
            matrices = (x, i, rows * depth), (y, j, depth * columns), (z, k, rows * columns)
            first, second, third = (column(part(m, n * size, size)) for m, n, size in matrices)
            native.matmul(call.target, first, second, third, sizes)

    with call.writing(left, right, out=out, shape=shape, dtype=result) as (x, y, output):
        if output.size:
            _multiply(call, product, x, y, output, operands)
    return call.result.read()[()] if out is None and not shape else call.result


def convolve(
    signal: Array,
    filter: Array,
    /,
    mode: Literal["full", "same", "valid"] = "full",
    *,
    out: Array = None,
    device: Where = None,
) -> Any:
    """`numpy.convolve` of two sequences, or `scipy.signal.convolve` of two images. The sums are direct."""
    call = Call("convolve", device)
    wanted = native.Convolution[call.choice(mode, "mode", ("full", "same", "valid"))]
    inputs = [call.look(signal, "signal", NUMBER), call.look(filter, "filter", NUMBER)]
    dimensions = {max(len(given.shape), 1) for given in inputs}
    if dimensions not in ({1}, {2}):
        raise call.refusal(
            f"it takes two sequences or two images, not the shapes {inputs[0].shape} and {inputs[1].shape}"
        )
    if not all(given.size for given in inputs):
        raise call.refusal("neither the signal nor the filter may be empty")
    if dimensions == {1}:
        inputs.sort(key=lambda given: -given.size)
    result = promoted(*(given.dtype for given in inputs))
    operands = INT64 if result.kind == "b" else result
    first, second = ((1, 1, *given.shape)[-2:] for given in inputs)
    if mode == "valid" and (first[0] - second[0]) * (first[1] - second[1]) < 0:
        raise call.refusal(
            f"no part is valid, since neither of the shapes {first} and {second} fits in the other"
        )
    shape = tuple(native.convolved_size(n, m, wanted) for n, m in zip(first, second, strict=True))
    shapes = native.MatrixShape(*first), native.MatrixShape(*second)

    def product(x: Buffer, y: Buffer, z: Buffer) -> None:
        native.convolve(call.target, column(x), shapes[0], column(y), shapes[1], column(z), wanted)

    converted = (as_dtype(given, operands) for given in inputs)
    with call.writing(*converted, out=out, shape=shape[-max(dimensions) :], dtype=result) as (x, y, output):
        _multiply(call, product, x, y, output, operands)
    return call.result


class CsrMatrix(NamedTuple):
    """Compressed sparse rows: row `r` has the entries from `offsets[r]` up to `offsets[r + 1]`."""

    offsets: Array
    columns: Array
    values: Array


def sparse_multiply(matrix: Any, x: Array, /, *, out: Array = None, device: Where = None) -> Any:
    """`matrix @ x`, for a `CsrMatrix` or any of SciPy's sparse matrices, and a vector."""
    call = Call("sparse_multiply", device)
    vector = call.look(x, "x", NUMBER)
    if hasattr(matrix, "tocsr"):
        if len(matrix.shape) != 2 or matrix.shape[1:] != vector.shape:
            raise call.refusal(
                f"it takes a matrix and a vector that fit, not {matrix.shape} and {vector.shape}"
            )
        matrix = matrix.tocsr()
        matrix = CsrMatrix(matrix.indptr, matrix.indices[: matrix.nnz], matrix.data[: matrix.nnz])
    if not isinstance(matrix, CsrMatrix):
        raise ArgumentTypeError(
            f"sparse_multiply: 'matrix' must be a kw.CsrMatrix or one of SciPy's, not {type(matrix).__name__}"
        )
    offsets, columns = (
        call.look(matrix.offsets, "offsets", INTEGER),
        call.look(matrix.columns, "columns", INTEGER),
    )
    values = call.look(matrix.values, "values", NUMBER)
    if any(len(given.shape) != 1 for given in (offsets, columns, values, vector)) or not offsets.size:
        raise call.refusal(
            "'x' and the matrix's three arrays must have one dimension, and there must be an offset"
        )
    result = promoted(values.dtype, vector.dtype)
    operands = INT64 if result.kind == "b" else summed_as(result)
    inputs = offsets, columns, as_dtype(values, operands), as_dtype(vector, operands)
    with call.writing(*inputs, out=out, shape=(offsets.size - 1,), dtype=result) as buffers:
        starts, places = (
            column(b if b.dtype.itemsize >= 4 else call.converted(b, INT64)) for b in buffers[:2]
        )

        def product(entries: Buffer, y: Buffer, z: Buffer) -> None:
            native.sparse_multiply(call.target, starts, places, column(entries), column(y), column(z))

        _multiply(call, product, buffers[2], buffers[3], buffers[4], operands)
    return call.result
