"""Discrete Fourier transforms."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from .._buffer import Buffer
from .._kernway import algorithms as native
from .calls import Array, Call, as_dtype, part
from .elements import NUMBER, column, kind_of, real_dtype
from .functions import Expression
from .targets import Where

Norm = Literal["backward", "ortho", "forward"] | None


def _resized(call: Call, lines: Buffer, count: int, length: int) -> Buffer:
    """Cuts each of `count` lines short, or adds zeros. In the transpose, that happens at one end."""
    if lines.size == count * length:
        return lines
    resized = Buffer.zeros(count * length, lines.dtype)
    kept = min(lines.size, resized.size)
    call.copy(part(call.transposed(lines, count), 0, kept), part(resized, 0, kept))
    return call.transposed(resized, length)


def _transform(
    call: Call, x: Array, n: int | None, axis: int, norm: Norm, out: Array, is_inverse: bool
) -> Any:
    source = call.look(x, "x", NUMBER)
    along = call.axis(axis, source.shape)
    length = source.shape[along] if n is None else call.integer(n, "n", 1)
    if length == 0:
        raise call.refusal("a transform needs at least one point, but the axis is empty")
    scaling = "backward" if norm is None else call.choice(norm, "norm", ("backward", "ortho", "forward"))
    is_single = kind_of(source.dtype) in "fc" and real_dtype(source.dtype).itemsize <= 4
    dtype = np.dtype(np.complex64 if is_single else np.complex128)
    shape = (*source.shape[:along], length, *source.shape[along + 1 :])
    with call.writing(as_dtype(source, dtype), out=out, shape=shape, dtype=dtype, in_place=True) as buffers:
        signals, output = buffers
        if not source.size:
            call.copy(Buffer.zeros(shape, dtype), output)
        else:
            lines = _resized(
                call, call.lines(call.converted(signals, dtype), along), output.size // length, length
            )
            with call.by_lines(output, along) as spectra:
                native.fft(call.target, column(lines), column(spectra), length, is_inverse)
        if scaling != "backward":
            factor = float(length) ** ((0.5 if scaling == "ortho" else 1) * (1 if is_inverse else -1))
            scale = Expression("x * factor", [dtype], call.name, {"factor": factor}).function(dtype)
            native.transform(call.target, [column(output)], column(output), scale)
    return call.result


def fft(
    x: Array,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    out: Array = None,
    *,
    device: Where = None,
) -> Any:
    """The transform along one axis, of any length, as `numpy.fft.fft`."""
    return _transform(Call("fft", device), x, n, axis, norm, out, False)


def inverse_fft(
    x: Array,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    out: Array = None,
    *,
    device: Where = None,
) -> Any:
    """Undoes `fft`, as `numpy.fft.ifft`."""
    return _transform(Call("inverse_fft", device), x, n, axis, norm, out, True)
