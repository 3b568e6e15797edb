"""Runs the twins on a cluster on this machine: PostgreSQL, and a shard on each of three Ray nodes.

With files, it writes what `twins` would. Without, it makes up a million readings, kills a node halfway, and
compares the result with a silo's in this process. `make cluster-demo` runs it in Ray's sandbox.
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import kernway as kw
import kernway.ray
import numpy as np
from local_postgres import LocalPostgres
from local_ray import LocalRay
from numpy.typing import DTypeLike, NDArray


def sorted_rows(twins: kw.Grains) -> NDArray[np.uint64]:
    snapshot = twins.snapshot()
    rows = np.column_stack([snapshot.keys, snapshot.states["count"], snapshot.states["checksum"]])
    return rows[np.argsort(snapshot.keys)]


def show(deployment: kernway.ray.Deployment) -> None:
    for each in deployment.status():
        print(f"  shard {each.shard} is {each.state} at {each.address}", flush=True)


@contextmanager
def local_cluster(twin: kw.GrainType) -> Iterator[tuple[LocalRay, kernway.ray.Deployment]]:
    print("Starting PostgreSQL and three Ray nodes", flush=True)
    with LocalPostgres() as database, LocalRay(nodes=3) as nodes:
        deployment = kernway.ray.start(twin, database=database.connection_string, shards=3, name="twins")
        show(deployment)
        yield nodes, deployment
        deployment.stop()


def demonstrate(twin: kw.GrainType) -> None:
    chance = np.random.default_rng(1)
    keys = chance.integers(0, 100_000, 1_000_000, np.uint64)
    values = chance.integers(-1000, 1000, len(keys), np.int32)
    half = len(keys) // 2

    with local_cluster(twin) as (nodes, deployment), deployment.cluster() as cluster:
        twins = kw.Grains(cluster, twin)
        twins.tell_each(keys[:half], values[:half])
        print(f"Killing a node after {half:,} readings; Ray takes some seconds to notice", flush=True)
        nodes.kill_node(nodes.node_ids[-1])
        twins.tell_each(keys[half:], values[half:])
        rows = sorted_rows(twins)
        show(deployment)

    with kw.Silo() as silo:
        twins = kw.Grains(silo, twin)
        twins.tell_each(keys, values)
        if not np.array_equal(rows, sorted_rows(twins)):
            sys.exit("The cluster's twins differ from those of a single silo")
    print(f"{len(rows):,} twins have counted {rows[:, 1].sum():,} readings, exactly as in a single silo")


def read_column(file: Path, dtype: DTypeLike) -> NDArray[np.integer]:
    with file.open("rb") as data:
        try:
            column: NDArray[np.integer] = np.lib.format.read_array(data)
        except ValueError as error:
            raise ValueError(f"'{file}' is no .npy file of numbers: {error}") from None
    if column.ndim != 1 or column.dtype.newbyteorder("=") != dtype:
        raise ValueError(f"'{file}' must be a column of {np.dtype(dtype)}, not {column.dtype} {column.shape}")
    return column.astype(dtype, copy=False)


def run_files(twin: kw.GrainType, keys_file: Path, values_file: Path, out: Path) -> None:
    keys, values = read_column(keys_file, np.uint64), read_column(values_file, np.int32)
    if len(keys) != len(values):
        raise ValueError(f"there are {len(keys)} keys, but {len(values)} values")
    if out.is_dir() or not out.parent.is_dir():
        raise ValueError(f"the output '{out}' must be a file in a folder that exists")
    if out.exists() and (out.samefile(keys_file) or out.samefile(values_file)):
        raise ValueError(f"the output '{out}' would replace an input")
    with local_cluster(twin) as (_, deployment), deployment.cluster() as cluster:
        twins = kw.Grains(cluster, twin)
        twins.tell_each(keys, values)
        rows = sorted_rows(twins)
    with out.open("wb") as file:
        np.save(file, rows)
    print(f"Wrote {len(rows):,} twins to {out}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, usage="%(prog)s [KEYS.npy VALUES.npy OUT.npy]")
    parser.add_argument("files", nargs="*", type=Path, help=argparse.SUPPRESS)
    files = parser.parse_args().files
    if len(files) not in (0, 3) or Path() in files:
        parser.error("give all three files, or none")
    try:
        twin = kw.load(Path(__file__).with_name("twin.hpp")).Twin
        if files:
            run_files(twin, *files)
        else:
            demonstrate(twin)
    except (kw.Error, OSError, ValueError) as error:
        sys.exit(f"twins: {error}")


if __name__ == "__main__":
    main()
