from __future__ import annotations

import inspect
import reprlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from .. import _kernway
from .._errors import ArgumentError, ArgumentTypeError
from .answer import Answer
from .cluster import Cluster
from .codecs import TextCodec
from .columns import as_column, as_message_columns, first_row, pack_keys
from .grain_type import GrainType
from .migration import Migration
from .silo import LAST_NUMBER, SequenceNumber, Silo, Stamp, check_function
from .value_type import ValueType

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray
    from typing_extensions import Unpack

# A long column goes in parts, so that Ctrl-C stops it.
_ROWS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class GrainStatistics:
    """What kw::GrainStatistics counts for one grain type. `shards` is by the device's id."""

    active: int
    evicted: int
    queued: int
    timers: int
    state_bytes: int
    overhead_bytes: int
    shards: dict[str, int]
    handled: int
    failed: int
    rejected: int
    duplicates: int
    sent: int
    events: int
    activations: int
    evictions: int
    batches: int
    retries: int
    shard_moves: int
    states_stored: int


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A copy of all grains of one type, evicted ones too, as two NumPy arrays in no set order.

    It holds every turn with a lesser `stamp`, and no other.
    """

    keys: NDArray[Any]
    states: NDArray[Any]
    stamp: Stamp

    def __len__(self) -> int:
        return len(self.keys)


class GrainOptions(TypedDict, total=False):
    idle_timeout: float | timedelta | None
    max_active: int | None
    max_active_mb: int | None


class Grains:
    """All grains of one type in a silo or a cluster, which it keeps open. Any thread may use it.

    A message is a `Value`, or anything that fits one of the type's messages better than the others. The
    options are those of kw::GrainOptions. A cluster takes none: its silos have their own.
    """

    def __init__(
        self,
        silo: Silo | Cluster,
        grain_type: GrainType,
        *,
        migrations: Iterable[Migration] = (),
        **options: Unpack[GrainOptions],
    ) -> None:
        if not isinstance(silo, Silo | Cluster):
            raise ArgumentTypeError(f"silo must be a kw.Silo or a kw.Cluster, but is {reprlib.repr(silo)}")
        _check_type(grain_type, GrainType, "grain_type")
        listed = list(migrations) if isinstance(migrations, Iterable) else [migrations]
        for migration in listed:
            _check_type(migration, Migration, "each migration")
        self._silo = silo
        self._type = grain_type
        if isinstance(silo, Silo):
            steps = [migration._step() for migration in listed]
            self._native = _kernway.add_grains(
                silo._native, grain_type._native, {**options, "migrations": steps}
            )
        elif options or listed:
            option = next(iter(options), "migrations")
            raise ArgumentTypeError(f"Grains of a cluster has no option {option!r}; its silos have their own")
        else:
            self._native = silo._native.grains(grain_type._native)
        if not isinstance(grain_type._key, TextCodec):
            silo._failures.types_with_integer_keys.add(grain_type.grain_name)

    def tell(self, key: int | str, message: Any, number: SequenceNumber | None = None) -> None:
        """Returns once the message is queued."""
        kind, data = self._pack(message)
        self._native.tell(kind, self._type._key.pack(key, "the key", None), data, _native_number(number))

    def ask(self, key: int | str, message: Any, number: SequenceNumber | None = None) -> Answer:
        """Queues the message, and returns the future of its reply."""
        kind, data = self._pack(message)
        native = self._native.ask(
            kind, self._type._key.pack(key, "the key", None), data, _native_number(number)
        )
        return Answer(native, self._type._replies[kind])

    def broadcast(self, message: Any, number: SequenceNumber | None = None) -> None:
        """Tells every grain that exists when the message's time comes, evicted ones too."""
        self._native.broadcast(*self._pack(message), _native_number(number))

    def tell_each(
        self,
        keys: Any,
        messages: Any,
        first: SequenceNumber | None = None,
        *,
        kind: ValueType | str | DTypeLike | None = None,
    ) -> None:
        """Tells each key the message in the same row, in order. If a row is refused, none is queued.

        `messages` is an array, a list, a dict with a column for each field, or one `Value` for all. `kind`
        names their type. Contiguous arrays of the exact dtype are not copied. Numbers count up from `first`.
        """
        keys = as_column(keys, "the keys")
        count = len(keys)
        columns = as_message_columns(messages, count)
        place = None if kind is None else self._type._place_of(kind, self._type.messages, "message")
        _native_number(first)
        if count == 0:
            return
        if first is not None and first._number + count - 1 > LAST_NUMBER:
            raise ArgumentError(f"{count} numbers from {first._number} on do not fit in 64 bits")
        place = self._type._kind_of(first_row(columns)) if place is None else place
        key_rows = pack_keys(self._type._key, keys)
        rows = self._type.messages[place]._pack_each(columns, count)
        step = count if self._silo._rejects else _ROWS_AT_ONCE
        for start in range(0, count, step):
            number = None if first is None else first._producer.number(first._number + start)
            self._native.tell_each(place, key_rows[start : start + step], rows[start : start + step], number)

    def subscribe(self, event: ValueType | str | DTypeLike, subscriber: Callable[..., object]) -> None:
        """Calls `subscriber(key, event)`, or `subscriber(key, event, stamp)`, for each later such event.

        One thread of the silo calls all subscribers. They may tell and ask, but not flush or close.
        """
        kind = self._type._place_of(event, self._type.events, "event")
        check_function(subscriber, "a subscriber")
        takes_stamp = not _takes(subscriber, 2)
        if takes_stamp and not _takes(subscriber, 3):
            raise ArgumentTypeError("a subscriber must take a key and an event, and may take a stamp")
        keys, events = self._type._key, self._type.events[kind]._codec

        def call(key: bytes, data: bytes, stamp: int) -> None:
            rest = (Stamp(stamp),) if takes_stamp else ()
            subscriber(keys.unpack(key), events.unpack(data[: events.size]), *rest)

        self._silo._lifetime.may_wait_long = True
        self._native.subscribe(kind, call)

    def statistics(self) -> GrainStatistics:
        """As of the last batch. It waits for no device."""
        return GrainStatistics(**self._native.statistics())

    def snapshot(self) -> Snapshot:
        """All grains at one moment, after the callers' messages so far have run."""
        return snapshots(self)[0]

    def __repr__(self) -> str:
        return f"<kernway.Grains {self._type.grain_name!r}>"

    def _pack(self, message: Any) -> tuple[int, bytes]:
        if isinstance(message, np.ndarray) and message.ndim == 0:
            message = message[()]
        kind = self._type._kind_of(message)
        return kind, self._type.messages[kind]._pack(message)


