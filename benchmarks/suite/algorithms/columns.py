"""Jobs on one column: sums, scans and sorts."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..library import KERNWAY, Run
from ..timing import Prepared
from .job import Array, Job, Kernway, Side, address, length
from .peers import Peers


def _small_numbers(count: int, dtype: str) -> Array:
    return np.random.default_rng(1).integers(-100, 121, count, np.int8).astype(dtype)


def filter_map_sum(kernway: Kernway, peers: Peers, count: int, dtype: str) -> Job:
    (values,) = kernway.arrays(_small_numbers(count, dtype))
    least, total = 10, np.zeros(1, np.int64 if dtype == "int32" else np.float64)
    loop = None
    if openmp := peers.found.get("OpenMP"):
        arguments = address(values), length(values), least, address(total)
        loop = Side(partial(openmp[f"filter_map_sum_{dtype}"], *arguments), lambda: [total])
    name = f"filter-map-sum {dtype}"
    expected = (3 * values[values > least] + 1).sum(dtype=total.dtype, keepdims=True)
    return Job(name, f"{count:,}", {KERNWAY: kernway.side(name, least), "OpenMP": loop}, [expected])


def reduce(kernway: Kernway, peers: Peers, count: int, dtype: str) -> Job:
    (values,) = kernway.arrays(_small_numbers(count, dtype))
    openmp = peers.found.get("OpenMP")
    read = Side(partial(openmp.read_words, address(values), length(values)), None) if openmp else None
    sides = {KERNWAY: kernway.side(f"reduce {dtype}"), "a bare read": read}
    expected = values.sum(dtype=np.float64, keepdims=True)
    return Job(f"reduce {dtype}", f"{count:,}", sides, [expected], 1e-4 * (dtype == "float32"))


def scan(kernway: Kernway, peers: Peers, count: int, dtype: str) -> Job:
    values, sums = kernway.arrays(_small_numbers(count, dtype), np.zeros(count, dtype))
    openmp = peers.found.get("OpenMP")
    arguments = address(values), address(sums), length(values)
    copy = Side(partial(openmp.copy_words, *arguments), None) if openmp else None
    sides = {KERNWAY: kernway.side(f"scan {dtype}"), "a bare copy": copy}
    expected = values.cumsum(dtype=np.float64)
    return Job(f"scan {dtype}", f"{count:,}", sides, [expected], 1e-3 * (dtype == "float32"))


def random_keys(count: int, dtype: str) -> Array:
    random = np.random.default_rng(2)
    if dtype == "float32":
        return random.standard_normal(count, np.float32)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, np.dtype(dtype).type)


def sort(kernway: Kernway, peers: Peers, count: int, dtype: str) -> Job:
    shuffled = random_keys(count, dtype)
    (keys,) = kernway.arrays(shuffled)

    def side(run: Run) -> Side:
        return Side(Prepared(partial(np.copyto, keys, shuffled), run), lambda: [keys])

    tbb = peers.found.get("TBB")
    arguments = address(keys), length(keys), peers.threads
    sides = {
        KERNWAY: side(kernway.side(f"sort {dtype}").run),
        "TBB": side(partial(tbb[f"sort_{dtype}"], *arguments)) if tbb else None,
        "NumPy": side(keys.sort) if "NumPy" in peers.found else None,
    }
    return Job(f"sort {dtype}", f"{count:,}", sides, [np.sort(shuffled)])


def jobs(kernway: Kernway, peers: Peers, count: int) -> Iterator[Job]:
    for make in (filter_map_sum, reduce, scan):
        for dtype in ("int32", "float32"):
            yield make(kernway, peers, count, dtype)
    for dtype in ("int32", "int64", "float32"):
        yield sort(kernway, peers, count, dtype)
