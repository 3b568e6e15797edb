"""Between Python's values and the bytes of grains' states, messages, replies and events.

Unlike a kernel's arguments, these have default member values, text and tuples, and one value may have to
choose among several types.
"""

from __future__ import annotations

import dataclasses
import numbers
import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _kernway
from .._dtypes import records
from .._errors import ArgumentError, ArgumentTypeError

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Fit(IntEnum):
    """How well a value suits a type, best first. It depends on the value's type and shape, never its size."""

    EXACT = 0
    SAME_SORT = 1
    CONVERTED = 2
    EXACT_FOR_ONLY_FIELD = 3
    FOR_ONLY_FIELD = 4
    NONE = 5


class Codec:
    """Of a number, an enum or a union. The other types' codecs derive from it."""

    def __init__(self, layout: _kernway.Layout) -> None:
        self.layout = layout
        self.name = layout.name
        self.size = layout.size

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_codec, (_kernway.parts_of_layout(self.layout),)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return self.layout.dtype

    def fit(self, value: object) -> Fit:
        kind = self.layout.kind
        if isinstance(value, np.generic) and value.dtype == self.dtype:
            return Fit.SAME_SORT if self.layout.enumerators else Fit.EXACT
        if isinstance(value, str):
            return Fit.SAME_SORT if value in self.layout.enumerators else Fit.NONE
        if isinstance(value, bool | np.bool_):
            return Fit.SAME_SORT if kind == "boolean" else Fit.NONE
        if kind in ("boolean", "opaque"):
            return Fit.SAME_SORT if kind == "opaque" and isinstance(value, bytes) else Fit.NONE
        is_integer = kind.endswith("integer")
        if isinstance(value, numbers.Integral):
            return Fit.SAME_SORT if is_integer and not self.layout.enumerators else Fit.CONVERTED
        return Fit.SAME_SORT if isinstance(value, numbers.Real) and not is_integer else Fit.NONE

    def pack(self, value: Any, what: str, default: bytes | None) -> bytes:
        """`default` supplies the fields that the value leaves out."""
        return self.layout.pack(value, what)

    def unpack(self, data: bytes) -> Any:
        return self.layout.unpack(data)

    def pack_column(self, column: Any, count: int, what: str, default: bytes | None) -> NDArray[np.uint8]:
        """A row of bytes for each value of an array, or of a dict of arrays. It copies only to convert."""
        if isinstance(column, np.ndarray):
            if (column.dtype, column.shape[1:]) == (self.dtype.base, self.dtype.shape):
                return np.frombuffer(np.ascontiguousarray(column).data, np.uint8).reshape(count, self.size)
            if column.dtype.kind in "OSUT":
                return self.pack_rows(column.tolist(), what, default)
        return self._convert_column(column, count, what, default)

    def pack_rows(self, rows: Sequence[Any], what: str, default: bytes | None) -> NDArray[np.uint8]:
        packed = b"".join([self.pack(row, f"row {i} of {what}", default) for i, row in enumerate(rows)])
        return np.frombuffer(packed, np.uint8).reshape(len(rows), self.size)

    def _convert_column(self, column: Any, count: int, what: str, default: bytes | None) -> NDArray[np.uint8]:
        if not isinstance(column, np.ndarray) or column.ndim != 1:
            raise ArgumentTypeError(f"{what} must be a column with one {self.name} in each row")
        if column.dtype.kind in "iuf" and self.dtype.kind in "iuf" and not self.layout.enumerators:
            # If the extremes fit, all do. They are NaN if any value is.
            rows = [column.argmin(), column.argmax()]
            if np.isfinite(column[rows]).all() and (column.dtype.kind != "f" or self.dtype.kind == "f"):
                for row in rows:
                    self.pack(column[row], f"row {row} of {what}", None)
                column = column.astype(self.dtype)
        return records(column, self.layout, what).view(np.uint8).reshape(count, self.size)


class TextCodec(Codec):
    """Of a kw::StringKey."""

    def __init__(self, layout: _kernway.Layout) -> None:
        super().__init__(layout)
        capacity = re.search(r"StringKey<(\d+)>$", self.name)
        self._capacity = int(capacity[1]) if capacity else self.size

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"S{self.size}")

    def fit(self, value: object) -> Fit:
        return Fit.SAME_SORT if isinstance(value, str | bytes) else Fit.NONE

    def pack(self, value: Any, what: str, default: bytes | None) -> bytes:
        if not isinstance(value, str | bytes):
            raise ArgumentTypeError(f"{what} must be a str, but is {reprlib.repr(value)}")
        try:
            text = value.encode("utf-8", "surrogateescape") if isinstance(value, str) else bytes(value)
        except UnicodeEncodeError:
            raise ArgumentError(f"{what} is {reprlib.repr(value)}, which UTF-8 cannot hold") from None
        if len(text) > self._capacity:
            raise ArgumentError(
                f"{what} is {reprlib.repr(value)}, which has {len(text)} bytes, "
                f"but its kw::StringKey holds {self._capacity}"
            )
        if 0 in text:
            raise ArgumentError(
                f"{what} is {reprlib.repr(value)}, but a kw::StringKey cannot hold a zero byte"
            )
        return text.ljust(self.size, b"\0")

    def unpack(self, data: bytes) -> str:
        return data.partition(b"\0")[0].decode("utf-8", "surrogateescape")

    def pack_column(self, column: Any, count: int, what: str, default: bytes | None) -> NDArray[np.uint8]:
        if not isinstance(column, np.ndarray):
            return self._convert_column(column, count, what, default)
        if column.dtype == self.dtype and column.ndim == 1:
            rows = super().pack_column(column, count, what, default)
            is_used = rows != 0
            if not (is_used[:, self._capacity :].any() or (is_used[:, 1:] > is_used[:, :-1]).any()):
                return rows
        return self.pack_rows(column.tolist(), what, default)


