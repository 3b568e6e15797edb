"""Where an algorithm runs, and what it did there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from .._errors import ArgumentTypeError
from .._kernway import algorithms as native

if TYPE_CHECKING:
    from .. import _device

Where: TypeAlias = "_device.Target | Target"


class Target:
    """A device, a queue or a bridge with a setting for algorithms, which take it as `device=`.

    It comes from `without_libraries` or `explain`.
    """

    def __init__(self, device: Where = None) -> None:
        self._native: native.Target = native_target(device)


def native_target(device: Where | native.Target) -> native.Target:
    """What `device=` names."""
    if isinstance(device, Target):
        return device._native
    return device if isinstance(device, native.Target) else native.Target.of(device)


def _wrapped(target: native.Target) -> Target:
    return Target(target)  # type: ignore[arg-type]


def without_libraries(device: Where = None) -> Target:
    """The same device, on which algorithms run Kernway's own kernels even if a vendor's library is there."""
    return _wrapped(native_target(device).without_libraries())


class ExplainedLaunch(NamedTuple):
    """One launch. The bytes are the whole sizes of its buffers, and `library` is what ran in its place."""

    stage: str
    kernel: str
    items: int
    bytes_read: int
    bytes_written: int
    library: str


@dataclass(frozen=True)
class Explanation:
    """What some algorithms did. Printing it gives a table for people."""

    device: str
    launches: tuple[ExplainedLaunch, ...]
    bytes_uploaded: int
    bytes_downloaded: int
    _table: str = field(repr=False)

    def __str__(self) -> str:
        return self._table


def explain(work: Callable[[Target], object], *, device: Where = None) -> Explanation:
    """Calls `work(target)`, and tells what the algorithms did that it called with `device=target`."""
    if not callable(work):
        raise ArgumentTypeError(f"explain: 'work' must be a function of a target, not {type(work).__name__}")
    found = native.explain(native_target(device), lambda target: work(_wrapped(target)))
    launches = (
        ExplainedLaunch(*(getattr(launch, name) for name in ExplainedLaunch._fields))
        for launch in found.launches
    )
    return Explanation(
        found.device, tuple(launches), found.bytes_uploaded, found.bytes_downloaded, str(found)
    )
