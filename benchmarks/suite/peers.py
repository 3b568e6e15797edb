"""Finds and builds the other ways to run the workloads."""

import ctypes
import hashlib
import importlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from .library import BENCHMARKS, Contest, Run

SOURCES = BENCHMARKS / "peers"
CXX_FLAGS = ["-std=c++20", "-shared", "-fPIC"]
GCC_FLAGS = ["-O3", "-march=native", "-fno-math-errno", "-fopenmp"]
CLANG_FLAGS = ["-O3", "-march=native", "-ffast-math"]
ISPC_TARGETS = {"avx512": "avx512skx-x16", "avx2": "avx2-i32x16", "sse4": "sse4-i32x8", "neon": "neon-i32x8"}
HISTOGRAM_BLOCK = 16384


class UnavailableError(Exception):
    pass


class Peer(Protocol):
    description: str

    def runner(self, kernel: str, contest: Contest) -> Run | None:
        """None if the peer has no such kernel. The function returns when the work is done."""


@dataclass(frozen=True)
class Workshop:
    folder: Path
    device: dict[str, Any]

    def build(self, name: str, command: list[str | Path]) -> Path:
        """Runs a compiler, unless it has already made this from the same sources for the same processor."""
        sources = sorted([*SOURCES.iterdir(), *BENCHMARKS.glob("*.hpp"), *BENCHMARKS.glob("grains/*.hpp")])
        facts = repr(
            (command, version_of(str(command[0])), self.device["name"], self.device["instruction_sets"])
        )
        digest = hashlib.sha256(b"\0".join([facts.encode(), *map(Path.read_bytes, sources)])).hexdigest()
        result = self.folder / f"{digest[:12]}-{name}"
        if not result.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            unfinished = self.folder / f"{os.getpid()}-{name}"
            output_of([*command, "-o", unfinished])
            unfinished.rename(result)
        return result


