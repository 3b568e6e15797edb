"""Interleaved timing, and a run's memory."""

import re
import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .library import BenchmarkError, Run

# Longer than a scheduler tick, since other threads' time may be counted only then.
QUIET_SECONDS = 0.012
TURN_SECONDS = 0.04


def others_cpu_seconds(interval: float) -> float:
    """What the process's other threads use while this one sleeps."""
    before = time.process_time() - time.thread_time()
    time.sleep(interval)
    return max(time.process_time() - time.thread_time() - before, 0)


def wait_until_threads_sleep() -> None:
    """Thread pools spin for a while after their work, which would take cores from the next side."""
    if not any(others_cpu_seconds(QUIET_SECONDS) < QUIET_SECONDS / 20 for _ in range(200)):
        raise BenchmarkError("idle threads keep spinning; unset OMP_WAIT_POLICY and GOMP_SPINCOUNT")


@dataclass(frozen=True)
class Prepared:
    """A run that spoils its input, which `prepare` restores off the clock."""

    prepare: Run
    run: Run

    def __call__(self) -> object:
        return self.run()


def seconds_of(run: Run) -> float:
    if isinstance(run, Prepared):
        run.prepare()
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


@dataclass(frozen=True)
class Timer:
    rounds: int
    # On a busy machine the fastest run says more than the median.
    fastest: bool = False

    def summary(self, seconds: list[float]) -> float:
        return min(seconds) if self.fastest else statistics.median(seconds)

    def milliseconds(self, sides: Mapping[str, Run]) -> dict[str, float]:
        """In each round every side takes a turn, and who goes first rotates."""
        names = list(sides)
        turns: dict[str, list[float]] = {name: [] for name in names}
        for number in range(self.rounds):
            first = number % len(names)
            for name in names[first:] + names[:first]:
                turns[name].append(self._turn(sides[name]))
        return {name: 1000 * self.summary(seconds) for name, seconds in turns.items()}

    def _turn(self, run: Run) -> float:
        wait_until_threads_sleep()
        # The first run wakes the threads and fills the caches, which only a long one does not notice.
        if (first := seconds_of(run)) > 3 * TURN_SECONDS:
            return first
        seconds = [seconds_of(run)]
        while sum(seconds) < TURN_SECONDS and len(seconds) < 20:
            seconds.append(seconds_of(run))
        return self.summary(seconds)


def _status_mib(field: str) -> float:
    line = re.search(rf"^{field}:\s*(\d+) kB", Path("/proc/self/status").read_text(), re.MULTILINE)
    assert line is not None
    return int(line[1]) / 1024


def extra_mib(run: Run) -> float:
    """The most memory that a run takes beyond what the process holds."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _status_mib("VmRSS")
    run()
    return max(_status_mib("VmHWM") - before, 0)
