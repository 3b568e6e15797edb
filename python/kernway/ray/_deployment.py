"""Starts, finds and stops the actors of a cluster's shards."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ray

from .._errors import ArgumentError, Error, NotFoundError, TimeoutError
from .._grains import Cluster, GrainType
from .._grains.cluster import require_clusters
from ._actor import ShardActor, ShardStatus
from ._connection import require_ray
from ._options import SiloOptions, checked_text, make_plan, seconds
from ._plan import NAMESPACE, Plan, add_plan, find_plan, remove_plan

if TYPE_CHECKING:
    from typing_extensions import Unpack

_POLL_INTERVAL = 0.05
_ANSWER_TIMEOUT = 5
_ENDED = ("stopped", "failed")
_NO_ACTOR = "it has no actor; `start` makes one"

# A restart waits until its resources are free, so an actor asks for no processor, which tasks could hold. One
# that asks for nothing at all is placed at random.
_DEFAULT_ACTOR_OPTIONS = {"num_cpus": 0, "memory": 64 << 20, "scheduling_strategy": "SPREAD"}


class Deployment:
    """The actors that run a cluster's silos. They outlast this object and this process, until `stop`."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        # An actor that is dead for good loses its name, and only its handle tells why.
        self._made_here: dict[int, Any] = {}

    @property
    def name(self) -> str:
        """The cluster's, in Ray and in the database."""
        return self._plan.name

    @property
    def shards(self) -> int:
        """Their number."""
        return self._plan.shards

    @property
    def token(self) -> str:
        """What clients must show. A `token_file` is read on this machine."""
        return self._plan.token or Path(self._plan.silo["token_file"]).read_text("utf-8-sig").strip()

    def cluster(self, **options: Any) -> Cluster:
        """A new client. The options are `kw.Cluster`'s, and may replace `database`, `token` and `tls_ca`."""
        silo = self._plan.silo
        if tls_ca := silo.get("tls_ca", silo.get("tls_certificate")):
            options.setdefault("tls_ca", tls_ca)
        if "token" not in options:
            options["token"] = self.token
        options.setdefault("database", self._plan.database)
        return Cluster(name=self.name, **options)

    def status(self) -> list[ShardStatus]:
        """Of every shard, in order. It waits up to 5 s for the actors."""
        if not self._is_current():
            return [ShardStatus(shard, "stopped") for shard in range(self.shards)]
        return self._ask("status", range(self.shards), _ANSWER_TIMEOUT)

    def wait(self, timeout: float | timedelta = 300) -> None:
        """Returns when every shard has been seen serving. Raises the reason if one has failed."""
        timeout = seconds("timeout", timeout)
        deadline = time.monotonic() + timeout
        late: Sequence[int] = range(self.shards)
        while True:
            if not self._is_current():
                raise Error(f"the cluster {self.name!r} has been stopped")
            statuses = self._ask("status", late, min(timeout, _ANSWER_TIMEOUT))
            if ended := [each for each in statuses if each.state in _ENDED]:
                raise Error(self._describe(ended))
            statuses = [each for each in statuses if each.state != "serving"]
            if not statuses:
                return
            if time.monotonic() > deadline:
                raise TimeoutError(f"after {timeout:g} s, {self._describe(statuses)}")
            late = [each.shard for each in statuses]
            time.sleep(_POLL_INTERVAL)

    def stop(self, timeout: float | timedelta = 60) -> None:
        """Drains the silos and removes their actors. The grains stay in the database.

        Raises afterwards if a silo did not drain cleanly, or an actor did not answer in time.
        """
        deadline = time.monotonic() + seconds("timeout", timeout)
        if not self._is_current():
            return
        # A shard that had failed before has nothing to drain.
        busy = [each for each in self._drain(range(self.shards), deadline) if each.state not in _ENDED]
        unclean: list[ShardStatus] = []
        while busy and time.monotonic() < deadline:
            time.sleep(_POLL_INTERVAL)
            statuses = self._drain([each.shard for each in busy], deadline)
            unclean += [each for each in statuses if each.state == "failed"]
            busy = [each for each in statuses if each.state not in _ENDED]
        unclean += busy
        self._remove_actors(range(self.shards))
        remove_plan(self._plan)
        if unclean:
            raise Error(f"the cluster has stopped, but not with a clean drain: {self._describe(unclean)}")

    def __repr__(self) -> str:
        return f"<kernway.ray.Deployment {self.name!r} of {self.shards} shards>"

    def __reduce__(self) -> tuple[Any, ...]:
        return connect, (self.name,)

    def _is_current(self) -> bool:
        require_ray()
        return find_plan(self.name) == self._plan

    def _actor(self, shard: int) -> Any:
        try:
            return ray.get_actor(self._plan.actor_name(shard), namespace=NAMESPACE)
        except ValueError:
            return None

    def _ask(self, method: str, shards: Sequence[int], timeout: float) -> list[ShardStatus]:
        statuses, calls = {}, {}
        for shard in shards:
            if actor := self._actor(shard) or self._made_here.get(shard):
                calls[getattr(actor, method).remote()] = shard
            statuses[shard] = ShardStatus(shard, "waiting", reason="" if actor else _NO_ACTOR)
        for call in ray.wait(list(calls), num_returns=len(calls), timeout=timeout)[0] if calls else []:
            shard = calls[call]
            try:
                statuses[shard] = ray.get(call)
            except ray.exceptions.RayError as error:
                # A call also fails when its actor restarts, but that one keeps its name.
                if self._actor(shard) is None:
                    statuses[shard] = ShardStatus(shard, "failed", reason=str(error))
        return list(statuses.values())

    def _drain(self, shards: Sequence[int], deadline: float) -> list[ShardStatus]:
        patience = min(max(deadline - time.monotonic(), _POLL_INTERVAL), _ANSWER_TIMEOUT)
        return self._ask("drain", [shard for shard in shards if self._actor(shard)], patience)

    def _add_actors(self, actor_options: Mapping[str, Any]) -> None:
        plan = self._plan
        actor_class = ray.remote(ShardActor)
        for shard in range(self.shards):
            self._made_here[shard] = actor_class.options(
                name=plan.actor_name(shard),
                namespace=NAMESPACE,
                lifetime="detached",
                get_if_exists=True,
                max_restarts=-1,
                num_gpus=plan.gpus,
                **{**_DEFAULT_ACTOR_OPTIONS, **actor_options},
            ).remote(plan.name, plan.identity, shard)

    def _remove_actors(self, shards: Iterable[int]) -> None:
        for shard in shards:
            # The name is free only when Ray has heard.
            while actor := self._actor(shard):
                ray.kill(actor, no_restart=True)
                time.sleep(0.001)

    def _describe(self, statuses: Sequence[ShardStatus]) -> str:
        first = statuses[0]
        waits = "Ray has no node with room for its actor, or the actor does not answer"
        reason = first.reason or (waits if first.state == "waiting" else "")
        return (
            f"shard {first.shard} of the cluster {self.name!r} "
            f"{'has' if first.state in _ENDED else 'is'} {first.state}"
            + (f", as well as {len(statuses) - 1} more" if len(statuses) > 1 else "")
            + (f": {reason}" if reason else "")
        )


