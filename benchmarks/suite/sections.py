"""The measurements. Each section returns plain data, which goes into the results under its name."""

import ctypes
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .algorithms.peers import Peers
from .algorithms.section import measure_algorithms
from .bridge import measure_bridge
from .grains import measure_grains
from .library import BENCHMARKS, KERNWAY, UNCHECKED, Contest, Library, Run, Workload
from .peers import NativePeer, NumbaPeer, Peer, Workshop
from .timing import Timer, extra_mib, others_cpu_seconds, seconds_of, wait_until_threads_sleep

MEBI = 1 << 20
NOTHING = Workload("nothing", "probe_kernels.hpp", "nothing", "")
# Both of Kernway's histograms meet the peers' one, whose bins are privatised by hand.
PEERS_KERNELS = {"histogram_shared": "histogram"}
# The workloads whose size is a plain number of items and too large for the caches, with the larger scale.
GROWTHS = {"saxpy": 10, "black-scholes": 10, "stencil": 10, "blur": 10, "reduction": 10, "mark": 16.25}


@dataclass(frozen=True)
class Setup:
    library: Library
    workshop: Workshop
    peers: dict[str, Peer]
    libraries: Peers
    # Empty means each section's usual ones.
    chosen: list[str]
    unchecked: bool
    wants_caf: bool
    timer: Timer
    scale: float

    def native(self, name: str) -> ctypes.CDLL | None:
        peer = self.peers.get(name)
        return peer.functions if isinstance(peer, NativePeer) else None


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def workloads(setup: Setup) -> dict[str, Any]:
    usual = [name for name, workload in setup.library.workloads.items() if workload.file != NOTHING.file]
    names = setup.chosen or usual
    for unchecked in {False, setup.unchecked}:
        setup.library.compile([setup.library.workloads[name] for name in names], unchecked)
    results = {}
    for name in names:
        with Contest(setup.library, name, setup.scale) as contest:
            sides = {KERNWAY: contest.kernway()}
            if setup.unchecked:
                sides[UNCHECKED] = contest.kernway(unchecked=True)
            kernel = PEERS_KERNELS.get(contest.workload.kernel, contest.workload.kernel)
            sides |= {
                side: run for side, peer in setup.peers.items() if (run := peer.runner(kernel, contest))
            }
            for side, run in sides.items():
                contest.check(side, run)
            times = setup.timer.milliseconds(sides)
            progress(f"{name:<17}" + "  ".join(f"{side} {ms:.2f}" for side, ms in times.items()))
            results[name] = {
                "file": contest.workload.file,
                "size": contest.workload.size,
                "moved_bytes": contest.moved_bytes,
                "operations": contest.operations,
                "ms": times,
            }
    return results


def limits(setup: Setup) -> dict[str, float]:
    if (functions := setup.native("g++")) is None:
        return {}
    functions.update_memory.restype = functions.multiply_and_add.restype = ctypes.c_double
    with Contest(setup.library, "mark", 2 * setup.scale) as memory:
        floats = memory.operands[-1].view(np.float32)
        address, count = ctypes.c_void_p(floats.ctypes.data), ctypes.c_size_t(floats.size)
        loops: dict[str, Callable[[], float]] = {
            "gigabytes_per_second": lambda: functions.update_memory(address, count),
            "gigaflops": lambda: functions.multiply_and_add(max(int(10_000_000 * setup.scale), 1)),
        }
        amounts = {name: loop() for name, loop in loops.items()}
        times = Timer(setup.timer.rounds, fastest=True).milliseconds(loops)
    return {name: amounts[name] / times[name] / 1e6 for name in loops}


def launch(setup: Setup) -> dict[str, Any]:
    library, count = setup.library, max(int(10_000 * setup.scale), 10)
    empty = partial(library.call, "launch_without_arguments", library.kernel(NOTHING))
    with Contest(library, "saxpy", 64 / (32 * MEBI)) as saxpy:
        saxpy.check(KERNWAY, saxpy.kernway())
        sides: dict[str, Run] = {
            "one_item": partial(empty, 1, count),
            "many_items": partial(empty, 1024 * library.device["threads"], count),
            "buffers": saxpy.launcher(library.kernel(saxpy.workload), count),
        }
        for runtime, peer in (("libgomp", "g++"), ("libomp", "Clang")):
            if functions := setup.native(peer):
                sides[runtime] = partial(functions.empty_regions, count)
        times = setup.timer.milliseconds(sides)
    wait_until_threads_sleep()
    sides["many_items"]()
    others_cpu_seconds(0.02)
    interval = min(max(setup.scale, 0.05), 1)
    return {
        "us": {side: 1000 * ms / count for side, ms in times.items()},
        "idle_cpu_ms_per_second": 1000 * others_cpu_seconds(interval) / interval,
    }


