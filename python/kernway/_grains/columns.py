"""Keys, and the columns that tell_each takes."""

from __future__ import annotations

import operator
import reprlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _kernway
from .._arrays import as_numpy
from .._errors import ArgumentError, ArgumentTypeError
from .codecs import Codec, TextCodec, Value

if TYPE_CHECKING:
    from numpy.typing import NDArray


class IntegerKeyCodec(Codec):
    """It takes no float and no bool, even a whole one: a large float has already lost which key it meant."""

    def __init__(self, layout: _kernway.Layout) -> None:
        super().__init__(layout)
        self._limits = np.iinfo(self.dtype)
        self._is_signed = self._limits.min < 0

    def pack(self, value: Any, what: str, default: bytes | None) -> bytes:
        if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__"):
            raise ArgumentTypeError(f"{what} must be an integer, but is {reprlib.repr(value)}")
        try:
            return operator.index(value).to_bytes(self.size, "little", signed=self._is_signed)
        except TypeError as error:
            raise ArgumentTypeError(f"{what} must be an integer: {error}") from None
        except OverflowError:
            raise ArgumentError(
                f"{what} must be from {self._limits.min} to {self._limits.max}, but is {reprlib.repr(value)}"
            ) from None

    def _convert_column(self, column: Any, count: int, what: str, default: bytes | None) -> NDArray[np.uint8]:
        if column.dtype.kind not in "iu" or column.ndim != 1:
            raise ArgumentTypeError(
                f"{what} must be one column of integers, but are {column.dtype} of shape {column.shape}"
            )
        row = column.argmax() if self._is_signed else column.argmin()
        self.pack(int(column[row]), f"row {row} of {what}", None)
        # Both kinds of 64-bit integer now have the right bits, so neither is copied.
        wide = np.ascontiguousarray(column, f"{column.dtype.kind}8")
        return wide.view(np.uint8).reshape(count, self.size)


def key_codec_for(layout: _kernway.Layout) -> Codec:
    return TextCodec(layout) if layout.kind == "record" else IntegerKeyCodec(layout)


def as_column(rows: Any, what: str) -> list[Any] | NDArray[Any]:
    """An array as it is, and any other iterable as a list, whose numbers NumPy might round."""
    if any(hasattr(rows, protocol) for protocol in ("__array__", "__dlpack__", "typecode", "tobytes")):
        array = rows if type(rows) is np.ndarray and rows.dtype.hasobject else as_numpy(rows, what)
        if array.ndim > 0:
            return array
    elif isinstance(rows, Iterable) and not isinstance(rows, str | bytes | Mapping):
        return list(rows)
    raise ArgumentTypeError(f"{what} must be an array or a list, but are {reprlib.repr(rows)}")


def as_message_columns(messages: Any, count: int) -> Any:
    """A column, a dict of arrays, or one Value. Each column has `count` rows."""
    if isinstance(messages, Value):
        return messages
    if isinstance(messages, Mapping):
        return {name: _as_field_column(as_message_columns(rows, count)) for name, rows in messages.items()}
    column = as_column(messages, "the messages")
    if len(column) != count:
        raise ArgumentError(f"the columns must be equally long, but have {count} and {len(column)} rows")
    return column


def count_rows(rows: Any) -> int:
    """Of a column, or of the first in a dict of them."""
    if isinstance(rows, Mapping):
        return count_rows(next(iter(rows.values()), ()))
    try:
        return len(rows)
    except TypeError:
        raise ArgumentTypeError(
            f"the rows must be an array or a list, but are {reprlib.repr(rows)}"
        ) from None


def _as_field_column(column: Any) -> Any:
    if isinstance(column, Value):
        raise ArgumentTypeError(f"each field of the messages must be an array or a list, but one is {column}")
    return np.fromiter(column, object, len(column)) if isinstance(column, list) else column


def first_row(columns: Any) -> Any:
    if isinstance(columns, dict):
        return {name: first_row(column) for name, column in columns.items()}
    return columns if isinstance(columns, Value) else columns[0]


def pack_keys(codec: Codec, keys: list[Any] | NDArray[Any]) -> NDArray[np.uint8]:
    if isinstance(keys, list):
        return codec.pack_rows(keys, "the keys", None)
    return codec.pack_column(keys, len(keys), "the keys", None)
