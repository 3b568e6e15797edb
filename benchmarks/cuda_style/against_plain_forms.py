#!/usr/bin/python3
"""Times CUDA-style kernels on the CPU beside their KW_KERNEL forms, and checks that the results agree."""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
GOAL = 0.9
LONG = 1 << 20
SIDE = 1024
MATRIX = 256
BODIES = 2048
INDEX_TYPES = ("int", "unsigned")


@dataclass
class Workload:
    name: str
    shape: str
    arguments: str
    output: str
    # The CUDA form's `n`, which the other takes from its spans.
    count: int | None = None


ROWS = f"--items {LONG} --group 256"
STRIDES = f"--items {LONG // 8} --group 256"
PICTURE = f"--items {SIDE},{SIDE} --group 16,16"
PRODUCT = f"--items {MATRIX},{MATRIX} --group 16,16"
FACTORS = f"size={MATRIX} a=square.npy b=square.npy c=zeros:{MATRIX**2}"
PARTICLES = f"x=x.npy y=y.npy z=z.npy mass=x.npy acceleration=zeros:{3 * BODIES}"
OPTIONS = f"spot=long.npy strike=long.npy years=long.npy price=zeros:{LONG}"
WORKLOADS = [
    Workload("saxpy", ROWS, "a=2 x=long.npy y=long.npy", "y", LONG),
    Workload("strided_saxpy", STRIDES, "a=2 x=long.npy y=long.npy", "y", LONG),
    Workload("black_scholes", ROWS, OPTIONS, "price", LONG),
    Workload("mandelbrot", PICTURE, f"size={SIDE} counts=zeros:{LONG}", "counts"),
    Workload("nbody", f"--items {BODIES} --group 256", PARTICLES, "acceleration", BODIES),
    Workload("stencil", PICTURE, f"size={SIDE} in=long.npy out=zeros:{LONG}", "out"),
    Workload("plain_matmul", PRODUCT, FACTORS, "c"),
    Workload("matmul", PRODUCT, FACTORS, "c"),
    Workload("histogram", ROWS, "bytes=bytes.npy bins=zeros:256", "bins", LONG),
    Workload("reduction", f"{ROWS} --shared 1024", f"values=long.npy sums=zeros:{LONG // 256}", "sums"),
    Workload("strided_reduction", f"{STRIDES} --shared 1024", "values=long.npy sums=zeros:512", "sums", LONG),
    Workload("warp_sums", ROWS, f"values=long.npy sums=zeros:{LONG // 32}", "sums"),
]


def write_inputs(folder: Path) -> None:
    random = np.random.default_rng(1)
    for name, count in {"long": LONG, "square": MATRIX**2, "x": BODIES, "y": BODIES, "z": BODIES}.items():
        np.save(folder / name, random.uniform(1, 2, count).astype("float32"))
    np.save(folder / "bytes", random.integers(0, 256, LONG, dtype="uint8"))


def time_once(kernway: Path, workload: Workload, index_type: str | None, repeat: int, folder: Path) -> float:
    """The median in milliseconds. Without an index type it runs the KW_KERNEL form."""
    words = [str(HERE / "forms.hpp"), workload.name]
    if index_type:
        words = [str(HERE / "kernels.cu"), f"{workload.name}<{index_type}>"]
        words += [f"n={workload.count}"] if workload.count else []
    words += f"{workload.shape} {workload.arguments} --save {workload.output}={index_type}.npy".split()
    command = [str(kernway), "run", *words, "--device", "cpu", "--repeat", str(repeat), "--json"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stderr)
    return float(json.loads(result.stdout)["kernel_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads; by default all")
    parser.add_argument("--kernway", type=Path, default=HERE.parents[1] / "build/release/bin/kernway")
    parser.add_argument("--rounds", type=int, default=5, help="interleaved processes for each form")
    parser.add_argument("--repeat", type=int, default=31, help="launches in each process")
    options = parser.parse_args()
    if unknown := set(options.names) - {workload.name for workload in WORKLOADS}:
        parser.error(f"there is no workload {', '.join(sorted(unknown))}")

    print("| Kernel | KW_KERNEL ms | Speed with `int` | Speed with `unsigned` |\n|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder)
        for workload in WORKLOADS:
            if options.names and workload.name not in options.names:
                continue
            forms = (None, *INDEX_TYPES)
            rounds = [
                [
                    time_once(options.kernway.resolve(), workload, form, options.repeat, folder)
                    for form in forms
                ]
                for _ in range(options.rounds)
            ]
            for form in INDEX_TYPES:
                if not np.allclose(np.load(folder / f"{form}.npy"), np.load(folder / "None.npy"), 1e-4, 1e-4):
                    sys.exit(f"{workload.name}<{form}> differs from its KW_KERNEL form")
            own, *others = np.min(rounds, axis=0)
            speeds = [f"{own / time:.2f}{'' if own / time >= GOAL else ' (missed)'}" for time in others]
            print(f"| {workload.name} | {own:.3f} | {' | '.join(speeds)} |", flush=True)


if __name__ == "__main__":
    main()
