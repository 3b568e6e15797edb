from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _kernway
from .._errors import ArgumentTypeError
from .codecs import Codec, StructCodec, Value, codec_for
from .columns import as_message_columns, count_rows

if TYPE_CHECKING:
    from numpy.typing import NDArray


class ValueType:
    """The C++ type of a message, an event or a state, such as `m.Twin.Reading`.

    Call it with a struct's fields, by position or name, to make a `Value`. Those that are left out get their
    C++ default values. It also works with `isinstance`.
    """

    def __init__(self, layout: _kernway.Layout, default: bytes | None) -> None:
        self._codec = codec_for(layout)
        self._default = default

    @property
    def name(self) -> str:
        """As C++ spells it."""
        return self._codec.name

    @property
    def dtype(self) -> np.dtype[Any]:
        """For arrays of it."""
        return self._codec.dtype

    def __call__(self, /, *values: Any, **fields: Any) -> Value:
        if not isinstance(self._codec, StructCodec):
            if len(values) != 1 or fields:
                raise ArgumentTypeError(f"{self.name} is no struct, so it takes one value")
            return Value(self._codec, self._pack(values[0]))
        if len(values) > len(self._codec.fields):
            raise ArgumentTypeError(
                f"{self.name} takes at most {len(self._codec.fields)} values, but {len(values)} were given"
            )
        for name, value in zip(self._codec.fields, values, strict=False):
            if name in fields:
                raise ArgumentTypeError(f"field '{name}' of {self.name} was given twice")
            fields[name] = value
        return Value(self._codec, self._pack(fields))

    def array(self, rows: Any) -> NDArray[Any]:
        """A new array of this type, from a list, an array or a dict of columns, as `tell_each` takes them."""
        count = count_rows(rows)
        if count == 0:
            return np.zeros(0, self.dtype)
        return np.frombuffer(bytearray(self._pack_each(as_message_columns(rows, count), count)), self.dtype)

    def _pack(self, value: Any, what: str = "") -> bytes:
        if isinstance(value, Value):
            if self._is_of(value._codec):
                return value._data
            if value._codec.name != self.name:
                raise ArgumentTypeError(f"{what or 'the value'} must be a {self.name}, but is {value!r}")
        return self._codec.pack(value, what or self.name, self._default)

    def _pack_each(self, columns: Any, count: int) -> NDArray[np.uint8]:
        if isinstance(columns, Value):
            return np.tile(np.frombuffer(self._pack(columns), np.uint8), (count, 1))
        if isinstance(columns, list) or (isinstance(columns, np.ndarray) and columns.dtype == object):
            rows = [self._pack(each, f"row {i} of the messages") for i, each in enumerate(columns)]
            return np.frombuffer(b"".join(rows), np.uint8).reshape(count, -1)
        return self._codec.pack_column(columns, count, "the messages", self._default)

    def _is_of(self, codec: Codec) -> bool:
        return codec is self._codec or (codec.name == self.name and codec.dtype == self.dtype)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, Value) and self._is_of(value._codec)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ValueType) and self._is_of(other._codec)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<kernway.ValueType {self.name}>"


def value_types_made_by(defaults_kernel: _kernway.Kernel) -> list[ValueType]:
    """A type and then, if it is a grain, its messages."""
    return [ValueType(layout, default) for layout, default in _kernway.defaults_made_by(defaults_kernel)]
