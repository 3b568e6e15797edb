from __future__ import annotations

import inspect
import operator
import os
import reprlib
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypedDict

from .. import _kernway
from .._errors import ArgumentError, ArgumentTypeError
from .lifetime import Lifetime

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .._device import Target

_STAMP_COUNTER_BITS = 12
LAST_NUMBER = 2**64 - 1


class Stamp(int):
    """A reading of a silo's hybrid logical clock. It is greater than those of all that may have caused it."""

    @property
    def time(self) -> float:
        """In seconds since 1970, as `time.time` gives."""
        return (self >> _STAMP_COUNTER_BITS) / 1e6


@dataclass(frozen=True)
class GrainFailure:
    """A message that failed and that nobody had asked, a subscriber that raised, or a commit that failed.

    For a commit, `grain_name` and `key` are empty.
    """

    grain_name: str
    key: int | str
    error: BaseException


class SequenceNumber:
    """A message's number in its producer's sequence. `Producer.number` makes one."""

    def __init__(self, producer: _kernway.Producer, number: int) -> None:
        self._producer = producer
        self._number = number
        self._native = producer.number(number)


class Producer:
    """A source that numbers its messages, so that it can send them again after a crash without harm."""

    def __init__(self, native: _kernway.Producer) -> None:
        self._native = native

    def number(self, number: int) -> SequenceNumber:
        """Numbers start at 1 or higher, and rise. A message not above `last_admitted()` is ignored."""
        return SequenceNumber(self._native, _unsigned(number, "a message's number", least=1))

    def last_admitted(self) -> int:
        """The last number that the silo has had, or 0."""
        return self._native.last_admitted()

    def last_durable(self) -> int:
        """The last number that the store has, or 0. The source may forget the messages up to it."""
        return self._native.last_durable()


class SiloOptions(TypedDict, total=False):
    checkpoint_interval: float | timedelta
    replies: Literal["before_commit", "after_commit"]
    events: Literal["before_commit", "after_commit"]
    when_owned: Literal["wait", "refuse", "take_over"]
    owner_timeout: float | timedelta
    max_queued: int
    when_full: Literal["block", "reject"]
    max_in_flight: int
    max_batch: int
    max_turns: int
    shards: int
    stall_timeout: float | timedelta


class FailureListener:
    """It lets go of the user's function at close, since the collector cannot see who holds this."""

    def __init__(self, function: Callable[[GrainFailure], object] | None) -> None:
        self.function = function
        self.types_with_integer_keys: set[str] = set()

    def __call__(self, grain_name: str, key: bytes, error: BaseException) -> None:
        text = key.decode("utf-8", "surrogateescape")
        if self.function is not None:
            is_integer = grain_name in self.types_with_integer_keys
            self.function(GrainFailure(grain_name, int(text) if is_integer else text, error))

    def forget(self) -> None:
        self.function = None


class Silo:
    """Hosts grains in this process. Any thread may use it, and leaving a `with` block closes it.

    `store` is an SQLite file in which the grains outlast the process. `device` is a `Bridge`, or the one
    device to use; by default, the best that works. `on_failure` is called on the silo's thread for
    subscribers. `clock` stands in for `time.time`. The other options are those of kw::SiloOptions and
    kw::StoreOptions.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | None = None,
        *,
        device: Target = None,
        on_failure: Callable[[GrainFailure], object] | None = None,
        clock: Callable[[], float] | None = None,
        **options: Unpack[SiloOptions],
    ) -> None:
        self._failures = FailureListener(on_failure)
        functions: dict[str, object] = {}
        if on_failure is not None:
            check_function(on_failure, "on_failure")
            functions["on_failure"] = self._failures
        if clock is not None:
            check_function(clock, "clock")
            functions["clock"] = clock
        self._native = _kernway.open_silo(store, device, {**options, **functions})
        self._rejects = options.get("when_full") == "reject"
        self._lifetime = Lifetime(self._native, "a silo", bool(functions), self._failures.forget)
        weakref.finalize(self, self._lifetime.drop).atexit = False

    def start(self) -> None:
        """Lets the store's messages and timers run, as a first message, flush or snapshot does."""
        self._native.start()

    def producer(self, name: str) -> Producer:
        """The same name gives the same sequence, in later processes too."""
        return Producer(self._native.producer(name))

    def flush(self) -> None:
        """Waits for all messages so far, due timers, all that those cause, and the subscribers."""
        self._native.flush()

    def checkpoint(self) -> None:
        """Waits until the callers' messages so far have run and are durable."""
        self._native.checkpoint()

    def close(self) -> None:
        """Refuses new messages, runs those that it has, commits, and raises if that fails."""
        self._lifetime.end(self._native.close)

    def abandon(self) -> None:
        """Stops as a crash would, and commits nothing more."""
        self._lifetime.end(self._native.abandon)

    def now(self) -> Stamp:
        """A stamp that is greater than all that the silo has given or seen."""
        return Stamp(self._native.now())

    def observe(self, stamp: int) -> None:
        """Makes later stamps greater than one from elsewhere, which is at most a minute ahead."""
        self._native.observe(_unsigned(stamp, "a stamp", least=0))

    def metrics(self) -> str:
        """In Prometheus's text format, by grain type."""
        return self._native.metrics()

    def __enter__(self) -> Silo:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise ArgumentTypeError("a kw.Silo belongs to one process; pickle its grain types instead")


def check_function(function: object, role: str) -> None:
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise ArgumentTypeError(
            f"{role} must be a function that is not async, but is {reprlib.repr(function)}"
        )


def _unsigned(number: Any, what: str, *, least: int) -> int:
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise ArgumentTypeError(f"{what} must be an integer, but is {reprlib.repr(number)}")
    if not least <= number <= LAST_NUMBER:
        raise ArgumentError(f"{what} must be from {least} to {LAST_NUMBER}, but is {reprlib.repr(number)}")
    return operator.index(number)
