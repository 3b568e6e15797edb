#!/usr/bin/env python3
"""Times calls and the import beside Numba's, and looks for copies of an array. See docs/benchmarks.md."""

import argparse
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import kernway as kw
import numba
import numpy as np
from suite.report import number, table
from suite.timing import Timer, extra_mib

SOURCE = """
#include <span>
#include <kernway/kernel.hpp>

KW_KERNEL void saxpy(float a, std::span<const float> x, std::span<float> y) {
  y[kw::global_id()] += a * x[kw::global_id()];
}

KW_KERNEL void repeat(int times, std::span<const float> x, std::span<float> y) {
  for (int n = 0; n < times; ++n) y[kw::global_id()] += x[kw::global_id()];
}

KW_KERNEL void climb(float height, std::span<const float> x, std::span<float> y) {
  const std::size_t i = kw::global_id();
  for (const float goal = y[i] + height; y[i] < goal;) y[i] += x[i];
}
"""


def saxpy(a: float, x: Any, y: Any) -> None:
    for i in numba.prange(len(y)):
        y[i] += a * x[i]


def repeat(times: int, x: Any, y: Any) -> None:
    for i in numba.prange(len(y)):
        for _ in range(times):
            y[i] += x[i]


def climb(height: float, x: Any, y: Any) -> None:
    for i in numba.prange(len(y)):
        goal = y[i] + height
        while y[i] < goal:
            y[i] += x[i]


def call_times(timer: Timer, kernel: kw.Kernel, peer: Any, factor: object, items: int) -> list[float]:
    """Of Kernway and of Numba, in microseconds."""
    calls = 1000 if items < 10_000 else 20
    x, ours, theirs = np.ones(items, np.float32), np.zeros(items, np.float32), np.zeros(items, np.float32)

    def call_kernway() -> None:
        for _ in range(calls):
            kernel(factor, x, ours, items=items, device="cpu")

    def call_numba() -> None:
        for _ in range(calls):
            peer(factor, x, theirs)

    call_kernway()
    call_numba()
    if not np.all(ours == 2 * calls) or not np.array_equal(ours, theirs):
        sys.exit(f"{kernel.name} gives a wrong result")
    times = timer.milliseconds({"Kernway": call_kernway, "Numba": call_numba})
    return [1000 * each / calls for each in times.values()]


def import_times(rounds: int) -> list[float]:
    def milliseconds(package: str) -> float:
        code = (
            f"import time; start = time.perf_counter(); import {package}; print(time.perf_counter() - start)"
        )
        return 1000 * float(subprocess.check_output([sys.executable, "-c", code]))

    runs = [(milliseconds("kernway"), milliseconds("numba")) for _ in range(rounds)]
    return [statistics.median(side) for side in zip(*runs, strict=True)]


def memory_rows(kernel: kw.Kernel, items: int) -> list[list[str]]:
    large, small = np.ones(items, np.float32), np.zeros(1024, np.float32)
    logged, unlogged = kw.Bridge(default_backend="cpu"), kw.Bridge(default_backend="cpu", exactly_once=False)
    uses: dict[str, Callable[[], None]] = {
        "Updated on the CPU": lambda: kernel(1, large, large, items=items, device="cpu"),
        "Read through a bridge": lambda: kernel(1, large, small, items=len(small), device=logged),
        "Updated through a bridge with `exactly_once=False`": lambda: kernel(
            1, large, large, items=items, device=unlogged
        ),
        "Updated through a bridge, which must be able to undo it": lambda: kernel(
            1, large, large, items=items, device=logged
        ),
    }
    rows = [[name, f"{extra_mib(use):.1f}"] for name, use in uses.items()]
    if not large.min() == large.max() == 8 or not np.all(small == 2):
        sys.exit("saxpy gives a wrong result on the large array")
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="by default %(default)s")
    parser.add_argument(
        "--mib", type=int, default=1024, help="the large array's size; by default %(default)s"
    )
    options = parser.parse_args()
    module, timer = kw.compile(SOURCE), Timer(options.rounds)
    compiled = numba.njit(parallel=True)
    with_loop, without_loop = compiled(repeat), compiled(saxpy)
    measures = [
        ("saxpy on 64 floats, us", call_times(timer, module.saxpy, without_loop, 2.0, 64), 1),
        ("A counted loop on 64 floats, us", call_times(timer, module.repeat, with_loop, 2, 64), 1),
        (
            "A loop that data ends, on 64 floats, us",
            call_times(timer, module.climb, compiled(climb), 2.0, 64),
            1,
        ),
        ("saxpy on 2^20 floats, us", call_times(timer, module.saxpy, without_loop, 2.0, 2**20), 1),
        (
            "The counted loop on 2^20 floats, us",
            call_times(timer, module.repeat, with_loop, 2, 2**20),
            1,
        ),
        ("Import, ms", import_times(options.rounds), 1 / 3),
    ]
    rows = [
        [
            name,
            number(ours),
            number(theirs),
            f"{ours / theirs:.2f}",
            f"{goal:.2f}",
            "met" if ours <= goal * theirs else "**missed**",
        ]
        for name, (ours, theirs), goal in measures
    ]
    print(f"{kw.Device('cpu').name}; Numba {numba.__version__}.\n")
    print(table(["Measure", "Kernway", "Numba", "Share", "Goal", "Verdict"], rows), end="\n\n")
    print(
        table([f"An array of {options.mib} MiB", "Extra MiB"], memory_rows(module.saxpy, options.mib << 18))
    )


if __name__ == "__main__":
    main()
