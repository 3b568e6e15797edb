"""The counters of benchmarks/grains, as grains and as Ray's actors, each beside a model of its states."""

import time
from collections.abc import Iterable
from typing import Any

import kernway as kw
import numpy as np
import ray
from numpy.typing import NDArray
from suite.library import BenchmarkError

Words = NDArray[np.uint64]

FACTOR = 31
MASK = 2**64 - 1
# Odd, so that no two places have one key.
SPREAD = np.uint64(0x9E3779B97F4A7C15)
BATCH = 50_000


def keys_at(places: Any) -> Words:
    return np.asarray(places, np.uint64) * SPREAD


class Load:
    """Messages to `count` counters, and what they make of any state: checksum * factor + addend."""

    def __init__(self, count: int, places: NDArray[Any], seed: int) -> None:
        self.keys = keys_at(places)
        self.values = np.random.default_rng(seed).integers(0, 1000, len(places), np.int32)
        self.counts = np.bincount(places, minlength=count).astype(np.uint64)
        order = np.argsort(places, kind="stable")
        later = np.cumsum(self.counts)[places[order]] - np.arange(1, len(places) + 1, dtype=np.uint64)
        self.factors = np.uint64(FACTOR) ** self.counts
        self.addends = np.zeros(count, np.uint64)
        np.add.at(
            self.addends, places[order], self.values[order].astype(np.uint64) * np.uint64(FACTOR) ** later
        )


class Side:
    """`count` counters, all of which exist after `fill`."""

    def __init__(self, count: int) -> None:
        self._counts, self._checksums = np.zeros((2, count), np.uint64)

    def fill(self) -> None:
        self.rate(Load(len(self._counts), np.arange(len(self._counts)), 0), in_bulk=True)

    def rate(self, load: Load, *, in_bulk: bool) -> float:
        """In messages a second."""
        start = time.perf_counter()
        self._send(load.keys, load.values, in_bulk)
        seconds = time.perf_counter() - start
        self._counts += load.counts
        self._checksums = self._checksums * load.factors + load.addends
        return len(load.keys) / seconds

    def round_trips(self, places: Iterable[int]) -> list[float]:
        """Asks one counter after another, and returns the seconds that each took."""
        seconds = []
        for place in places:
            key = place * int(SPREAD) & MASK
            start = time.perf_counter()
            reply = self._ask(key, 1)
            seconds.append(time.perf_counter() - start)
            self._counts[place] += 1
            self._checksums[place] = (int(self._checksums[place]) * FACTOR + 1) & MASK
            if reply != self._checksums[place]:
                raise BenchmarkError(f"{type(self).__name__} gives a wrong reply")
        return seconds

    def check(self) -> None:
        expected = np.stack([keys_at(np.arange(len(self._counts))), self._counts, self._checksums], axis=1)
        found = self._states()
        if not np.array_equal(found[np.argsort(found[:, 0])], expected[np.argsort(expected[:, 0])]):
            raise BenchmarkError(f"{type(self).__name__} has wrong states")

    def _send(self, keys: Words, values: NDArray[np.int32], in_bulk: bool) -> None:
        raise NotImplementedError

    def _ask(self, key: int, value: int) -> int:
        raise NotImplementedError

    def _states(self) -> Words:
        """A row for each counter: its key, its count and its checksum."""
        raise NotImplementedError


class GrainSide(Side):
    def __init__(self, count: int, silo: kw.Silo | kw.Cluster, counter: kw.GrainType) -> None:
        super().__init__(count)
        self._silo = silo
        self._grains = kw.Grains(silo, counter)
        self._probe = counter.Probe

    def _send(self, keys: Words, values: NDArray[np.int32], in_bulk: bool) -> None:
        if in_bulk:
            self._grains.tell_each(keys, values)
        else:
            for key, value in zip(keys.tolist(), values.tolist(), strict=True):
                self._grains.tell(key, value)
        self._silo.checkpoint()

    def _ask(self, key: int, value: int) -> int:
        return int(self._grains.ask(key, self._probe(value)).get())

    def _states(self) -> Words:
        snapshot = self._grains.snapshot()
        states = snapshot.states["state"]
        return np.stack([snapshot.keys, states["count"], states["checksum"]], axis=1)


def _actor_class() -> Any:
    # A local class travels to Ray's workers with its code.
    class Counters:
        def __init__(self) -> None:
            self.states: dict[int, list[int]] = {}

        def take(self, key: int, value: int) -> int:
            state = self.states.setdefault(key, [0, 0])
            state[0] += 1
            state[1] = (state[1] * FACTOR + value) & MASK
            return state[1]

        def take_each(self, keys: Words, values: NDArray[np.int32]) -> None:
            states = self.states
            for key, value in zip(keys.tolist(), values.tolist(), strict=True):
                if (state := states.get(key)) is None:
                    state = states[key] = [0, 0]
                state[0] += 1
                state[1] = (state[1] * FACTOR + value) & MASK

        def rows(self) -> Words:
            return np.array([(key, *state) for key, state in self.states.items()], np.uint64).reshape(-1, 3)

    return ray.remote(Counters).options(num_cpus=0.1, scheduling_strategy="SPREAD")


class ActorSide(Side):
    """An actor for each shard, with its counters in a dict. No call waits for an earlier one."""

    def __init__(self, count: int, shards: int) -> None:
        super().__init__(count)
        self._actors = [_actor_class().remote() for _ in range(shards)]

    def _send(self, keys: Words, values: NDArray[np.int32], in_bulk: bool) -> None:
        actors, shards = self._actors, len(self._actors)
        if not in_bulk:
            messages = zip(keys.tolist(), values.tolist(), strict=True)
            ray.get([actors[key % shards].take.remote(key, value) for key, value in messages])
            return
        calls = []
        for start in range(0, len(keys), BATCH * shards):
            part = slice(start, start + BATCH * shards)
            owners = keys[part] % shards
            for shard, actor in enumerate(actors):
                calls.append(
                    actor.take_each.remote(keys[part][owners == shard], values[part][owners == shard])
                )
        ray.get(calls)

    def _ask(self, key: int, value: int) -> int:
        return int(ray.get(self._actors[key % len(self._actors)].take.remote(key, value)))

    def _states(self) -> Words:
        return np.concatenate(ray.get([actor.rows.remote() for actor in self._actors]))

    def stop(self) -> None:
        for actor in self._actors:
            ray.kill(actor)
