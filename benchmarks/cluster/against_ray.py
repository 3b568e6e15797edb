#!/usr/bin/env python3
"""Times a cluster beside Ray's actors and the embedded silo, and its recovery. See docs/benchmarks.md."""

import argparse
import os
import signal
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import kernway as kw
import kernway.ray
import numpy as np
import ray
from local_postgres import LocalPostgres
from local_ray import LocalRay
from suite.goals import Goal
from suite.library import BENCHMARKS, BenchmarkError
from suite.report import SCALED, goal_table, number, publish_part, table

from cluster.sides import ActorSide, GrainSide, Load, Side

START = "<!-- make bench-cluster-docs writes from here -->\n"
SHARDS = 3
CHECKPOINT_INTERVAL = 1
# Enough to reach every shard.
PROBED_PLACES = range(32)
IMPATIENT_RAY = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_timeout_ms": 1000,
    "health_check_failure_threshold": 3,
}

SINGLE_CALLS = "Ray's actors, a call for each message"
BATCHED_CALLS = "Ray's actors, in batches"
TELLS = "The cluster, a `tell` for each message"
COLUMNS = "The cluster, `tell_each`"
EMBEDDED = "The embedded silo, `tell_each`"


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def interleave(sides: Mapping[str, Callable[[], list[float]]], rounds: int) -> dict[str, list[float]]:
    """Each side's figures from all rounds. Who goes first rotates."""
    names = list(sides)
    figures: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            figures[name] += sides[name]()
    return figures


class Bench:
    def __init__(self, database: LocalPostgres, rounds: int, scale: float) -> None:
        self._database, self._rounds, self._scale = database, rounds, scale
        self._counter = kw.load(BENCHMARKS / "grains/grains.hpp").grain_type("bench::Counter")
        self.count = self._scaled(1_000_000)

    def _scaled(self, amount: int) -> int:
        return max(round(amount * self._scale), len(PROBED_PLACES))

    @contextmanager
    def cluster(self, name: str, **options: Any) -> Iterator[tuple[kernway.ray.Deployment, GrainSide]]:
        """Its grains exist, and are checked at the end."""
        deployment = kernway.ray.start(
            self._counter,
            database=self._database.connection_string,
            shards=SHARDS,
            name=name,
            checkpoint_interval=CHECKPOINT_INTERVAL,
            device="cpu",
            **options,
        )
        with deployment.cluster() as client:
            side = GrainSide(self.count, client, self._counter)
            side.fill()
            yield deployment, side
            side.check()
        deployment.stop()

    def speeds(self, cluster: GrainSide) -> Iterator[str]:
        with (
            tempfile.TemporaryDirectory() as folder,
            kw.Silo(
                Path(folder) / "grains.db",
                device="cpu",
                checkpoint_interval=CHECKPOINT_INTERVAL,
                replies="after_commit",
            ) as silo,
            self.cluster("early-replies", replies="before_commit") as (_, early),
        ):
            embedded, actors = GrainSide(self.count, silo, self._counter), ActorSide(self.count, SHARDS)
            embedded.fill()
            actors.fill()
            yield from self._rates(cluster, embedded, actors)
            yield self._round_trips(
                {
                    "Ray's actors": actors,
                    'The cluster, with `replies="before_commit"`': early,
                    "The cluster, whose reply waits for the commit": cluster,
                    'The embedded silo, with `replies="after_commit"`': embedded,
                }
            )
            embedded.check()
            actors.check()
            actors.stop()

    def _rates(self, cluster: Side, embedded: Side, actors: Side) -> Iterator[str]:
        def load(messages: int) -> Load:
            places = np.random.default_rng(messages).integers(0, self.count, self._scaled(messages))
            return Load(self.count, places, messages)

        few, some, many = load(5_000), load(1_000_000), load(10_000_000)
        cases = {
            SINGLE_CALLS: (actors, few, False),
            BATCHED_CALLS: (actors, some, True),
            TELLS: (cluster, some, False),
            COLUMNS: (cluster, many, True),
            EMBEDDED: (embedded, many, True),
        }

        def turn(name: str) -> list[float]:
            side, messages, in_bulk = cases[name]
            rate = side.rate(messages, in_bulk=in_bulk)
            progress(f"{name}: {rate:,.0f} a second")
            return [rate]

        figures = interleave({name: partial(turn, name) for name in cases}, self._rounds)
        rates = {name: statistics.median(each) for name, each in figures.items()}
        rows = [
            [
                name,
                "no" if cases[name][0] is actors else "yes",
                f"{len(cases[name][1].keys):,}",
                f"{float(f'{rate:.3g}'):,.0f}",
                f"{number(rate / rates[SINGLE_CALLS])}x",
            ]
            for name, rate in rates.items()
        ]
        yield table(["Side", "Durable", "Messages in a round", "Messages a second", "Ratio"], rows, 2)
        self.goals = [
            Goal(
                "`tell_each` against a call of Ray's for each message",
                rates[COLUMNS] / rates[SINGLE_CALLS],
                100,
                True,
            ),
            Goal("Single tells against the same", rates[TELLS] / rates[SINGLE_CALLS], 100, True),
            Goal(
                "Durable messages against the embedded silo's", rates[COLUMNS] / rates[EMBEDDED], 1 / 3, True
            ),
        ]

    def _round_trips(self, sides: Mapping[str, Side]) -> str:
        places = range(self._scaled(200))
        turns = {name: partial(side.round_trips, places) for name, side in sides.items()}
        rows = [
            [name, *(number(1e6 * share) for share in np.percentile(seconds, [50, 99]))]
            for name, seconds in interleave(turns, self._rounds).items()
        ]
        return table(["A round trip", "p50 µs", "p99 µs"], rows)


