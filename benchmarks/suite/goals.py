"""Judges a run's results against the project's goals."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

from .library import KERNWAY, UNCHECKED

Results = dict[str, Any]

EIGHT = ["saxpy", "black-scholes", "mandelbrot", "nbody", "stencil", "matmul", "histogram", "csr"]
FURTHER = ["particles", "blur", "softmax", "monte-carlo", "haversine", "kmeans", "reduction"]


@dataclass(frozen=True)
class Goal:
    measure: str
    # None if this run left out something that it needs.
    value: float | None
    bound: float
    is_least: bool
    unit: str = "x"
    remark: str = ""

    @property
    def verdict(self) -> str:
        if self.value is None:
            return "not measured"
        return (
            "met" if (self.value >= self.bound if self.is_least else self.value <= self.bound) else "missed"
        )


def best_peer(times: dict[str, float]) -> str | None:
    return min(times.keys() - {KERNWAY, UNCHECKED}, key=times.__getitem__, default=None)


def speedups(results: Results, names: list[str], side: str | None = None) -> dict[str, float]:
    """Of Kernway over `side`, or else over the best peer. Empty unless every workload has one."""
    ratios = {}
    for name in names:
        times = results.get("workloads", {}).get(name, {}).get("ms", {})
        if (other := side or best_peer(times)) not in times:
            return {}
        ratios[name] = times[other] / times[KERNWAY]
    return ratios


def _mean(ratios: dict[str, float]) -> float | None:
    return geometric_mean(ratios.values()) if ratios else None


def worst(measure: str, values: dict[str, float], bound: float, is_least: bool, unit: str = "x") -> Goal:
    name = (min if is_least else max)(values, key=values.__getitem__, default="")
    return Goal(measure, values.get(name), bound, is_least, unit, name if len(values) > 1 else "")


def _speed_goals(results: Results) -> Iterator[Goal]:
    eight, further = speedups(results, EIGHT), speedups(results, FURTHER, "g++")
    yield Goal("The eight workloads against each one's best peer, geometric mean", _mean(eight), 1, True)
    yield worst("The worst of them", eight, 0.8, True)
    yield worst("The tiled matrix product against its best peer", speedups(results, ["matmul"]), 1.5, True)
    yield Goal("The further workloads against g++, geometric mean", _mean(further), 2.5, True)
    yield worst("The worst of them", further, 1, True)
    unchecked = _mean(speedups(results, EIGHT + FURTHER, UNCHECKED))
    yield Goal("Time with checks against without, geometric mean", unchecked and 1 / unchecked, 1.1, False)


def _runtime_goals(results: Results) -> Iterator[Goal]:
    launch = results.get("launch", {})
    us = launch.get("us", {})
    empty = max(us["one_item"], us["many_items"]) / us["libgomp"] if "libgomp" in us else None
    yield Goal("An empty launch and wait against an empty libgomp region", empty, 1, False)
    # The two clocks whose difference this is are not read at the same instant.
    yield Goal(
        "CPU time of the idle pool in a second", launch.get("idle_cpu_ms_per_second"), 0.05, False, " ms"
    )
    first = {
        name: ms[KERNWAY] / ms["Numba"] for name, ms in results.get("compile", {}).items() if "Numba" in ms
    }
    yield worst("A first compile against Numba's, at worst", first, 0.4, False)


def _growth_goals(results: Results) -> Iterator[Goal]:
    rows = {name: row for name, row in results.get("growth", {}).items() if "skipped" not in row}
    slowing = {name: row["large"]["ns_per_item"] / row["small"]["ns_per_item"] for name, row in rows.items()}
    huge = {name for name, row in rows.items() if row["large"]["items"] > 2**32}
    tenfold = {name: ratio for name, ratio in slowing.items() if name not in huge}
    yield worst("Time per item at ten times the size, at worst", tenfold, 1.25, False)
    yield worst("Time per item past 2^32 items", {name: slowing[name] for name in huge}, 1.25, False)
    extra = {name: row["large"]["extra_mib"] for name, row in rows.items()}
    yield Goal(
        "Memory beyond the buffers at those sizes", max(extra.values(), default=None), 1, False, " MiB"
    )


def goals(results: Results) -> list[Goal]:
    return [*_speed_goals(results), *_runtime_goals(results), *_growth_goals(results)]
