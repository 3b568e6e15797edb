"""Checks the compiler's diagnostics against the markers in files of cases.

A line `//--- NAME` starts a case, which is compiled alone with what precedes the first case. A comment
`// error: TEXT` or `// note: TEXT` expects a diagnostic on its line that contains TEXT and quotes the line.
No other error or call in the file may be reported. A case without markers must compile.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

CASE = re.compile(r"//--- (.+)")
MARKER = re.compile(r"  // (?P<kind>error|note): (?P<text>.+)")
DIAGNOSTIC = re.compile(r"(?P<file>[^:]+):(?P<line>\d+):\d+: (?P<kind>error|note): (?P<text>.*)")


def cases(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Other cases become blank lines, so that line numbers match the file's."""
    lines = path.read_text().splitlines()
    starts = {number: found[1] for number, line in enumerate(lines) if (found := CASE.match(line))}
    first = min(starts)
    for (start, name), end in zip(starts.items(), [*list(starts)[1:], len(lines)], strict=True):
        yield name, lines[:first] + [""] * (start - first) + lines[start:end]


def problems(lines: list[str], file: Path, status: int, output: list[str]) -> Iterator[str]:
    markers = {number: found for number, line in enumerate(lines, start=1) if (found := MARKER.search(line))}
    if status != (1 if markers else 0):
        yield f"the exit status is {status}"
    for found in filter(None, map(DIAGNOSTIC.match, output)):
        number = int(found["line"]) if found["file"] == str(file) else 0
        marker = markers.get(number)
        if marker and marker["kind"] == found["kind"] and marker["text"] in found["text"]:
            del markers[number]
            if f"{number:5} | {lines[number - 1][: marker.start()]}" not in output:
                yield f"line {number} is not quoted"
        elif found["kind"] == "error" or (number and "called from" in found["text"]):
            yield f"unexpected: {found[0]}"
    for number, marker in markers.items():
        yield f"missing at line {number}: {marker['kind']}: {marker['text']}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()
    passed = failed = 0
    with tempfile.TemporaryDirectory(prefix="kernway-diagnostics-") as folder:
        for path in options.files:
            for name, lines in cases(path):
                file = Path(folder) / path.name
                file.write_text("".join(line.partition("  // ")[0] + "\n" for line in lines))
                command = [
                    options.compiler,
                    "compile",
                    file,
                    "--emit",
                    "image",
                    "-o",
                    file.with_suffix(".image"),
                ]
                done = subprocess.run(command, capture_output=True, text=True, timeout=300)
                found = list(problems(lines, file, done.returncode, done.stderr.splitlines()))
                passed, failed = passed + (not found), failed + bool(found)
                if found:
                    print(f"{path}: {name}:", *found, sep="\n  ")
                    print(done.stderr)
    print(f"{passed} cases passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
