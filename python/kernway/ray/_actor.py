"""The Ray actor that keeps one shard's silo running."""

from __future__ import annotations

import os
import sys
import threading
import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal

import ray

from ._plan import Plan, find_plan
from ._silo_process import SiloProcess, starting_silo

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 8
# What the silo's error says when it gets no connection to the database.
_NO_DATABASE = ("cannot reach the store", "authentication failed")


@dataclass(frozen=True)
class ShardStatus:
    """Where a shard's silo is, and how it does.

    It is `waiting` while no actor answers, as when Ray looks for a node. `reason` tells why it has `failed`,
    or why its last try at `starting` did.
    """

    shard: int
    state: Literal["waiting", "starting", "serving", "draining", "stopped", "failed"]
    node_id: str = ""
    pid: int = 0
    address: str = ""
    http_address: str = ""
    reason: str = ""


class ShardActor:
    """Once its silo has served, it ends with it, and leaves the restart to Ray.

    It never starts a second silo then, which could take the shard back from a successor.
    """

    def __init__(self, name: str, identity: str, shard: int) -> None:
        context = ray.get_runtime_context()
        with warnings.catch_warnings():
            # Ray warns of a deprecated call of its own.
            warnings.simplefilter("ignore")
            self._is_restart = context.was_current_actor_reconstructed
        self._status = ShardStatus(shard, "starting", context.get_node_id())
        self._silo: SiloProcess | None = None
        self._is_stopping = threading.Event()
        self._lock = threading.Lock()
        # An actor whose constructor raises is dead for good.
        threading.Thread(target=self._run, args=(name, identity), daemon=True).start()

    def status(self) -> ShardStatus:
        return self._status

    def drain(self) -> ShardStatus:
        with self._lock:
            self._is_stopping.set()
            if self._silo is not None:
                self._silo.drain()
            if self._status.state in ("starting", "serving"):
                self._status = replace(self._status, state="draining")
            return self._status

    def _set(self, **changes: Any) -> None:
        with self._lock:
            if self._is_stopping.is_set() and changes.get("state") == "serving":
                changes["state"] = "draining"
            self._status = replace(self._status, **changes)

    def _run(self, name: str, identity: str) -> None:
        try:
            plan = find_plan(name)
            if plan is None or plan.identity != identity:
                self._set(state="stopped")
            elif silo := self._start(plan):
                self._serve(silo, plan)
        except ray.exceptions.RayError as error:
            self._exit(str(error))
        except Exception as error:
            if self._silo is not None:
                self._silo.drain()
            self._set(state="failed", reason=f"{type(error).__name__}: {error}")

    def _start(self, plan: Plan) -> SiloProcess | None:
        """A first start has a caller to hear of its failure. A restart has none, and so tries again."""
        tries, pause, failing_for = 0, _FIRST_PAUSE, 0.0
        while not self._is_stopping.is_set():
            self._exit_if_replaced()
            with starting_silo(plan, self._status.shard, ray.util.get_node_ip_address()) as silo:
                with self._lock:
                    self._silo = silo
                    if self._is_stopping.is_set():
                        silo.drain()
                if silo.wait_until_serving():
                    return silo
            _, reason = silo.outcome()
            tries += 1
            if self._is_stopping.is_set():
                break
            lacks_database = any(words in reason for words in _NO_DATABASE)
            if not self._is_restart or (failing_for >= plan.liveness_timeout and not lacks_database):
                self._set(state="failed", reason=reason)
                return None
            failing_for = 0 if lacks_database else failing_for + pause
            self._set(reason=f"try {tries} has failed: {reason}")
            self._is_stopping.wait(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
        self._set(state="stopped")
        return None

    def _serve(self, silo: SiloProcess, plan: Plan) -> None:
        self._set(
            state="serving", pid=silo.pid, address=silo.address, http_address=silo.http_address, reason=""
        )
        silo.watch(plan.liveness_timeout)
        status, reason = silo.outcome()
        if not self._is_stopping.is_set():
            self._exit(reason)
        gone = {"pid": 0, "address": "", "http_address": ""}
        self._set(state="failed" if status else "stopped", reason=reason if status else "", **gone)

    def _exit_if_replaced(self) -> None:
        """Ray replaces a living actor only when it has given up on the actor's node."""
        if not any(node["Alive"] and node["NodeID"] == self._status.node_id for node in ray.nodes()):
            self._exit("Ray has given up on this node")

    def _exit(self, reason: str) -> None:
        print(f"kernway: Ray will restart shard {self._status.shard}: {reason}", file=sys.stderr, flush=True)
        # Ray does not restart an actor that leaves by exit_actor.
        os._exit(1)
