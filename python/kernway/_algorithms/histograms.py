"""Counts of the elements in each bin."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from .._arrays import as_numpy
from .._buffer import Buffer
from .._dtypes import is_bfloat16
from .._errors import Error
from .._kernway import algorithms as native
from .calls import Array, Call, Input
from .elements import FLOAT32, INT64, REAL, DType, column, promoted, summed_as
from .reductions import reduce
from .targets import Where

Edges: TypeAlias = np.ndarray[Any, Any]


def _edges_for(call: Call, source: Input, bins: Any, limits: Any, device: Where) -> Edges:
    """NumPy's own, since their rounding decides where an element on an edge falls."""
    dtype = (
        FLOAT32 if is_bfloat16(source.dtype) else np.dtype("u1") if source.dtype.kind == "b" else source.dtype
    )
    try:
        if isinstance(bins, str):
            sample = as_numpy(source.array, source.what).astype(dtype, copy=False)
        elif limits is None and np.ndim(bins) == 0 and source.size:
            sample = np.array(
                [reduce(source.array, end, device=device) for end in ("minimum", "maximum")], dtype
            )
        else:
            sample = np.zeros(0, dtype)
        edges: Edges = np.histogram_bin_edges(sample, bins, limits)
    except Error:
        raise
    except (TypeError, ValueError, IndexError) as error:
        raise call.refusal(str(error)) from None
    if edges.dtype.kind not in REAL or edges.size == 0 or np.isnan(edges).any():
        raise call.refusal("the edges must be real numbers, and none NaN")
    return edges


def _compared_edges(edges: Edges, elements: DType) -> Edges:
    """The same bins, in a type that the elements can be converted to."""
    if elements.kind in "biu" and elements.itemsize <= 4:
        # Whole edges need no doubles, which some devices lack.
        near = np.clip(edges.astype(np.float64), -(2.0**40), 2.0**40)
        return np.append(np.ceil(near[:-1]), np.floor(near[-1])).astype(INT64)
    common = summed_as(promoted(elements, edges.dtype))
    return edges.astype(common)


def histogram(
    x: Array, /, bins: Any = 10, range: tuple[float, float] | None = None, *, device: Where = None
) -> tuple[Buffer, Edges]:
    """The counts and the edges of `numpy.histogram`. `bins` is their number, their edges or a rule's name."""
    call = Call("histogram", device)
    source = call.look(x, "x", REAL)
    edges = _edges_for(call, source, bins, range, device)
    counts = Buffer.zeros(edges.size - 1, INT64)
    compared = Buffer(_compared_edges(edges, source.dtype))
    with call.reading(source) as (elements,):
        native.histogram(call.target, column(elements), column(counts), column(compared))
    return counts, edges


def bincount(x: Array, /, *, minlength: int = 0, device: Where = None) -> Buffer:
    """How many elements equal 0, 1 and so on, as `numpy.bincount`."""
    call = Call("bincount", device)
    source = call.look(x, "x", "biu")
    length = call.integer(minlength, "minlength")
    if len(source.shape) != 1:
        raise call.refusal(f"'x' has the shape {source.shape}, but must have one dimension")
    if source.size:
        if source.dtype.kind == "i" and (least := reduce(source.array, "minimum", device=device)) < 0:
            raise call.refusal(f"'x' holds {least}, but no element may be negative")
        length = max(length, int(reduce(source.array, "maximum", device=device)) + 1)
    counts = Buffer.zeros(length, INT64)
    with call.reading(source) as (elements,):
        native.bincount(call.target, column(elements), column(counts))
    return counts