class ArrayCodec(Codec):
    def __init__(self, layout: _kernway.Layout) -> None:
        super().__init__(layout)
        self._element = codec_for(layout.fields[0][2])
        self._length = self.size // self._element.size

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        element = self._element.dtype
        return np.dtype((element.base, (self._length, *element.shape)))

    def fit(self, value: Any) -> Fit:
        if not _is_row(value) or len(value) != self._length:
            return Fit.NONE
        fit = self._element.fit(value[0])
        return fit if fit == Fit.NONE or isinstance(value, np.ndarray) else Fit.CONVERTED

    def pack(self, value: Any, what: str, default: bytes | None) -> bytes:
        if type(self._element) is Codec or not _is_row(value) or len(value) != self._length:
            return super().pack(value, what, default)
        size = self._element.size
        return b"".join(
            self._element.pack(each, f"element {i} of {what}", default and default[i * size : (i + 1) * size])
            for i, each in enumerate(value)
        )

    def unpack(self, data: bytes) -> Any:
        if type(self._element) is Codec:
            return super().unpack(data)
        size = self._element.size
        return [self._element.unpack(data[start : start + size]) for start in range(0, self.size, size)]

    def _convert_column(self, column: Any, count: int, what: str, default: bytes | None) -> NDArray[np.uint8]:
        if not isinstance(column, np.ndarray) or column.shape[1:2] != (self._length,):
            raise ArgumentTypeError(f"{what} must be a column with {self._length} elements in each row")
        size = self._element.size
        return np.hstack(
            [
                self._element.pack_column(column[:, i], count, what, default and default[i * size :][:size])
                for i in range(self._length)
            ]
        )


class Field(NamedTuple):
    place: slice
    codec: Codec


class StructCodec(Codec):
    def __init__(self, layout: _kernway.Layout) -> None:
        super().__init__(layout)
        self.fields: dict[str, Field] = {}
        members = layout.fields
        # These are how libstdc++ and libc++ name every element of a tuple. The first lays them out backwards.
        names = {name for name, _, _ in members}
        is_std_tuple = names in ({"_M_head_impl"}, {"__value_"})
        self._is_tuple = is_std_tuple or self.name.startswith("std::pair<")
        for i, (name, offset, member) in enumerate(members[::-1] if names == {"_M_head_impl"} else members):
            unique = f"f{i}" if is_std_tuple else f"{name}_{i}" if name in self.fields else name
            self.fields[unique] = Field(slice(offset, offset + member.size), codec_for(member))

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(
            {
                "names": list(self.fields),
                "formats": [field.codec.dtype for field in self.fields.values()],
                "offsets": [field.place.start for field in self.fields.values()],
                "itemsize": self.size,
            }
        )

    def fit(self, value: Any) -> Fit:
        if isinstance(value, np.void) and value.dtype == self.dtype:
            return Fit.EXACT
        if (named := _named_fields(value)) is not None:
            if named.keys() == self.fields.keys():
                return Fit.SAME_SORT
            return Fit.CONVERTED if named and named.keys() <= self.fields.keys() else Fit.NONE
        if _is_row(value) and len(value) == len(self.fields):
            return Fit.CONVERTED
        if len(self.fields) != 1:
            return Fit.NONE
        fit = next(iter(self.fields.values())).codec.fit(value)
        return {Fit.EXACT: Fit.EXACT_FOR_ONLY_FIELD, Fit.NONE: Fit.NONE}.get(fit, Fit.FOR_ONLY_FIELD)

    def pack(self, value: Any, what: str, default: bytes | None) -> bytes:
        if isinstance(value, Value) and value._codec.dtype == self.dtype:
            return value._data
        named = _named_fields(value)
        if named is None:
            if _is_row(value) and len(value) == len(self.fields):
                named = dict(zip(self.fields, value, strict=True))
            else:
                named = self._for_only_field(value, what)
        self._check_names(named, what, default)
        data = bytearray(default or self.size)
        for name, each in named.items():
            place, codec = self.fields[name]
            data[place] = codec.pack(each, f"field '{name}' of {what}", default and default[place])
        return bytes(data)

    def unpack(self, data: bytes) -> Any:
        value = Value(self, data)
        return tuple(value) if self._is_tuple else value

    def _convert_column(self, column: Any, count: int, what: str, default: bytes | None) -> NDArray[np.uint8]:
        if not isinstance(column, np.ndarray):
            named = column
        elif column.dtype.names is not None:
            named = {name: column[name] for name in column.dtype.names}
        else:
            named = self._for_only_field(column, what)
        self._check_names(named, what, default)
        rows = np.tile(np.frombuffer(default or bytes(self.size), np.uint8), (count, 1))
        for name, each in named.items():
            place, codec = self.fields[name]
            rows[:, place] = codec.pack_column(
                each, count, f"field '{name}' of {what}", default and default[place]
            )
        return rows

    def _for_only_field(self, value: object, what: str) -> dict[str, Any]:
        if len(self.fields) == 1:
            return dict.fromkeys(self.fields, value)
        raise ArgumentTypeError(
            f"{what} must have the fields of {self.name} ({', '.join(self.fields) or 'none'}), "
            f"but is {reprlib.repr(value)}"
        )

    def _check_names(self, named: Mapping[str, Any], what: str, default: bytes | None) -> None:
        for name in named:
            if name not in self.fields:
                raise ArgumentTypeError(f"{what} cannot have the field {name!r}: {self.hint(name)}")
        if default is None and len(named) < len(self.fields):
            missing = next(name for name in self.fields if name not in named)
            raise ArgumentTypeError(f"{what} lacks the field '{missing}', which has no default")

    def hint(self, name: object) -> str:
        """What to say of a name that is no field's."""
        if not self.fields:
            return f"{self.name} has no fields"
        return f"did you mean '{_kernway.nearest_name(str(name), list(self.fields))}'?"


