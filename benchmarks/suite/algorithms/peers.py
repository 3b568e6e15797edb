"""Finds the libraries that the algorithms are measured against."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from ..peers import CXX_FLAGS, GCC_FLAGS, SOURCES, UnavailableError, Workshop, imported, version_of

Found = tuple[Any, str]


def _openmp(workshop: Workshop) -> Found:
    # Without this g++ does not vectorise a sum of floats under a condition.
    flags = [*GCC_FLAGS, "-fno-trapping-math"]
    path = workshop.build("loops.so", ["g++", *CXX_FLAGS, *flags, SOURCES / "loops.cpp"])
    return ctypes.CDLL(str(path)), f"loops from g++ {version_of('g++')} with `{' '.join(flags)}`"


def _tbb(workshop: Workshop) -> Found:
    path = workshop.build("tbb.so", ["g++", *CXX_FLAGS, *GCC_FLAGS, SOURCES / "tbb_sort.cpp", "-ltbb"])
    functions = ctypes.CDLL(str(path))
    functions.version.restype = ctypes.c_char_p
    return functions, functions.version().decode()


def _numpy(_: Workshop) -> Found:
    return np, f"{np.__version__}, whose sort has one thread and is not stable"


def _duckdb(workshop: Workshop) -> Found:
    duckdb = imported("duckdb")
    settings = {"threads": workshop.device["threads"], "preserve_insertion_order": False}
    return duckdb.connect(config=settings), f"{duckdb.__version__}, on its own tables in memory"


def _openblas(workshop: Workshop) -> Found:
    functions = ctypes.CDLL("libopenblas.so.0")
    functions.openblas_set_num_threads(workshop.device["threads"])
    functions.openblas_get_config.restype = functions.openblas_get_corename.restype = ctypes.c_char_p
    version = functions.openblas_get_config().decode().split()[1]
    return functions, f"{version} with its kernels for {functions.openblas_get_corename().decode()}"


def _fftw(workshop: Workshop) -> Found:
    functions = ctypes.CDLL("libfftw3f_threads.so.3")
    functions.fftwf_init_threads()
    functions.fftwf_plan_with_nthreads(workshop.device["threads"])
    functions.fftwf_plan_many_dft.restype = ctypes.c_void_p
    version = ctypes.string_at(ctypes.addressof(ctypes.c_char.in_dll(functions, "fftwf_version"))).decode()
    return functions, f"{version.removeprefix('fftw-')} with `FFTW_MEASURE`"


FINDERS: dict[str, Callable[[Workshop], Found]] = {
    "OpenMP": _openmp,
    "TBB": _tbb,
    "NumPy": _numpy,
    "DuckDB": _duckdb,
    "OpenBLAS": _openblas,
    "FFTW": _fftw,
}


class Peers:
    def __init__(self, workshop: Workshop, names: list[str]) -> None:
        self.threads: int = workshop.device["threads"]
        self.found: dict[str, Any] = {}
        self.descriptions: dict[str, str] = {}
        self.missing: dict[str, str] = {}
        for name in filter(FINDERS.__contains__, names):
            try:
                self.found[name], self.descriptions[name] = FINDERS[name](workshop)
            except (UnavailableError, OSError) as error:
                self.missing[name] = f"{error}. To get it: `make bench-peers`"
