#!/usr/bin/python3
"""Compares what nvcc makes of Kernway's printed workloads and of the hand-written ones. It needs no GPU."""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BENCHMARKS = Path(__file__).resolve().parent.parent
ENTRY_REPORT = re.compile(
    r"entry function '(\w+)'.*?(\d+) bytes spill stores.*?Used (\d+) registers", re.DOTALL
)
ENTRY = re.compile(r"\.entry (\w+)(.*?)^}", re.DOTALL | re.MULTILINE)
INSTRUCTION = re.compile(r"^\s+(?:@!?%p\d+\s+)?[a-z][\w.:]*\s[^\n]*;$", re.MULTILINE)


@dataclass(frozen=True)
class Cost:
    registers: int
    spilled_bytes: int
    instructions: int


def run(*command: str | Path) -> str:
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    except FileNotFoundError:
        sys.exit(f"{command[0]} was not found")
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}")
    return done.stdout


def costs_of(source: Path, stem: Path, architecture: str) -> dict[str, Cost]:
    """By workload. Leaves the PTX and the cubin beside `stem`."""
    ptx, target = stem.with_suffix(".ptx"), f"-arch={architecture}"
    # The provider defines this for all but huge launches.
    run("nvcc", "-ptx", "-std=c++17", "-DKW_SMALL_GRID", target, f"-I{BENCHMARKS}", "-o", ptx, source)
    report = run("ptxas", "-v", target, "-o", stem.with_suffix(".cubin"), ptx)
    used = {name: (int(count), int(spilled)) for name, spilled, count in ENTRY_REPORT.findall(report)}
    return {
        name.removeprefix("bench_kernels_").removesuffix("_kernel"): Cost(
            *used[name], len(INSTRUCTION.findall(body))
        )
        for name, body in ENTRY.findall(ptx.read_text())
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernway", type=Path, help="the kernway command")
    parser.add_argument("folder", type=Path, help="gets the printed source, the PTX and the cubins")
    parser.add_argument("--arch", default="sm_90")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    sides = [costs_of(BENCHMARKS / "gpu/peer.cu", options.folder / "peer", options.arch)]
    for name, flags in (("unchecked", ["--unchecked"]), ("checked", [])):
        source = options.folder / f"{name}.cu"
        run(options.kernway, "compile", BENCHMARKS / "kernels.hpp", "--emit", "cuda", *flags, "-o", source)
        sides.append(costs_of(source, source, options.arch))

    print(f"For {options.arch}. Each cell is hand-written / unchecked / checked.\n")
    print("| Workload         |    Registers | Spilled bytes | PTX instructions |")
    print("|------------------|-------------:|--------------:|-----------------:|")
    for workload in sides[0]:
        registers, spilled, instructions = (
            " / ".join(str(getattr(side[workload], field)) for side in sides)
            for field in ("registers", "spilled_bytes", "instructions")
        )
        print(f"| {workload.replace('_', '-'):<16} | {registers:>12} | {spilled:>13} | {instructions:>16} |")


if __name__ == "__main__":
    main()