def snapshots(first: Grains, /, *others: Grains) -> tuple[Snapshot, ...]:
    """The grains of several types of one silo at the same moment. In a cluster, each shard has its own."""
    types = (first, *others)
    for grains in types:
        _check_type(grains, Grains, "what snapshots takes")
    taken = _kernway.take_snapshots([grains._native for grains in types])
    return tuple(_snapshot(grains._type, *parts) for grains, parts in zip(types, taken, strict=True))


def _snapshot(grain_type: GrainType, key_bytes: bytearray, states: bytearray, stamp: int) -> Snapshot:
    keys: NDArray[Any] = np.frombuffer(key_bytes, grain_type._key.dtype)
    if isinstance(grain_type._key, TextCodec):
        keys = np.array([grain_type._key.unpack(key) for key in keys.tolist()], str)
    return Snapshot(keys, np.frombuffer(states, grain_type.dtype), Stamp(stamp))


def _check_type(given: object, wanted: type, role: str) -> None:
    if not isinstance(given, wanted):
        raise ArgumentTypeError(f"{role} must be a kw.{wanted.__name__}, but is {reprlib.repr(given)}")


def _native_number(number: SequenceNumber | None) -> _kernway.SequenceNumber | None:
    if number is None:
        return None
    if not isinstance(number, SequenceNumber):
        raise ArgumentTypeError(
            f"a message's number comes from Producer.number, but is {reprlib.repr(number)}"
        )
    return number._native


def _takes(function: Callable[..., object], count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:
        return True  # A builtin need not tell.
    return True