def start(
    grain_types: GrainType | Iterable[GrainType],
    *,
    database: str,
    shards: int,
    name: str = "default",
    gpus: float = 0,
    token: str | None = None,
    first_port: int | None = None,
    liveness_timeout: float | timedelta = 30,
    timeout: float | timedelta = 300,
    actor_options: Mapping[str, Any] | None = None,
    **options: Unpack[SiloOptions],
) -> Deployment:
    """Starts or finds an actor with a silo for each shard, and waits until they all serve.

    `database` is libpq's connection string, and `gpus` is for each shard. Without a `token` or a `token_file`
    it makes a token. `actor_options` go to Ray, and the other options to `kernway silo`. If a new cluster
    cannot start, this raises the reason and leaves no actor. If it runs already, its types and settings must
    be these, and its failed shards start again.
    """
    actor_options = {} if actor_options is None else actor_options
    timeout = seconds("timeout", timeout)
    wanted = make_plan(
        grain_types,
        database=database,
        shards=shards,
        name=name,
        gpus=gpus,
        token=token,
        first_port=first_port,
        liveness_timeout=liveness_timeout,
        actor_options=actor_options,
        silo_options=options,
    )
    require_clusters()
    require_ray()
    while (running := find_plan(name)) is None:
        _check_gpus(wanted)
        if add_plan(wanted):
            return _start_new(Deployment(wanted), actor_options, timeout)
    if differences := running.differences(wanted, compares_token=token is not None):
        raise ArgumentError(
            f"the cluster {name!r} runs already, and {'; '.join(differences)}. "
            f"To change it, first call kernway.ray.connect({name!r}).stop()"
        )
    deployment = Deployment(running)
    deployment._remove_actors(each.shard for each in deployment.status() if each.state in _ENDED)
    deployment._add_actors(actor_options)
    deployment.wait(timeout)
    return deployment


def connect(name: str = "default") -> Deployment:
    """Finds a cluster that `start` has started, from any process. It waits for no shard."""
    checked_text("name", name)
    require_ray()
    plan = find_plan(name)
    if plan is None:
        raise NotFoundError(f"this Ray cluster runs no cluster of grains named {name!r}")
    return Deployment(plan)


def _start_new(deployment: Deployment, actor_options: Mapping[str, Any], timeout: float) -> Deployment:
    try:
        deployment._add_actors(actor_options)
        deployment.wait(timeout)
    except BaseException:
        with suppress(Error):
            deployment.stop(min(timeout, _ANSWER_TIMEOUT))
        raise
    return deployment


def _check_gpus(plan: Plan) -> None:
    """Ray would wait for ever."""
    if plan.gpus == 0:
        return
    counts = [int(node["Resources"].get("GPU", 0)) for node in ray.nodes() if node["Alive"]]
    # A share lies within one GPU, and whole GPUs within one node.
    if plan.gpus < 1:
        room = sum(counts) * math.floor(round(1 / plan.gpus, 6))
    else:
        room = sum(count // int(plan.gpus) for count in counts)
    if room < plan.shards:
        raise ArgumentError(
            f"there are too few GPUs: with gpus={plan.gpus:g}, the {sum(counts)} on Ray's nodes "
            f"have room for {room} shards, not {plan.shards}"
        )
