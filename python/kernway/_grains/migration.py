from __future__ import annotations

import reprlib
from collections.abc import Callable
from typing import Any

from .. import _kernway
from .._errors import ArgumentTypeError
from .grain_type import GrainType
from .value_type import ValueType


class Migration:
    """Turns a stored state or message of an older layout into a newer one.

    `old` and `new` are each a `GrainType`, for its state, or a `ValueType`. `convert` takes an old value and
    returns the new one, or a dict of its fields.
    """

    def __init__(
        self, old: GrainType | ValueType, new: GrainType | ValueType, convert: Callable[[Any], Any]
    ) -> None:
        if not callable(convert):
            raise ArgumentTypeError(f"convert must be a function, but is {reprlib.repr(convert)}")
        self._old = _type_of(old, "old")
        self._new = _type_of(new, "new")
        self._convert = convert

    def _step(self) -> tuple[_kernway.Layout, _kernway.Layout, Callable[[bytes], bytes]]:
        return self._old._codec.layout, self._new._codec.layout, self._convert_bytes

    def _convert_bytes(self, stored: bytes) -> bytes:
        return self._new._pack(self._convert(self._old._codec.unpack(stored)))


def _type_of(given: object, role: str) -> ValueType:
    if isinstance(given, GrainType):
        return given.state
    if isinstance(given, ValueType):
        return given
    raise ArgumentTypeError(f"{role} must be a kw.GrainType or a kw.ValueType, but is {reprlib.repr(given)}")
