from __future__ import annotations

import os
import weakref
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from .. import _kernway
from .._errors import ArgumentError, ArgumentTypeError, UnsupportedError
from .lifetime import Lifetime
from .silo import FailureListener, GrainFailure, Producer, check_function

if TYPE_CHECKING:
    from typing_extensions import Unpack


class ClusterOptions(TypedDict, total=False):
    name: str
    max_queued_mb: int
    when_full: Literal["block", "reject"]
    stall_timeout: float | timedelta


class Cluster:
    """A client of the silos that hold a cluster's shards. `Grains` takes it in place of a `Silo`.

    Give libpq's connection string for the cluster's `database`, or the `address` of a silo that stands alone.
    It waits until a shard answers. The options are those of kw::ClusterOptions. Any thread may use it, and
    leaving a `with` block closes it. It pickles as its options, secrets included; a copy is a new client.
    """

    def __init__(
        self,
        *,
        database: str | None = None,
        address: str | None = None,
        token: str | None = None,
        tls_ca: str | os.PathLike[str] | None = None,
        on_failure: Callable[[GrainFailure], object] | None = None,
        **options: Unpack[ClusterOptions],
    ) -> None:
        require_clusters()
        _check_secret(database, "database")
        _check_secret(token, "token")
        given = {"database": database, "address": address, "token": token, "tls_ca": tls_ca}
        self._options = {**options, **{name: value for name, value in given.items() if value is not None}}
        self._failures = FailureListener(on_failure)
        functions: dict[str, object] = {}
        if on_failure is not None:
            check_function(on_failure, "on_failure")
            functions["on_failure"] = self._failures
        self._native = _kernway.Cluster.connect({**self._options, **functions})
        self._rejects = options.get("when_full") == "reject"
        # Closing waits for the network, for which the collector must not.
        self._lifetime = Lifetime(self._native, "a cluster's client", True, self._failures.forget)
        weakref.finalize(self, self._lifetime.drop).atexit = False
        if tls_ca:
            self._options["tls_ca"] = Path(os.fsdecode(tls_ca)).absolute()

    @property
    def shards(self) -> int:
        """How many the cluster has."""
        return self._native.shards()

    def producer(self, name: str) -> Producer:
        """The same name gives the same sequence, in other processes too.

        Its `last_durable()` rises at each `checkpoint`, `flush` and `close`.
        """
        return Producer(self._native.producer(name))

    def checkpoint(self) -> None:
        """Waits until this client's messages so far have run and are durable."""
        self._native.checkpoint()

    def flush(self) -> None:
        """Waits as `checkpoint` does, then for the messages that those cause, and for the subscribers."""
        self._native.flush()

    def close(self) -> None:
        """Refuses new messages, makes the others durable, and raises if that fails. The silos go on."""
        self._lifetime.end(self._native.close)

    def abandon(self) -> None:
        """Stops as a crash would: messages that are not durable may or may not run."""
        self._lifetime.end(self._native.abandon)

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_cluster, ({**self._options, "on_failure": self._failures.function},)

    def __repr__(self) -> str:
        name = f" {self._options['name']!r}" if "name" in self._options else ""
        address = self._options.get("address")
        return f"<kernway.Cluster{name} {f'at {address}' if address else f'with shards={self.shards}'}>"


def require_clusters() -> None:
    if not hasattr(_kernway, "Cluster"):
        raise UnsupportedError(
            "this copy of Kernway was built without clusters; build it with -DKERNWAY_BUILD_CLUSTER=ON, "
            "which needs gRPC and libpq"
        )


def _check_secret(value: object, name: str) -> None:
    """The errors for other options quote the value."""
    if not isinstance(value, str | None):
        raise ArgumentTypeError(f"{name} must be a string, but is of type {type(value).__name__}")
    if value and "\0" in value:
        raise ArgumentError(f"{name} must be free of null characters")


def _unpickle_cluster(options: dict[str, Any]) -> Cluster:
    return Cluster(**options)
