#!/usr/bin/python3
"""Checks that each folder of src/, and its public headers, includes only the layers above it.

Also checks that what only Linux or only macOS has stays in src/platform.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "platform",
    "base",
    "kernel",
    "cuda",
    "ir",
    "image",
    "passes",
    "printer",
    "frontend",
    "codegen",
    "compiler",
    "providers",
    "runtime",
    "bridge",
    "algorithms",
    "query",
    "grains",
    "cluster",
    "cli",
    "python",
]
# These stay in the compiler's own process, so that Clang and LLVM never enter a user's.
COMPILER_LAYERS = {"frontend", "codegen", "compiler"}
LLVM_FOLDERS = {"clang", "clang-c", "lld", "llvm", "llvm-c"}

SYSTEM_HEADER = re.compile(
    r"(asm|linux|mach|mach-o|malloc|os|platform/linux|platform/macos)/.*"
    r"|(crt_externs|elf|link|malloc|sched|ucontext)\.h"
    r"|sys/(auxv|epoll|event|eventfd|inotify|prctl|signalfd|syscall|sysctl|sysinfo|timerfd)\.h"
)
SYSTEM_PATH_OR_TEST = re.compile(r'"/(proc|sys)\b|^\s*#\s*(el)?if.*\b(__APPLE__|__linux__|__MACH__)\b')

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^">]+)[">]')
RAW_STRING = re.compile(r'\bR"(\w*)\(.*?\)\1"', re.DOTALL)


def objection(layer: str, header: str) -> str | None:
    """Why `layer` may not include `header`."""
    parts = Path(header.removeprefix("kernway/")).parts
    if ".." in parts:
        return "name headers from src/ or include/, without '..'"
    used = parts[0]
    if used in LLVM_FOLDERS | COMPILER_LAYERS and layer not in COMPILER_LAYERS:
        return f"only the compiler's process may use {used}"
    if used in LAYERS and LAYERS.index(used) > LAYERS.index(layer):
        return f"{used} lies below {layer}"
    return None


def code_lines(folder: Path) -> Iterator[tuple[str, str]]:
    """Each line of C++ below the folder, after its place."""
    for file in sorted(folder.rglob("*")):
        if file.suffix in {".cpp", ".hpp", ".def"}:
            # An #include inside a string belongs to generated source.
            code = RAW_STRING.sub(lambda string: "\n" * string[0].count("\n"), file.read_text())
            for number, line in enumerate(code.splitlines(), start=1):
                yield f"{file}:{number}", line


def uses_of_one_system(root: Path) -> Iterator[str]:
    layers = [folder for folder in root.glob("src/*/") if folder.name != "platform"]
    for folder in sorted([*layers, root / "include", root / "examples", root / "benchmarks"]):
        for place, line in code_lines(folder):
            include = INCLUDE.match(line)
            if (include and SYSTEM_HEADER.fullmatch(include[1])) or SYSTEM_PATH_OR_TEST.search(line):
                yield f"{place}: error: this is for one system only, so it belongs in src/platform"


def violations(root: Path) -> Iterator[str]:
    for folder in sorted([*root.glob("src/*/"), *root.glob("include/kernway/*/")]):
        if not folder.is_dir():
            continue
        if folder.name not in LAYERS:
            yield f"{folder}: error: give this folder a place in LAYERS"
            continue
        for place, line in code_lines(folder):
            if (include := INCLUDE.match(line)) and (reason := objection(folder.name, include[1])):
                yield f"{place}: error: {folder.name} includes {include[1]}: {reason}"
    yield from uses_of_one_system(root)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).resolve().parent.parent)
    found = list(violations(parser.parse_args().root))
    print("\n".join(found) or "layers: every include points upwards")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
