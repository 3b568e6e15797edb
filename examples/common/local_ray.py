"""A Ray cluster of several nodes on this machine, for programs that ray_sandbox.py runs."""

import logging
import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from ray_sandbox import require_sandbox


def _children_of(process: int) -> Iterator[int]:
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(FileNotFoundError, ProcessLookupError):
            if int(file.read_bytes().rpartition(b")")[2].split()[1]) == process:
                yield int(file.parent.name)


def _freeze(process: int) -> Iterator[int]:
    """Stops it and its descendants, parents first so that none is missed, and yields their ids."""
    with suppress(ProcessLookupError):
        os.kill(process, signal.SIGSTOP)
        yield process
        for child in _children_of(process):
            yield from _freeze(child)


def _send(processes: Sequence[int], number: signal.Signals) -> None:
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process, number)


class LocalRay:
    """Starts the nodes and connects this process to the first, the head, for a `with` block.

    `gpus` are only a number in each node's accounts. `settings` are Ray's system configuration.
    """

    def __init__(
        self,
        nodes: int = 3,
        *,
        cpus: int = 2,
        gpus: int = 0,
        object_store_mb: int = 100,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self._count = nodes
        self._each = {"num_cpus": cpus, "num_gpus": gpus, "object_store_memory": object_store_mb << 20}
        self._settings = {
            # Each of these costs every node seconds of processor time.
            "enable_worker_prestart": False,
            "prestart_worker_first_driver": False,
            "enable_metrics_collection": False,
            **(settings or {}),
        }
        self._nodes: dict[str, Any] = {}

    def __enter__(self) -> Self:
        require_sandbox()
        import ray
        from ray.cluster_utils import Cluster

        with ExitStack() as stack:
            self._cluster: Any = Cluster(shutdown_at_exit=False)
            stack.callback(self._kill_all)
            self._added = 0
            self.add_node(include_dashboard=False, _system_config=self._settings)
            for _ in range(1, self._count):
                self.add_node()
            stack.callback(ray.shutdown)
            ray.init(address=self._cluster.address, logging_level=logging.ERROR)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def node_ids(self) -> list[str]:
        """Of those that have not been killed. The head's is the first."""
        return list(self._nodes)

    def add_node(self, **options: Any) -> str:
        """Returns its id. Each node has a loopback address of its own."""
        require_sandbox()
        self._added += 1
        address = f"127.0.0.{self._added}"
        node = self._cluster.add_node(node_ip_address=address, resources={"TPU": 0}, **self._each, **options)
        self._nodes[node.node_id] = node
        return str(node.node_id)

    def kill_node(self, node_id: str) -> None:
        """As a power cut would: none of its processes sees another end."""
        _send(self._freeze_node(node_id), signal.SIGKILL)
        self._cluster.remove_node(self._nodes.pop(node_id), allow_graceful=False)

    @contextmanager
    def paused(self, node_id: str) -> Iterator[None]:
        """Stops every process of the node, for the length of a `with` block."""
        processes = self._freeze_node(node_id)
        try:
            yield
        finally:
            _send(processes, signal.SIGCONT)

    def _freeze_node(self, node_id: str) -> list[int]:
        started = [each.process for kind in self._nodes[node_id].all_processes.values() for each in kind]
        return [process for root in started if root.poll() is None for process in _freeze(root.pid)]

    def _kill_all(self) -> None:
        for node_id in reversed(self.node_ids):
            self.kill_node(node_id)
        self._cluster.shutdown()