def _first_run_seconds(path: Path, workshop: Workshop, side: str, name: str) -> float:
    """In a new process, with empty caches. Importing Numba does not count."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["KERNWAY_CACHE_DIR"] = os.environ["NUMBA_CACHE_DIR"] = cache
        library = Library(path)
        with Contest(library, name, 1e-5) as contest:
            kernel = contest.workload.kernel
            # The example's saxpy includes nothing else; kernels.hpp includes <cmath>.
            source = BENCHMARKS.parent / "examples/saxpy/kernels.hpp"

            def kernway() -> None:
                number = library.call("compile", source, kernel, 0) if name == "saxpy" else None
                (contest.kernway() if number is None else contest.launcher(number))()

            run = kernway if side == KERNWAY else NumbaPeer(workshop).runner(kernel, contest)
            assert run is not None
            return seconds_of(partial(contest.check, side, run))


def compilation(setup: Setup) -> dict[str, dict[str, float]]:
    sides = [KERNWAY, *({"Numba"} & setup.peers.keys())]
    seconds: dict[str, dict[str, list[float]]] = {
        name: {side: [] for side in sides} for name in ("saxpy", "black-scholes")
    }
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as processes:
        for _ in range(min(setup.timer.rounds, 3)):
            for name, turns in seconds.items():
                for side in sides:
                    job = processes.submit(_first_run_seconds, setup.library.path, setup.workshop, side, name)
                    turns[side].append(job.result())
    return {
        name: {side: 1000 * setup.timer.summary(turns[side]) for side in sides}
        for name, turns in seconds.items()
    }


def _extra_mib(contest: Contest, run: Run) -> float:
    """Checks a first run, and returns the most memory that it took beyond its buffers."""
    peaks = []
    contest.check(KERNWAY, lambda: peaks.append(extra_mib(run)))
    return peaks[0]


def growth(setup: Setup) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for name in setup.chosen or GROWTHS:
        factor = GROWTHS.get(name, 10)
        with Contest(setup.library, name, setup.scale) as small:
            # Making the data and the expected result takes copies, unless there is no input.
            needed = small.buffer_bytes * factor * (1.1 if len(small.operands) == 1 else 2.5)
            if name == "blur":
                needed *= 2.5  # Its expected bytes are kept as doubles.
            if needed > setup.library.call("device")["free_bytes"]:
                results[name] = {"skipped": f"needs {needed / 2**30:.1f} GiB of free memory"}
                continue
            with Contest(setup.library, name, factor * setup.scale) as large:
                contests = {"small": small, "large": large}
                runs = {size: contest.kernway() for size, contest in contests.items()}
                extra = {size: _extra_mib(contest, runs[size]) for size, contest in contests.items()}
                times = setup.timer.milliseconds(runs)
                items = {size: contest.items[0] * contest.items[1] for size, contest in contests.items()}
        results[name] = {
            size: {
                "items": items[size],
                "ns_per_item": 1e6 * times[size] / items[size],
                "extra_mib": extra[size],
            }
            for size in contests
        }
    return results


def bridge(setup: Setup) -> list[dict[str, Any]]:
    devices = ["cpu", *(["opencl"] if "PoCL" in setup.peers else [])]
    return measure_bridge(setup.library.path.parents[1], devices, setup.timer.rounds, setup.scale)


def algorithms(setup: Setup) -> dict[str, Any]:
    return measure_algorithms(setup.library, setup.libraries, setup.timer, setup.scale, progress)


def grains(setup: Setup) -> dict[str, Any]:
    program = setup.library.path.parents[1] / "bin/kernway-grain-bench"
    return measure_grains(program, setup.workshop, setup.wants_caf, setup.timer, setup.scale, progress)


SECTIONS: dict[str, Callable[[Setup], object]] = {
    "workloads": workloads,
    "limits": limits,
    "launch": launch,
    "compile": compilation,
    "growth": growth,
    "bridge": bridge,
    "algorithms": algorithms,
    "grains": grains,
}
