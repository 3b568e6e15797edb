#!/usr/bin/env python3
"""Copies into the wheel's package the shared libraries that its binaries link, and their licences."""

import argparse
import hashlib
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Every system with Python has these. SQLite must also be the one that Python's sqlite3 uses: two copies in
# one process drop each other's locks on a file, and that corrupts it.
OF_THE_SYSTEM = re.compile(r"(ld-linux.*|lib(c|dl|gcc_s|m|pthread|resolv|rt|sqlite3|stdc\+\+|z))\.so[.0-9]*")


def output_of(*command: str | Path) -> str:
    environment = os.environ | {"LC_ALL": "C"}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def private_name(name: str, library: Path) -> str:
    """The loader shares libraries by name, and another package in the process may need another build."""
    stem, _, rest = name.partition(".so")
    return f"{stem}-{hashlib.sha256(library.read_bytes()).hexdigest()[:8]}.so{rest}"


def bundle(package: Path, patchelf: str) -> list[Path]:
    """Returns the system's files that were copied."""
    folder = package / "lib"
    folder.mkdir(exist_ok=True)
    copies: dict[str, Path] = {}
    originals = []
    # Each binary, with the file in whose place the loader finds its libraries.
    pending = [(path, path) for path in sorted(package.rglob("*")) if path.is_file() and is_elf(path)]
    while pending:
        binary, original = pending.pop()
        found = dict(re.findall(r"^\s*(\S+) => (.+) \(0x", output_of("ldd", original), re.MULTILINE))
        replacements = []
        for name in output_of(patchelf, "--print-needed", binary).split():
            if OF_THE_SYSTEM.fullmatch(name):
                continue
            if name not in found:
                sys.exit(f"{original} needs {name}, which the loader cannot find")
            if name not in copies:
                library = Path(found[name]).resolve()
                copies[name] = shutil.copyfile(library, folder / private_name(name, library))
                output_of(patchelf, "--set-soname", copies[name].name, copies[name])
                originals.append(library)
                pending.append((copies[name], library))
            replacements += ["--replace-needed", name, copies[name].name]
        if replacements:
            output_of(patchelf, *replacements, binary)
        output_of(patchelf, "--set-rpath", f"$ORIGIN/{os.path.relpath(folder, binary.parent)}", binary)
    return originals


def debian_package_of(file: Path) -> str | None:
    if shutil.which("dpkg-query") is None:
        return None
    # dpkg knows some files of /usr/lib only as /lib.
    names = [str(file), str(file).removeprefix("/usr")]
    result = subprocess.run(["dpkg-query", "--search", *names], capture_output=True, text=True, check=False)
    owner = re.search(r"^([a-z0-9+.-]+)(:\w+)?(, .*)?: /", result.stdout, re.MULTILINE)
    return owner[1] if owner else None


def copy_licences(files: list[Path], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for file in files:
        package = debian_package_of(file.resolve())
        notice = Path(f"/usr/share/doc/{package}/copyright")
        if package is None or not notice.is_file():
            print(f"warning: found no licence for {file}, so do not distribute this wheel", file=sys.stderr)
            continue
        shutil.copyfile(notice, folder / f"{package}.txt")
        # Debian's notices refer to the usual licences and do not repeat them.
        for text in Path("/usr/share/common-licenses").iterdir():
            if os.fsencode(text) in notice.read_bytes():
                shutil.copyfile(text, folder / f"{text.name}.txt")

    for entry in importlib.metadata.files("nanobind") or []:
        if entry.name == "LICENSE":
            shutil.copyfile(entry.locate(), folder / "nanobind.txt")
        elif entry.name == "robin_map.h":  # nanobind's hash table has its licence in its first comment.
            (folder / "robin-map.txt").write_text(entry.read_text().partition("*/")[0] + "*/\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path, help="the package's folder, with its binaries in place")
    parser.add_argument("--patchelf", required=True)
    parser.add_argument(
        "--compiled-in", type=Path, nargs="*", default=[], help="more files whose licences apply"
    )
    arguments = parser.parse_args()
    libraries = bundle(arguments.package, arguments.patchelf)
    copy_licences(libraries + arguments.compiled_in, arguments.package / "licenses")


if __name__ == "__main__":
    main()