class Value:
    """A message, a reply, an event or a state. It cannot be changed.

    A struct's fields are read as `value.name` or `value["name"]`, and it unpacks as a tuple does.
    `np.asarray` gives it with its dtype. Call a `ValueType` to make one.
    """

    __slots__ = ("_codec", "_data")

    def __init__(self, codec: Codec, data: bytes) -> None:
        self._codec = codec
        self._data = data

    def __reduce__(self) -> tuple[Any, ...]:
        return Value, (self._codec, self._data)

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"{self._codec.name} has no field '{name}'", name=name, obj=self) from None

    def __getitem__(self, name: str | int) -> Any:
        if isinstance(name, int):
            return list(self)[name]
        place, codec = _fields_of(self._codec)[name]
        return codec.unpack(self._data[place])

    def __iter__(self) -> Iterator[Any]:
        if isinstance(self._codec, StructCodec):
            return map(self.__getitem__, self._codec.fields)
        return iter([self._codec.unpack(self._data)])

    def __dir__(self) -> list[str]:
        return [*_fields_of(self._codec), "_asdict"]

    def _asdict(self) -> dict[str, Any]:
        """The fields by their names."""
        return {name: self[name] for name in _fields_of(self._codec)}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(np.frombuffer(self._data, self._codec.dtype)[0, ...], dtype)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Value):
            return NotImplemented
        return _own_name(self._codec) == _own_name(other._codec) and list(self) == list(other)

    def __hash__(self) -> int:
        return hash((_own_name(self._codec), *(each for each in self if isinstance(each, int | str | Value))))

    def __repr__(self) -> str:
        named = [f"{name}={each!r}" for name, each in self._asdict().items()]
        return f"{self._codec.name}({', '.join(named or map(repr, self))})"


def codec_for(layout: _kernway.Layout) -> Codec:
    if layout.kind == "array" and layout.size > 0:
        return ArrayCodec(layout)
    if layout.kind != "record":
        return Codec(layout)
    # A field's type may be spelled with an alias, so the name would not tell.
    is_text = [(name, member.name) for name, _, member in layout.fields] == [
        ("bytes_", f"char[{layout.size}]")
    ]
    return TextCodec(layout) if is_text else StructCodec(layout)


def _unpickle_codec(parts: tuple[Any, ...]) -> Codec:
    return codec_for(_kernway.layout_of_parts(parts))


def _own_name(codec: Codec) -> str:
    """A field's type has only the scopes that its declaration spelled."""
    return codec.name.rpartition("::")[2]


def _fields_of(codec: Codec) -> Mapping[str, Field]:
    return codec.fields if isinstance(codec, StructCodec) else {}


def _is_row(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _named_fields(value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, dict | Mapping):
        return value
    if isinstance(value, Value | tuple) and hasattr(value, "_asdict"):
        return dict(value._asdict())
    if isinstance(value, np.void) and value.dtype.names is not None:
        return {name: value[name] for name in value.dtype.names}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None