def output_of(command: list[str | Path]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise UnavailableError(f"{command[0]} failed: {' '.join(done.stderr.split())[:300]}")
    return done.stdout


def version_of(program: str) -> str:
    if not shutil.which(program):
        raise UnavailableError(f"{program} is not on the PATH")
    version = re.search(r"\d+\.\d+\.\d+", output_of([program, "--version"]))
    return version[0] if version else "of unknown version"


def imported(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise UnavailableError(f"Python cannot import {error.name or name}") from None


class NativePeer:
    """A shared library that is called as peers/slots.hpp says.

    Each is loaded with its symbols kept local. Otherwise libomp, which also defines libgomp's functions,
    would run some of g++'s regions.
    """

    def __init__(self, path: Path, description: str) -> None:
        self.functions = ctypes.CDLL(str(path), ctypes.RTLD_LOCAL)
        self.description = description

    def runner(self, kernel: str, contest: Contest) -> Run | None:
        function = getattr(self.functions, f"run_{kernel}", None)
        if function is None:
            return None
        arrays = [np.asarray(operand) for operand in contest.operands]
        words = [word for array in arrays for word in (array.ctypes.data, array.size)]
        slots = (ctypes.c_size_t * len(words))(*words)
        slots.arrays = arrays  # type: ignore[attr-defined]  # The numbers live as long as their addresses.
        return lambda: function(slots)


OPENMP_SOURCES = [SOURCES / name for name in ("openmp.cpp", "more_openmp.cpp", "machine.cpp")]


def gcc(workshop: Workshop) -> NativePeer:
    path = workshop.build("gcc.so", ["g++", *CXX_FLAGS, *GCC_FLAGS, *OPENMP_SOURCES])
    return NativePeer(path, f"{version_of('g++')} with `{' '.join(GCC_FLAGS)}`")


def clang(workshop: Workshop) -> NativePeer:
    # Only x86-64 has glibc's vector functions in Clang 19.
    flags = CLANG_FLAGS + (["-fveclib=libmvec"] if os.uname().machine == "x86_64" else [])
    # Debian's versions of libomp exclude each other, and any will do.
    openmp: list[str | Path] = ["-Xclang", "-fopenmp", *OPENMP_SOURCES, "-l:libomp.so.5"]
    path = workshop.build("clang.so", ["clang++-19", *CXX_FLAGS, *flags, *openmp])
    return NativePeer(path, f"{version_of('clang++-19')} with `{' '.join(flags)}` and libomp")


def ispc(workshop: Workshop) -> NativePeer:
    sets = workshop.device["instruction_sets"].split()
    flags = ["-O3", "--target=" + next(target for name, target in ISPC_TARGETS.items() if name in sets)]
    threads = f"-DTHREADS={workshop.device['threads']}"
    code = workshop.build("ispc.o", ["ispc", *flags, "--pic", "--woff", threads, SOURCES / "kernels.ispc"])
    path = workshop.build("ispc.so", ["g++", *CXX_FLAGS, *GCC_FLAGS, SOURCES / "ispc_tasks.cpp", code])
    return NativePeer(path, f"{version_of('ispc')} with `{' '.join(flags)}`, and tasks on libgomp")


class PoclPeer:
    def __init__(self, _: Workshop) -> None:
        self._cl = cl = imported("pyopencl")
        try:
            platform = next(one for one in cl.get_platforms() if one.name == "Portable Computing Language")
            self._context = cl.Context(platform.get_devices(cl.device_type.CPU)[:1])
        except (cl.Error, StopIteration):
            raise UnavailableError("OpenCL lists no PoCL") from None
        self._queue = cl.CommandQueue(self._context)
        options = ["-w", "-cl-fast-relaxed-math", f"-DHISTOGRAM_BLOCK={HISTOGRAM_BLOCK}"]
        program = cl.Program(self._context, (SOURCES / "kernels.cl").read_text()).build(options)
        self._kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}
        version = re.search(r"PoCL (\d+\.\d+)", platform.version)
        self.description = f"{version[1] if version else platform.version} with `{options[1]}`"

    def runner(self, kernel: str, contest: Contest) -> Run | None:
        if kernel not in self._kernels:
            return None
        # PoCL works in place on such a buffer, as the check of its result shows.
        arguments = [
            self._cl.Buffer(self._context, self._cl.mem_flags.USE_HOST_PTR, hostbuf=operand)
            if operand.ndim
            else operand
            for operand in contest.operands
        ]
        items: tuple[int, ...] = contest.items
        group = None
        if kernel in ("stencil", "matmul"):
            items, group = (items[1],), (1,)
        elif kernel == "histogram":
            items, group = (contest.operands[0].size // HISTOGRAM_BLOCK,), (1,)
        elif kernel == "black_scholes":
            items = (items[0] // 16,)
        return lambda: self._kernels[kernel](self._queue, items, group, *arguments).wait()


class NumbaPeer:
    def __init__(self, _: Workshop) -> None:
        self.description = f"{imported('numba').__version__} with `parallel` and `fastmath`"
        self._kernels = importlib.import_module(".numba_kernels", __package__)

    def runner(self, kernel: str, contest: Contest) -> Run | None:
        function = getattr(self._kernels, kernel, None)
        return (lambda: function(*contest.operands)) if function else None


@dataclass(frozen=True)
class Recipe:
    make: Callable[[Workshop], Peer]
    how_to_get: str


RECIPES = {
    "g++": Recipe(gcc, "`apt-get install g++`"),
    "Clang": Recipe(clang, "`apt-get install clang-19 libomp5`"),
    "ISPC": Recipe(ispc, "`make bench-peers`, or put `ispc` on the PATH"),
    "PoCL": Recipe(PoclPeer, "`apt-get install pocl-opencl-icd python3-pyopencl`"),
    "Numba": Recipe(NumbaPeer, "`make bench-peers`"),
}


def find_peers(names: list[str], workshop: Workshop) -> tuple[dict[str, Peer], dict[str, str]]:
    """Those that are there, and for the others why not and how to get them."""
    threads = str(workshop.device["threads"])
    for variable in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "POCL_MAX_PTHREAD_COUNT"):
        os.environ[variable] = threads
    os.environ["KMP_BLOCKTIME"] = "5"  # libomp would spin for 200 ms after each turn.
    os.environ["NUMBA_CACHE_DIR"] = str(workshop.folder / "numba")
    peers, missing = {}, {}
    for name in names:
        try:
            peers[name] = RECIPES[name].make(workshop)
        except (UnavailableError, OSError) as error:
            missing[name] = f"{error}. To get it: {RECIPES[name].how_to_get}"
    return peers, missing
