"""One job with its data, and the sides that race at it."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..library import KERNWAY, BenchmarkError, Library, Run, view
from ..timing import Timer, seconds_of

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Side:
    run: Run
    # What the last run gave. None for a loop that only measures the machine.
    result: Callable[[], Sequence[Array]] | None


@dataclass(frozen=True)
class Job:
    name: str
    size: str
    # The first peer is the one that the goal is about.
    sides: dict[str, Side | None]
    expected: Sequence[Array]
    # Of each error, as a share of the largest expected value.
    tolerance: float = 0

    def measure(self, timer: Timer) -> dict[str, Any]:
        sides = {name: side for name, side in self.sides.items() if side is not None}
        for name, side in sides.items():
            seconds_of(side.run)
            pairs = zip(side.result(), self.expected, strict=True) if side.result else []
            if not all(self._agrees(found, expected) for found, expected in pairs):
                raise BenchmarkError(f"{name} fails {self.name}, {self.size}")
        times = timer.milliseconds({name: side.run for name, side in sides.items()})
        peer = next(name for name in self.sides if name != KERNWAY)
        return {"job": self.name, "size": self.size, "peer": peer, "ms": times}

    def _agrees(self, found: Array, expected: Array) -> bool:
        if self.tolerance == 0 or found.shape != expected.shape:
            return bool(np.array_equal(found, expected))
        return bool(np.abs(found - expected).max() <= self.tolerance * np.abs(expected).max())


class Kernway:
    """Calls algorithms.cpp, whose jobs take the arrays in the order in which they were made."""

    def __init__(self, library: Library) -> None:
        self.library = library

    def arrays(self, *contents: Array) -> list[Array]:
        """Copies in Kernway's own memory. Those of the last call are dropped."""
        self.library.call("drop_arrays")
        made = [view(**self.library.call("new_array", array.dtype.name, array.size)) for array in contents]
        for copy, array in zip(made, contents, strict=True):
            copy[:] = array.ravel()
        return made

    def side(self, job: str, number: int = 0) -> Side:
        return Side(lambda: self.library.call("run_job", job, number), self.results)

    def results(self) -> list[Array]:
        return [view(**array) for array in self.library.call("job_results")]


def address(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def length(array: Array) -> ctypes.c_size_t:
    return ctypes.c_size_t(array.size)
