"""Arrow's columns as the arrays that kernels take, and back. The first dimension is the rows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute
from numpy.typing import NDArray
from ray.data.block import BlockAccessor
from ray.data.extensions import ArrowTensorArray

from .._errors import ArgumentError, ArgumentTypeError


def array_of(column: Any, what: str) -> NDArray[Any]:
    """It may be the object store's own memory, which must not be written."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if column.null_count > 0:
        raise ArgumentError(f"{what} has missing values, which a kernel cannot take; fill or drop them first")
    if pa.types.is_struct(column.type):
        names = [field.name for field in column.type]
        parts = {name: array_of(column.field(name), f"{name!r} of {what}") for name in names}
        records = np.empty(len(column), [(name, part.dtype, part.shape[1:]) for name, part in parts.items()])
        for name, part in parts.items():
            records[name] = part
        return records
    if _is_list(column.type):
        lengths = pyarrow.compute.min_max(column.value_lengths()).as_py()
        if lengths["min"] != lengths["max"]:
            raise ArgumentError(
                f"{what} has lists of {lengths['min']} to {lengths['max']} values, not of one length"
            )
        values = array_of(column.flatten(), what)
        return values.reshape(len(column), lengths["max"] or 0, *values.shape[1:])
    if pa.types.is_fixed_size_binary(column.type):
        width = column.type.byte_width
        return np.frombuffer(column.buffers()[1], f"S{width}", len(column), column.offset * width)
    array: NDArray[Any] = BlockAccessor.for_block(pa.table([column], ["values"])).to_numpy("values")
    if array.dtype.hasobject:
        raise ArgumentTypeError(f"{what} has the type {column.type}, whose rows have no one size")
    return array


def column_of(array: NDArray[Any], former_type: Any = None) -> Any:
    """A column that replaces another keeps its type. A new one with several values in a row is a tensor."""
    if isinstance(former_type, pa.BaseExtensionType):
        # Each of Ray's and Arrow's types of tensors is stored as a flat list for each row.
        rows = array.reshape(len(array), math.prod(array.shape[1:])) if array.ndim > 1 else array
        return pa.ExtensionArray.from_storage(former_type, column_of(rows, former_type.storage_type))
    if array.ndim > 1:
        if former_type is None and array.dtype.kind in "biuf":
            return ArrowTensorArray.from_numpy(np.ascontiguousarray(array))
        values = array.reshape(math.prod(array.shape[:2]), *array.shape[2:])
        lists = pa.FixedSizeListArray.from_arrays(
            column_of(values, getattr(former_type, "value_type", None)), array.shape[1]
        )
        return lists if former_type is None else lists.cast(former_type)
    if array.dtype.names is not None:
        names = array.dtype.names
        if former_type is None:
            return pa.StructArray.from_arrays([column_of(array[name]) for name in names], names)
        fields = list(former_type)
        return pa.StructArray.from_arrays([column_of(array[f.name], f.type) for f in fields], fields=fields)
    if array.dtype.kind == "c":
        return column_of(np.stack([array.real, array.imag], axis=1))
    if array.dtype.kind in "SV":
        return pa.Array.from_buffers(
            pa.binary(array.itemsize), len(array), [None, pa.py_buffer(array.tobytes())]
        )
    return pa.array(array) if former_type is None else pa.array(array).cast(former_type)


def _is_list(kind: Any) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))
