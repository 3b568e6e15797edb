#!/usr/bin/python3
"""Runs Kernway beside its peers on the CPU, and writes a table, JSON and a chart. See docs/benchmarks.md."""

import argparse
import json
import os
import shutil
import sys
from collections.abc import Callable, Collection
from pathlib import Path

# NumPy's BLAS would start a pool of spinning threads.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from suite.algorithms.peers import FINDERS, Peers
from suite.goals import Results
from suite.grains import CAF
from suite.library import BENCHMARKS, UNCHECKED, BenchmarkError, Library
from suite.peers import RECIPES, Workshop, find_peers
from suite.report import PAGE, markdown, markdown_parts, publish_part
from suite.sections import SECTIONS, Setup, progress
from suite.timing import Timer

ROOT = BENCHMARKS.parent
STARTS = {
    "kernels": "<!-- make bench-docs writes from here -->\n",
    "bridge": "<!-- make bench-docs SECTIONS=bridge writes from here -->\n",
    "algorithms": "<!-- make bench-docs SECTIONS=algorithms writes from here -->\n",
    "grains": "<!-- make bench-docs SECTIONS=grains writes from here -->\n",
}
SIDES = [UNCHECKED, *RECIPES, *FINDERS, CAF]
FORMAT_VERSION = 1


def some_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        wanted = text.lower().replace(",", " ").split()
        if unknown := set(wanted) - {choice.lower() for choice in choices}:
            raise argparse.ArgumentTypeError(f"'{min(unknown)}' is not one of {', '.join(choices)}")
        return [choice for choice in choices if choice.lower() in wanted]

    return parse


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help="by default all")
    add("--peers", type=some_of(SIDES), default=SIDES, help=f"some of {','.join(SIDES)}")
    add(
        "--sections",
        type=some_of(SECTIONS),
        help=f"some of {','.join(SECTIONS)}; by default all, but only the first if workloads are named",
    )
    add("--rounds", type=int, default=9, help="by default %(default)s")
    add("--fastest", action="store_true", help="take the fastest run, not the median, as on a busy machine")
    add("--scale", type=float, default=1, help="shrinks the work, to test the benchmarks themselves")
    add("--build", type=Path, default=ROOT / "build/release", help="where the target kernway_bench is built")
    add("--output", type=Path, help="a folder for results.md, results.json and results.svg")
    add("--publish", action="store_true", help="also put the tables and the chart into docs/")
    return parser


def measure(options: argparse.Namespace, library: Library) -> Results:
    workshop = Workshop(library.path.parent / "peers", library.device)
    sections = options.sections or (["workloads"] if options.workloads else list(SECTIONS))
    # The bridge has no peer, but takes PoCL as its OpenCL device.
    wanted = {("bridge",): {"PoCL"}, ("algorithms",): set(), ("grains",): set()}.get(
        tuple(sections), set(RECIPES)
    )
    peers, missing = find_peers([name for name in options.peers if name in wanted], workshop)
    libraries = Peers(workshop, options.peers if "algorithms" in sections else [])
    for name, reason in (missing | libraries.missing).items():
        progress(f"Going on without {name}: {reason}")
    if (missing or libraries.missing) and options.publish:
        raise BenchmarkError("--publish needs every peer")
    timer = Timer(options.rounds, options.fastest)
    setup = Setup(
        library,
        workshop,
        peers,
        libraries,
        options.workloads,
        UNCHECKED in options.peers,
        CAF in options.peers,
        timer,
        options.scale,
    )
    results: Results = {
        "version": FORMAT_VERSION,
        "device": library.device,
        "rounds": options.rounds,
        "fastest": options.fastest,
        "scale": options.scale,
        "peers": {name: peer.description for name, peer in peers.items()},
        "missing_peers": missing,
    }
    for section in sections:
        progress(f"Measuring: {section}")
        results[section] = SECTIONS[section](setup)
    return results


def save(results: Results, folder: Path) -> None:
    (folder / "results.md").write_text(markdown(results))
    (folder / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    (folder / "results.svg").unlink(missing_ok=True)
    if "workloads" in results:
        from suite.chart import draw  # Matplotlib takes a second to import.

        draw(results, folder / "results.svg")
    progress(f"The results are in {folder}")


def publish(results: Results, folder: Path) -> None:
    if results.get("grains", {}).get("missing_peers"):
        raise BenchmarkError("--publish needs every peer")
    for name, text in markdown_parts(results).items():
        publish_part(STARTS[name], text)
    if "workloads" in results:
        shutil.copyfile(folder / "results.svg", PAGE.with_suffix(".svg"))


def main() -> None:
    parser = make_parser()
    options = parser.parse_intermixed_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not 0 < options.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    is_partial = options.workloads or options.peers != SIDES or options.scale != 1
    if options.publish and (
        is_partial
        or options.sections not in (None, ["bridge"], ["algorithms"], ["grains"])
        or not options.output
    ):
        parser.error(
            "--publish needs a whole run, or one of the sections bridge, algorithms and grains, and --output"
        )
    path = options.build.resolve() / "benchmarks/libkernway_bench.so"
    if not path.exists():
        parser.error(f"there is no {path}; build the target kernway_bench")
    try:
        library = Library(path)
        if unknown := set(options.workloads) - library.workloads.keys():
            parser.error(f"'{min(unknown)}' is not one of {', '.join(library.workloads)}")
        if options.output:
            options.output.mkdir(parents=True, exist_ok=True)
        results = measure(options, library)
        print(markdown(results), end="", flush=True)
        if options.output:
            save(results, options.output)
        if options.publish:
            publish(results, options.output)
    except (BenchmarkError, OSError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
