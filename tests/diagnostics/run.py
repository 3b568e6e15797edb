"""Checks the compiler's diagnostics against the markers in files of cases.

A line `//--- NAME` starts a case, which is compiled alone with what precedes the first case. A comment
`// error: TEXT` expects an error on its line that contains TEXT, and `// called from NAME` expects that note
of the call chain. Each must quote its line, and no other error or call may be reported. A case without
markers must compile.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

CASE = re.compile(r"//--- (.+)")
MARKER = re.compile(r"// (?:error: (?P<error>.+?)|called from (?P<caller>.+?))(?= // |$)")
DIAGNOSTIC = re.compile(r"(?P<file>[^:]+):(?P<line>\d+):\d+: (?P<text>(?:error:|note: called from) .*)")


def cases(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Other cases become blank lines, so that line numbers match the file's."""
    lines = path.read_text().splitlines()
    starts = {number: found[1] for number, line in enumerate(lines) if (found := CASE.match(line))}
    first = min(starts)
    for (start, name), end in zip(starts.items(), [*list(starts)[1:], len(lines)], strict=True):
        yield name, lines[:first] + [""] * (start - first) + lines[start:end]


def problems(lines: list[str], file: Path, status: int, output: list[str]) -> Iterator[str]:
    expected = [
        (number, "error:" if marker["error"] else "note: called from", marker["error"] or marker["caller"])
        for number, line in enumerate(lines, start=1)
        for marker in MARKER.finditer(line)
    ]
    if status != (1 if expected else 0):
        yield f"the exit status is {status}"
    for text, following in zip(output, [*output[1:], ""], strict=False):
        if not (found := DIAGNOSTIC.match(text)):
            continue
        line = int(found["line"]) if found["file"] == str(file) else 0
        fitting = [
            e for e in expected if e[0] == line and found["text"].startswith(e[1]) and e[2] in found["text"]
        ]
        if not fitting:
            yield f"unexpected: {text}"
            continue
        expected.remove(fitting[0])
        if lines[line - 1].partition("//")[0].strip() not in following:
            yield f"line {line} is not quoted"
    for line, kind, text in expected:
        yield f"missing at line {line}: {kind} {text}"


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
