from __future__ import annotations

import functools
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _kernway
from .._errors import ArgumentError, ArgumentTypeError
from .codecs import Fit, Value, codec_for
from .columns import key_codec_for
from .value_type import ValueType, value_types_made_by


class GrainType:
    """A compiled grain type, such as `m.Twin`. It pickles with its code, for any processor of this family.

    Its messages and events are its attributes, as in `m.Twin.Reading`, and its items, as in `m.Twin["int"]`.
    """

    def __init__(self, image: bytes, native: _kernway.GrainType, defaults_kernel: _kernway.Kernel) -> None:
        self._image = image
        self._native = native
        self._key = key_codec_for(native.key)
        self._replies = [None if layout is None else codec_for(layout) for layout in native.replies]
        self._state, *messages = value_types_made_by(defaults_kernel)
        self._messages = tuple(messages)
        by_name = {message.name: message for message in messages}
        self._events = tuple(by_name.get(layout.name) or ValueType(layout, None) for layout in native.events)
        # By a Value's C++ name, or by the class of a number.
        self._kinds: dict[object, int] = {
            each.name: kind for kind, each in reversed(list(enumerate(messages)))
        }

    @property
    def grain_name(self) -> str:
        """Its name in the store and in metrics."""
        return self._native.name

    @property
    def state(self) -> ValueType:
        """The struct itself."""
        return self._state

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the state."""
        return self._state.dtype

    @property
    def messages(self) -> tuple[ValueType, ...]:
        """In the order of `Messages`."""
        return self._messages

    @property
    def events(self) -> tuple[ValueType, ...]:
        """In the order of `Events`."""
        return self._events

    def __getitem__(self, name: str) -> ValueType:
        among = list(dict.fromkeys(self._messages + self._events))
        return among[self._place_of(name, among, "message or event")]

    def __getattr__(self, name: str) -> ValueType:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except ArgumentError as error:
            raise AttributeError(str(error)) from None

    def __dir__(self) -> list[str]:
        names = (each.name.rpartition("::")[2] for each in self._messages + self._events)
        return [*super().__dir__(), *filter(str.isidentifier, names)]

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_grain_type, (self._image, self.grain_name)

    def __repr__(self) -> str:
        return f"<kernway.GrainType {self._state.name}>"

    def _place_of(self, wanted: Any, among: Sequence[ValueType], role: str) -> int:
        """`wanted` is a ValueType, its name, or the dtype of a number."""
        if isinstance(wanted, ValueType):
            found = places_named(wanted.name, [each.name for each in among], is_whole=True)
        elif isinstance(wanted, str):
            found = places_named(wanted, [each.name for each in among])
        elif isinstance(wanted, np.dtype) or (isinstance(wanted, type) and issubclass(wanted, np.number)):
            found = [place for place, each in enumerate(among) if each.dtype == wanted]
        else:
            raise ArgumentTypeError(f"a {role} is named by its type or a str, not by {reprlib.repr(wanted)}")
        if len(found) == 1:
            return found[0]
        raise ArgumentError(
            f"{self._state.name} has {'more than one' if found else 'no'} {role} "
            f"{getattr(wanted, 'name', wanted)!r}; it has {', '.join(each.name for each in among) or 'none'}"
        )

    def _kind_of(self, message: Any) -> int:
        """The place among the Messages of the one that the value fits best."""
        is_value = isinstance(message, Value)
        kind = self._kinds.get(message._codec.name if is_value else type(message))
        if kind is not None:
            return kind
        if isinstance(message, ValueType):
            raise ArgumentTypeError(f"{message.name} is a type; call it to make a message")
        if len(self._messages) == 1 and not is_value:
            return 0
        fits = [Fit.NONE if is_value else each._codec.fit(message) for each in self._messages]
        best = [each.name for each, fit in zip(self._messages, fits, strict=True) if fit == min(fits)]
        shown = repr(message) if is_value else reprlib.repr(message)
        if min(fits) == Fit.NONE:
            raise ArgumentTypeError(
                f"{shown} fits no message of {self._state.name}, which has {', '.join(best)}"
            )
        if len(best) > 1:
            raise ArgumentTypeError(
                f"{shown} fits more than one message of {self._state.name}: {', '.join(best)}; "
                "make the message with its type, or give tell_each a kind"
            )
        kind = fits.index(min(fits))
        if isinstance(message, int | float | np.number):
            self._kinds[type(message)] = kind
        return kind


def places_named(wanted: str, names: Sequence[str], *, is_whole: bool = False) -> list[int]:
    """Of that very name or, failing that, of those that have it within a namespace or a class."""
    end = "::" + wanted.replace(" ", "").removeprefix("::")
    scoped = ["::" + name.replace(" ", "") for name in names]
    if end in scoped:
        return [scoped.index(end)]
    return [] if is_whole else [place for place, name in enumerate(scoped) if name.endswith(end)]


def grain_types_in(image: bytes) -> list[GrainType]:
    return [GrainType(image, native, defaults) for native, defaults in _kernway.grain_types_in(image)]


@functools.lru_cache(maxsize=32)
def _unpickle_grain_type(image: bytes, grain_name: str) -> GrainType:
    return next(each for each in grain_types_in(image) if each.grain_name == grain_name)
