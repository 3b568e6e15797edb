"""Kernway's side, and the workloads' data and checks, from library.cpp."""

import ctypes
import itertools
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

BENCHMARKS = Path(__file__).resolve().parent.parent
KERNWAY, UNCHECKED = "Kernway", "unchecked"

Run = Callable[[], object]


class BenchmarkError(Exception):
    pass


@dataclass(frozen=True)
class Workload:
    name: str
    file: str
    kernel: str
    size: str


class Library:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._functions = ctypes.CDLL(str(path))
        self._kernels: dict[tuple[Workload, bool], int] = {}
        self.device = self.call("device")
        self.workloads = {entry["name"]: Workload(**entry) for entry in self.call("workloads")}

    def call(self, name: str, *arguments: str | Path | float) -> Any:
        function = self._functions[f"bench_{name}"]
        function.restype = ctypes.c_char_p
        answer = function(*map(_to_c, arguments)).decode(errors="replace")
        if answer.startswith("!"):
            raise BenchmarkError(answer[1:])
        return json.loads(answer)

    def compile(self, workloads: list[Workload], unchecked: bool = False) -> None:
        """Those of one file are compiled together, since most of the time goes into its headers."""
        wanted = [workload for workload in workloads if (workload, unchecked) not in self._kernels]
        for file in {workload.file for workload in wanted}:
            own = list(dict.fromkeys(workload for workload in wanted if workload.file == file))
            names = " ".join(f"bench::kernels::{workload.kernel}" for workload in own)
            first = self.call("compile", BENCHMARKS / file, names, unchecked)
            self._kernels |= {(workload, unchecked): number for number, workload in enumerate(own, first)}

    def kernel(self, workload: Workload, unchecked: bool = False) -> int:
        self.compile([workload], unchecked)
        return self._kernels[workload, unchecked]


def _to_c(argument: str | Path | float) -> object:
    if isinstance(argument, str | Path):
        return os.fsencode(argument)
    return ctypes.c_double(argument) if isinstance(argument, float) else argument


class Contest:
    """A workload with its data, which lives until the end of a `with` block."""

    _ids = itertools.count()

    def __init__(self, library: Library, name: str, scale: float) -> None:
        self.library = library
        self.workload = library.workloads[name]
        self._id = next(self._ids)
        facts = library.call("prepare", self._id, name, float(scale))
        self.items: tuple[int, int] = tuple(facts["items"])
        self.operations: float = facts["operations"]
        # A buffer is an array over Kernway's own memory, and a number is a NumPy scalar.
        self.operands = [view(**operand) for operand in facts["operands"]]
        self.buffer_bytes: int = sum(operand.nbytes for operand in self.operands if operand.ndim)
        self.moved_bytes: int = self.buffer_bytes + facts["reads_output"] * self.operands[-1].nbytes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.library.call("release", self._id)

    def launcher(self, kernel: int, count: int = 1) -> Run:
        return lambda: self.library.call("launch", kernel, self._id, count)

    def kernway(self, unchecked: bool = False) -> Run:
        return self.launcher(self.library.kernel(self.workload, unchecked))

    def check(self, side: str, run: Run) -> None:
        try:
            self.library.call("reset", self._id)
            run()
            self.library.call("check", self._id)
        except BenchmarkError as error:
            raise BenchmarkError(f"{side} fails {self.workload.name}: {error}") from None


def view(dtype: str, is_buffer: bool, address: int, bytes: int) -> Any:
    array = np.frombuffer(memoryview((ctypes.c_char * bytes).from_address(address)), dtype)
    return array if is_buffer else array[0]
