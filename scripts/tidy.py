#!/usr/bin/python3
"""Runs clang-tidy on the project's translation units, skipping those that passed with the same content.

Most of its time goes into library headers, so the files of one target are checked together.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CLANG_TIDY = "clang-tidy-19"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kernway-dev" / "tidy"
SCOPE_SOURCE = ROOT / "scripts/tidy_scope.cpp"
BATCH_SIZE = 24


@dataclass(frozen=True)
class Unit:
    file: Path
    directory: Path
    flags: tuple[str, ...]
    target: str
    # The folder whose .clang-tidy applies, which a unity file does not lie in.
    home: Path


def taken_over_source(file: Path) -> Path:
    """Gives other files back as they are."""
    if "kernway_kernels" not in file.parts:
        return file
    source = re.search(r"set\(file \[=+\[(.*\.cpp)\]=+\]\)", file.with_name("flags.cmake").read_text())
    return Path(source[1]) if source else file


def read_units(build: Path) -> dict[Path, Unit]:
    """The checkout's own sources in the compilation database; generated ones are left out.

    A unity file stands for the sources that it includes, under the path of their folder. A source that
    kernway_add_kernels has taken over is checked with the flags of the file generated from it.
    """
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = taken_over_source(Path(entry["file"])).resolve()
        is_unity = file.parent.name == "Unity"
        if is_unity or (file.is_relative_to(ROOT) and not file.is_relative_to(build)):
            key = ROOT / file.relative_to(build) if is_unity else file
            words = shlex.split(entry["command"])
            # CMake ends each command with `-o OBJECT -c SOURCE`. g++ reports the warnings.
            output = words.index("-o")
            target = str(key) if is_unity else words[output + 1].partition(".dir/")[0]
            units[key] = Unit(file, Path(entry["directory"]), (*words[1:output], "-w"), target, key.parent)
    return units


def configurations(unit: Unit) -> list[Path]:
    """The nearest comes first."""
    folders = [folder for folder in (unit.home, *unit.home.parents) if folder.is_relative_to(ROOT)]
    return [folder / ".clang-tidy" for folder in folders if (folder / ".clang-tidy").exists()]


def content_key(unit: Unit) -> str | None:
    """A hash of all that decides the verdict, the same wherever the checkout lies."""
    # Rewriting the includes, unlike preprocessing, keeps the comments and macros that checks read.
    expanded = subprocess.run(
        ["clang++-19", *unit.flags, "-E", "-frewrite-includes", unit.file],
        cwd=unit.directory,
        capture_output=True,
        check=False,
    )
    if expanded.returncode != 0:
        return None
    parts = [tool_version(), shlex.join(unit.flags).encode(), expanded.stdout]
    parts += [path.read_bytes() for path in configurations(unit)]
    return hashlib.sha256(b"\0".join(parts).replace(bytes(ROOT), b"")).hexdigest()


@functools.cache
def tool_version() -> bytes:
    return subprocess.check_output([CLANG_TIDY, "--version"]) + SCOPE_SOURCE.read_bytes()


@functools.cache
def scope_plugin() -> Path:
    plugin = CACHE / f"{hashlib.sha256(tool_version()).hexdigest()}.so"
    if not plugin.exists():
        headers = subprocess.check_output(["llvm-config-19", "--includedir"], text=True).strip()
        fresh = plugin.with_suffix(f".{os.getpid()}")
        flags = ["-std=c++20", "-shared", "-fPIC", "-isystem", headers]
        subprocess.run(["clang++-19", *flags, SCOPE_SOURCE, "-o", fresh], check=True)
        fresh.replace(plugin)
    return plugin


def complaints(units: Sequence[Unit]) -> str | None:
    first = units[0]
    others = [word for unit in units[1:] for word in ("-include", str(unit.file))]
    options = [f"--load={scope_plugin()}", f"--config-file={configurations(first)[0]}", "--quiet"]
    result = subprocess.run(
        [CLANG_TIDY, *options, first.file, "--", *first.flags, *others],
        cwd=first.directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    return result.stdout if result.returncode != 0 else None


def passing(units: Sequence[Unit]) -> list[Unit]:
    found = complaints(units)
    if found is None:
        return list(units)
    if len(units) == 1 or "[clang-diagnostic-error]" not in found:
        print(found, end="", flush=True)
        return []
    clash = next(line for line in found.splitlines() if "[clang-diagnostic-error]" in line)
    print(f"note: checking in smaller batches, which is slower, because of {clash}", flush=True)
    return passing(units[::2]) + passing(units[1::2])


def batches(units: Iterable[Unit]) -> Iterator[list[Unit]]:
    groups: dict[tuple[str, tuple[str, ...]], list[Unit]] = {}
    for unit in units:
        groups.setdefault((unit.target, unit.flags), []).append(unit)
    for group in groups.values():
        for start in range(0, len(group), BATCH_SIZE):
            yield group[start : start + BATCH_SIZE]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT], help="files or folders to check")
    parser.add_argument("--build", type=Path, default=ROOT / "build/release", help="a configured build")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()

    if not (options.build / "compile_commands.json").exists():
        parser.error(f"{options.build} has no compile_commands.json; run `cmake --preset release`")
    units = read_units(options.build.resolve())
    chosen: set[Path] = set()
    for path in options.paths:
        matches = {file for file in units if file.is_relative_to(path.resolve())}
        if not matches:
            parser.error(f"the build compiles nothing in {path}; a header is checked through its includers")
        chosen |= matches

    CACHE.mkdir(parents=True, exist_ok=True)
    scope_plugin()
    with ThreadPoolExecutor(options.jobs) as pool:
        wanted = [units[file] for file in sorted(chosen)]
        keys = dict(zip(wanted, pool.map(content_key, wanted), strict=True))
        unknown = {unit: key for unit, key in keys.items() if not (key and (CACHE / key).exists())}
        for passed in pool.map(passing, list(batches(unknown))):
            for key in filter(None, [unknown.pop(unit) for unit in passed]):
                (CACHE / key).touch()
    print(f"clang-tidy: {len(chosen) - len(unknown)} of {len(chosen)} files are known to pass")
    return 1 if unknown else 0


if __name__ == "__main__":
    sys.exit(main())
