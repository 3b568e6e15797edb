#!/usr/bin/python3
"""Runs clang-tidy on the project's translation units, skipping those that passed with the same content."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CLANG_TIDY = "clang-tidy-19"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kernway-dev" / "tidy"


@dataclass(frozen=True)
class Unit:
    file: Path
    directory: Path
    flags: tuple[str, ...]


def read_units(build: Path) -> dict[Path, Unit]:
    """The checkout's own sources in the compilation database; generated ones are left out.

    A unity file stands for the sources that it includes, under the path of their folder.
    """
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        is_unity = file.parent.name == "Unity"
        if is_unity or (file.is_relative_to(ROOT) and not file.is_relative_to(build)):
            key = ROOT / file.relative_to(build) if is_unity else file
            words = shlex.split(entry["command"])
            # CMake ends each command with `-o OBJECT -c SOURCE`. g++ reports the warnings.
            units[key] = Unit(file, Path(entry["directory"]), (*words[1 : words.index("-o")], "-w"))
    return units


def content_key(unit: Unit, tool_version: bytes) -> str | None:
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
    configurations = [folder / ".clang-tidy" for folder in unit.file.parents if folder.is_relative_to(ROOT)]
    parts = [tool_version, shlex.join(unit.flags).encode(), expanded.stdout]
    parts += [path.read_bytes() for path in configurations if path.exists()]
    return hashlib.sha256(b"\0".join(parts).replace(bytes(ROOT), b"")).hexdigest()


def passes(unit: Unit, tool_version: bytes) -> bool:
    key = content_key(unit, tool_version)
    if key and (CACHE / key).exists():
        return True
    result = subprocess.run(
        [CLANG_TIDY, "--quiet", unit.file, "--", *unit.flags],
        cwd=unit.directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    elif key:
        (CACHE / key).touch()
    return result.returncode == 0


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
    tool_version = subprocess.check_output([CLANG_TIDY, "--version"])
    with ThreadPoolExecutor(options.jobs) as pool:
        failures = list(pool.map(lambda file: passes(units[file], tool_version), sorted(chosen))).count(False)
    print(f"clang-tidy: {len(chosen) - failures} of {len(chosen)} files pass")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
