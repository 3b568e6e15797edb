"""The exceptions. They mirror the C++ library's, and pickle with their attributes."""

import builtins
from dataclasses import dataclass
from typing import Literal


class Error(Exception):
    """The base of every exception that Kernway raises."""


class ArgumentError(Error, ValueError):
    """An argument or an option has a value that will not do."""


class ArgumentTypeError(Error, TypeError):
    """An argument or an option has a type that will not do, is missing, or is unknown."""


class NotFoundError(Error, AttributeError, KeyError):
    """A module has nothing of that name."""

    # KeyError's would put the message in quotes.
    __str__ = Exception.__str__


class SourceNotFoundError(Error, FileNotFoundError):
    """There is no file at the path given to `kw.load`."""


class CompileError(Error):
    """The source is not valid, or leaves the kernel language. The message holds the diagnostics."""


class CompileWarning(UserWarning):
    """What the compiler printed although it succeeded."""


class KernelError(Error):
    """A running kernel used a bad index or pointer, divided by zero or failed an assertion.

    `file`, `line` and `column` tell where, and `item` is the global id of the item at fault.
    """

    file: str = ""
    line: int = 0
    column: int = 0
    item: tuple[int, int, int] = (0, 0, 0)


@dataclass(frozen=True)
class FindingSite:
    """Where an item took part in a finding."""

    file: str
    line: int
    column: int
    item: tuple[int, int, int]


@dataclass(frozen=True)
class Finding:
    """One fault that the checker found. `sites` has both sides of a race, a barrier or a read and its use."""

    kind: Literal[
        "race",
        "uninitialised_read",
        "divergent_barrier",
        "wrong_mask",
        "misaligned_access",
        "bad_index",
        "failed_check",
    ]
    message: str
    sites: tuple[FindingSite, ...]


class CheckError(KernelError):
    """The checker has `findings`. `is_complete` is false if there were more than a launch reports."""

    findings: tuple[Finding, ...] = ()
    is_complete: bool = True


class UnsupportedError(Error):
    """The device lacks something that the kernel or its launch needs. Nothing has run."""


class DeviceError(Error):
    """A device or its driver failed. `failure_class` tells how, and `effect` whether the work had begun."""

    failure_class: Literal["transient", "resource", "kernel_bug", "device_lost"] = "transient"
    effect: Literal["not_started", "may_have_written"] = "not_started"


class OutOfMemoryError(DeviceError, MemoryError):
    """The device or the host has too little memory."""

    failure_class = "resource"


class TimeoutError(DeviceError, builtins.TimeoutError):
    """Something took longer than it was allowed to."""


class CancelledError(DeviceError):
    """The work was called off, by a reset or by its owner."""


class QueueFullError(Error):
    """A request was turned away, and has not run."""


class DroppedError(QueueFullError):
    """A ring dropped the message to make room for a newer one."""


class StoreError(Error):
    """A silo's store cannot be opened, read or written."""


class OwnershipError(StoreError):
    """Another silo owns the store. This one commits nothing more."""


class LayoutError(StoreError):
    """The store holds a grain type with another layout, and no migration takes that."""


class DuplicateError(Error):
    """The silo already had this numbered message, so it did not run again, and its reply is gone."""


class UnreachableError(Error, ConnectionError):
    """A shard of a cluster cannot be reached, or does not answer."""


class AuthenticationError(Error):
    """A silo has refused the token."""
