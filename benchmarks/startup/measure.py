#!/usr/bin/python3
"""Times whole processes that run one small kernel: Kernway's command beside an OpenCL program on PoCL."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

KERNELS = Path(__file__).resolve().parents[2] / "examples/saxpy/kernels.hpp"
EXPECTED = "y = [3, 6, 9, 12]\n"
PEER = "OpenCL program on PoCL"


def milliseconds_of(command: list[str], caches: Path) -> float:
    environment = os.environ | {
        "KERNWAY_CACHE_DIR": str(caches / "kernway"),
        "POCL_CACHE_DIR": str(caches / "pocl"),
        "OCL_ICD_VENDORS": "pocl.icd",
    }
    start = time.perf_counter()
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    elapsed = time.perf_counter() - start
    if result.stdout != EXPECTED:
        sys.exit(f"{' '.join(command)} gave a wrong result:\n{result.stdout}{result.stderr}")
    return 1000 * elapsed


def measure(kernway: str, peer: str, rounds: int, folder: Path) -> None:
    data = folder / "data.npy"
    np.save(data, np.arange(1, 5, dtype=np.float32))
    with_math = folder / "with_math.hpp"
    with_math.write_text(f'#include <algorithm>\n#include <cmath>\n#include "{KERNELS}"\n')

    def run(source: Path, device: str) -> list[str]:
        arguments = ["--items", "4", "a=2", f"x={data}", f"y={data}", "--print", "y", "--device", device]
        return [kernway, "run", str(source), "saxpy", *arguments]

    commands = {
        PEER: [peer],
        "`kernway run --device cpu`": run(KERNELS, "cpu"),
        "`kernway run` (`auto`)": run(KERNELS, "auto"),
        "the same with `<cmath>` and `<algorithm>`": run(with_math, "auto"),
        "`kernway run --device opencl`": run(KERNELS, "opencl"),
    }
    caches = {name: folder / str(number) for number, name in enumerate(commands)}
    first = {name: milliseconds_of(command, caches[name]) for name, command in commands.items()}
    cached: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            cached[name].append(milliseconds_of(command, caches[name]))

    print(f"| {'Process':<42} | First ms | Cached ms | Share of PoCL's |")
    print(f"|{'-' * 44}|---------:|----------:|----------------:|")
    for name, times in cached.items():
        median = statistics.median(times)
        share = median / statistics.median(cached[PEER])
        print(f"| {name:<42} | {first[name]:8.0f} | {median:9.1f} | {share:15.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernway")
    parser.add_argument("peer")
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    with tempfile.TemporaryDirectory() as folder:
        measure(options.kernway, options.peer, options.rounds, Path(folder))


if __name__ == "__main__":
    main()
