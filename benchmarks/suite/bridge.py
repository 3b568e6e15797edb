"""The bridge's section: runs kernway-bridge-bench on each device, and gives its tables and goals."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .goals import Goal, worst
from .library import BenchmarkError

Figures = dict[str, float]
Row = dict[str, Any]


@dataclass(frozen=True)
class Measure:
    title: str
    headings: dict[str, str]
    result_heading: str
    result: Callable[[Figures], float]
    goal: str
    bound: float
    unit: str
    # The rows that the goal is about.
    device: str | None = None
    case: str | None = None
    is_least: bool = False


MEASURES = {
    "launch": Measure(
        "A launch and its wait",
        {"device_us": "`kw::Device` µs", "bridge_us": "`kw::Bridge` µs"},
        "Added µs",
        lambda row: row["bridge_us"] - row["device_us"],
        "The bridge's addition to a launch on the CPU",
        1,
        " µs",
        device="cpu",
    ),
    "chain": Measure(
        "A chain of 100 launches in place",
        {
            "device_us": "`kw::Device` µs",
            "unguarded_us": "`exactly_once = false` µs",
            "exactly_once_us": "Default µs",
        },
        "Cost %",
        lambda row: 100 * (row["exactly_once_us"] / row["unguarded_us"] - 1),
        "The cost of exactly-once on a chain of 1 Mi floats",
        10,
        "%",
        case="1 Mi floats",
    ),
    "isolation": Measure(
        "A round trip to a worker",
        {"inside_us": "In the process µs", "isolated_us": "Isolated µs"},
        "Added µs",
        lambda row: row["isolated_us"] - row["inside_us"],
        "Isolation's addition to a launch and its wait",
        20,
        " µs",
        case="an empty kernel",
    ),
    "batching": Measure(
        "A request",
        {
            "in_turn_us": "A launch each, in turn µs",
            "queued_us": "A launch each, queued µs",
            "batched_us": "Batched µs",
        },
        "Gain",
        lambda row: min(row["in_turn_us"], row["queued_us"]) / row["batched_us"],
        "Batching against a launch for each request, on OpenCL",
        10,
        "x",
        device="opencl",
        is_least=True,
    ),
    "restart": Measure(
        "From SIGKILL of a worker to the next answer",
        {"median_ms": "Median ms", "worst_ms": "Worst ms", "driver_ms": "The driver's start ms"},
        "Worst beyond that ms",
        lambda row: max(row["worst_ms"] - row["driver_ms"], 0),
        "A killed worker's return, beyond the driver's start",
        1000,
        " ms",
    ),
    "memory": Measure(
        "Peak resident memory",
        {"early_mib": "By 100,000 launches MiB", "late_mib": "By 1,000,000 MiB"},
        "Growth MiB",
        lambda row: row["late_mib"] - row["early_mib"],
        "Memory's growth over a million launches",
        1,
        " MiB",
    ),
}


def measure_bridge(build: Path, devices: list[str], rounds: int, scale: float) -> list[Row]:
    rows: list[Row] = []
    for device in devices:
        done = subprocess.run(
            [build / "bin/kernway-bridge-bench", str(rounds), str(scale)],
            env=os.environ | {"KERNWAY_TEST_DEVICE": device},
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            raise BenchmarkError(f"the bridge fails on {device}: {done.stderr.strip()}")
        rows += map(json.loads, done.stdout.splitlines())
    return rows


def bridge_tables(rows: list[Row]) -> Iterator[tuple[list[str], list[list[str | float]]]]:
    for name, measure in MEASURES.items():
        cells = [
            [
                row["case"],
                row["device"],
                *map(row["figures"].get, measure.headings),
                measure.result(row["figures"]),
            ]
            for row in rows
            if row["measure"] == name
        ]
        yield [measure.title, "Device", *measure.headings.values(), measure.result_heading], cells


def bridge_goals(rows: list[Row]) -> Iterator[Goal]:
    for name, measure in MEASURES.items():
        values = {
            f"{row['device']}, {row['case']}": measure.result(row["figures"])
            for row in rows
            if row["measure"] == name
            and measure.device in {None, row["device"]}
            and measure.case in {None, row["case"]}
        }
        yield worst(measure.goal, values, measure.bound, measure.is_least, measure.unit)
