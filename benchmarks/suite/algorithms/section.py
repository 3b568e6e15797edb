"""Runs the jobs, and gives their table and goals."""

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..goals import Goal, worst
from ..library import KERNWAY, Library
from ..timing import Timer, extra_mib
from . import columns, numerics, tables
from .job import Job, Kernway
from .peers import Peers

ROWS = [10**7, 10**8]
# A slow side then takes seconds for one run.
MOST_ROUNDS_OF_LARGE_JOBS = 3
GOALS = {
    "filter-map-sum": ("A fused filter, map and sum against OpenMP", 0.9),
    "reduce": ("A reduction against the bandwidth", 0.8),
    "scan": ("A scan against the bandwidth", 0.8),
    "sort": ("A sort against TBB", 3),
    "group-by": ("Grouping against DuckDB", 1),
    "join": ("A join against DuckDB", 1),
    "matmul": ("The matrix product against OpenBLAS", 0.95),
    "fft": ("The Fourier transform against FFTW", 0.5),
}


def _sort_memory(path: Path, count: int) -> float:
    """As a share of the input. It needs a new process, in which no freed memory waits to be used again."""
    kernway = Kernway(Library(path))
    sort = kernway.side("sort int64").run
    kernway.arrays(columns.random_keys(count // 100, "int64"))
    sort()
    (keys,) = kernway.arrays(columns.random_keys(count, "int64"))
    return extra_mib(sort) * 2**20 / int(keys.nbytes)


def measure_algorithms(
    library: Library, peers: Peers, timer: Timer, scale: float, progress: Callable[[str], None]
) -> dict[str, Any]:
    kernway = Kernway(library)
    rows = []

    def measure(jobs: Iterator[Job], timer: Timer) -> None:
        for job in jobs:
            progress(f"  {job.name}, {job.size}")
            rows.append(job.measure(timer))

    small, large = (int(count * scale) for count in ROWS)
    brief = replace(timer, rounds=min(timer.rounds, MOST_ROUNDS_OF_LARGE_JOBS))
    for family in (columns, tables):
        measure(family.jobs(kernway, peers, small), timer)
        measure(family.jobs(kernway, peers, large), brief)
    measure(numerics.jobs(kernway, peers, scale), timer)
    kernway.arrays()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        memory = process.submit(_sort_memory, library.path, large).result()
    return {"peers": peers.descriptions, "missing_peers": peers.missing, "rows": rows, "sort_memory": memory}


def speedup(row: dict[str, Any]) -> float | None:
    return float(row["ms"][row["peer"]] / row["ms"][KERNWAY]) if row["peer"] in row["ms"] else None


def algorithm_goals(results: dict[str, Any]) -> Iterator[Goal]:
    for family, (measure, bound) in GOALS.items():
        ratios = {
            f"{row['job']}, {row['size']}".removeprefix(family).lstrip(", "): ratio
            for row in results["rows"]
            if row["job"].startswith(family) and (ratio := speedup(row)) is not None
        }
        yield worst(f"{measure}, at worst", ratios, bound, True)
    yield Goal("A sort's extra memory against its input", results["sort_memory"], 1.1, False)