def seconds_to_service(kill: Callable[[], None], side: GrainSide) -> float:
    start = time.perf_counter()
    kill()
    side.round_trips(PROBED_PLACES)
    seconds = time.perf_counter() - start
    progress(f"In service again after {seconds:.1f} s")
    return seconds


def kill_silos(deployment: kernway.ray.Deployment, side: GrainSide) -> Iterator[float]:
    for shard in range(SHARDS):
        deployment.wait()
        pid = deployment.status()[shard].pid
        assert pid is not None
        yield seconds_to_service(partial(os.kill, pid, signal.SIGKILL), side)


def kill_nodes(nodes: LocalRay, deployment: kernway.ray.Deployment, side: GrainSide) -> Iterator[float]:
    """All but the head, one after another, if they have a shard."""
    for node in nodes.node_ids[1:]:
        deployment.wait()
        if any(each.node_id == node for each in deployment.status()):
            yield seconds_to_service(partial(nodes.kill_node, node), side)


def measure(rounds: int, scale: float) -> str:
    kills: dict[str, list[float]] = {}
    with LocalPostgres() as database:
        bench = Bench(database, rounds, scale)
        cpu, postgres = kw.Device("cpu"), database.sql("show server_version").split()[0]
        parts = [
            f"{cpu.name}, {cpu.capabilities.max_compute_units} threads for all. Ray {ray.__version__}, "
            f"PostgreSQL {postgres}. Rates are medians of {rounds} interleaved rounds.",
            *([SCALED.format(scale)] if scale != 1 else []),
        ]
        with LocalRay(SHARDS) as nodes, bench.cluster("default-ray") as (deployment, side):
            parts += bench.speeds(side)
            kills["A silo"] = list(kill_silos(deployment, side))
            kills["A node, with Ray's default settings"] = list(kill_nodes(nodes, deployment, side))
        with (
            LocalRay(SHARDS, settings=IMPATIENT_RAY) as nodes,
            bench.cluster("impatient-ray") as (deployment, side),
        ):
            kills["A node, with shortened health checks"] = list(kill_nodes(nodes, deployment, side))
    rows = [[name, ", ".join(f"{each:.1f}" for each in seconds)] for name, seconds in kills.items()]
    parts.append(table(["What is killed", "Seconds to service, for each kill"], rows))
    return "\n\n".join([*parts, *goal_table(bench.goals)]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="by default %(default)s")
    parser.add_argument(
        "--scale", type=float, default=1, help="shrinks the work, to test the benchmark itself"
    )
    parser.add_argument("--publish", action="store_true", help="also put the tables into docs/")
    options = parser.parse_args()
    if options.rounds < 1 or not 0 < options.scale <= 1 or (options.publish and options.scale != 1):
        parser.error("--rounds must be at least 1, and --scale above 0 and at most 1, or 1 with --publish")
    try:
        text = measure(options.rounds, options.scale)
        print(text, end="")
        if options.publish:
            publish_part(START, text)
    except BenchmarkError as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
