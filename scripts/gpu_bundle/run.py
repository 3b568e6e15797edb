#!/usr/bin/env python3
"""Runs Kernway's tests and benchmarks on this machine's GPU. Exits with 1 if a step fails."""

import argparse
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

BUNDLE = Path(__file__).resolve().parent
LINES_OF_A_FAILURE = 40
# What GoogleTest says of tests that are running or went well.
CHATTER = re.compile(r"\[ +(RUN|OK) +\]|\[-+\]|$")


def environment(cache: str) -> dict[str, str]:
    def joined(*parts: str | None) -> str:
        return os.pathsep.join(filter(None, parts))

    toolkit = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda"
    return os.environ | {
        "LD_LIBRARY_PATH": joined(str(BUNDLE / "lib"), os.environ.get("LD_LIBRARY_PATH")),
        "PATH": joined(os.environ.get("PATH"), f"{toolkit}/bin"),
        "KERNWAY_CACHE_DIR": cache,
        "KERNWAY_TEST_DEVICE": "cuda",
        # So that a step which needs the compiler fails on the machine that made the bundle, too.
        "KERNWAY_COMPILER": str(BUNDLE / "no-compiler"),
        "KERNWAY_KERNEL_DIR": str(BUNDLE / "share/algorithms"),
        "KERNWAY_WORKER": str(BUNDLE / "bin/kernway-worker"),
    }


@contextlib.contextmanager
def unpacked_data() -> Iterator[None]:
    """Leaves the folder as small as it came."""
    archives = list(BUNDLE.glob("*.tar.gz"))
    try:
        for archive in archives:
            shutil.unpack_archive(archive, BUNDLE)
        yield
    finally:
        for archive in archives:
            shutil.rmtree(BUNDLE / archive.name.removesuffix(".tar.gz"), ignore_errors=True)


def execute(command: list[str], seconds: float, variables: dict[str, str], log: Path) -> str:
    """Returns "passed", or what went wrong."""
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=BUNDLE, env=variables, stdout=output, stderr=subprocess.STDOUT, process_group=0
        )
    try:
        status = process.wait(seconds)
    except subprocess.TimeoutExpired:
        return f"FAILED: not done after {seconds} s"
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            # A process that hangs inside the driver may not end at all.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
    if status < 0:
        return f"FAILED: {signal.Signals(-status).name}"
    return "passed" if status == 0 else f"FAILED: exit status {status}"


def run_step(step: dict[str, Any], is_rehearsal: bool, variables: dict[str, str], logs: Path) -> str:
    command = [str(BUNDLE / "bin" / Path(step["program"]).name), *step.get("arguments", [])]
    command += step.get("rehearsal", []) if is_rehearsal else []
    log = logs / f"{step['name']}.log"
    print(f"== {step['name']}", flush=True)
    verdict = execute(command, step["seconds"], variables, log)
    output = log.read_text(errors="replace")
    if verdict == "passed" and step.get("expect", "") not in output:
        verdict = f"FAILED: it did not print '{step['expect']}'"
    lines = output.splitlines()
    if not step.get("show"):
        # The last line names the test that a crash or a hang was in.
        lines = [line for line in lines[:-1] if not CHATTER.match(line)] + lines[-1:]
        if len(lines) > LINES_OF_A_FAILURE:
            half = LINES_OF_A_FAILURE // 2
            lines = [*lines[:half], f"... all of it is in {log}", *lines[-half:]]
    print("\n".join(lines), end="\n\n", flush=True)
    return verdict


def main() -> int:
    steps = {step["name"]: step for step in tomllib.loads((BUNDLE / "contents.toml").read_text())["step"]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"only these, of: {', '.join(steps)}")
    parser.add_argument("--logs", type=Path, help="a folder for each step's whole output")
    parser.add_argument("--rehearsal", action="store_true", help="small sizes, for the test driver")
    options = parser.parse_args()
    if unknown := [name for name in options.steps if name not in steps]:
        parser.error(f"there is no step '{unknown[0]}'; there are {', '.join(steps)}")
    logs = options.logs or Path(tempfile.mkdtemp(prefix="kernway-gpu-logs-"))
    logs.mkdir(parents=True, exist_ok=True)

    rows = []
    with tempfile.TemporaryDirectory(prefix="kernway-cache-") as cache, unpacked_data():
        for name in options.steps or steps:
            start = time.monotonic()
            verdict = run_step(steps[name], options.rehearsal, environment(cache), logs)
            rows.append((name, time.monotonic() - start, verdict))
    print(f"== summary (logs are in {logs})")
    for name, seconds, verdict in rows:
        print(f"{name:<20} {seconds:>5.0f} s  {verdict}")
    return 0 if all(verdict == "passed" for _, _, verdict in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
