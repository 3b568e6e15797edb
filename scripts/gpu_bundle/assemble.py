#!/usr/bin/python3
"""Gathers what contents.toml lists into a folder that runs on a machine with a GPU and no Kernway."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
MOST_BYTES = 50_000_000
MOST_SECONDS = 480
# The other machine has these, and nvcc and the driver need its own versions of them.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")


def copy_stripped(source: Path, destination: Path) -> None:
    destination.parent.mkdir(exist_ok=True)
    subprocess.run(["strip", "-o", destination, source], check=True)


def add_program(program: Path, bundle: Path) -> None:
    copy_stripped(program, bundle / "bin" / program.name)
    for name, path in re.findall(r"(\S+) => (/.*) \(", subprocess.check_output(["ldd", program], text=True)):
        if not SYSTEM_LIBRARY.match(name):
            copy_stripped(Path(path), bundle / "lib" / name)


def save_kernels(step: str, command: list[Path | str], bundle: Path, variables: dict[str, str]) -> None:
    print(f"Compiling the kernels of {step}", flush=True)
    done = subprocess.run(command, cwd=bundle, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}{step} fails on this machine")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder; the bundle goes to gpu-bundle beside it")
    build = parser.parse_args().build.resolve()
    steps = tomllib.loads((HERE / "contents.toml").read_text())["step"]
    if sum(step["seconds"] for step in steps) > MOST_SECONDS:
        sys.exit(f"the time limits in contents.toml add up to more than {MOST_SECONDS} seconds")

    bundle = build.parent / "gpu-bundle"
    shutil.rmtree(bundle, ignore_errors=True)
    bundle.mkdir()
    shutil.copy(HERE / "run.py", bundle / "run")
    shutil.copy(HERE / "contents.toml", bundle)
    on_test_driver = {
        "LD_LIBRARY_PATH": str(build / "tests/cuda/driver/lib"),
        "KERNWAY_TEST_DEVICE": "cuda",
        "KERNWAY_CACHE_DIR": str(build / "tests/cuda/cache"),
        "KERNWAY_KERNEL_DIR": str(bundle / "share/algorithms"),
    }
    for step in steps:
        for program in [step["program"], *step.get("helpers", [])]:
            add_program(build / program, bundle)
        for folder in step.get("data", []):
            shutil.copytree(build / folder, bundle / folder)
        if "prepare" in step:
            save_kernels(step["name"], [build / step["program"], *step["prepare"]], bundle, {})
        if step.get("compiles"):
            command = [build / step["program"], *step["arguments"], *step.get("rehearsal", [])]
            save_kernels(step["name"], command, bundle, on_test_driver)

    # Programs and compiled kernels shrink to a fraction. `run` unpacks them.
    for folder in ("bin", "share"):
        shutil.make_archive(str(bundle / folder), "gztar", bundle, folder)
        shutil.rmtree(bundle / folder)

    size = sum(file.stat().st_size for file in bundle.rglob("*") if file.is_file())
    if size > MOST_BYTES:
        sys.exit(f"{bundle} has {size / 1e6:.1f} MB, past the limit of {MOST_BYTES / 1e6:.0f} MB")
    print(f"{bundle} has {size / 1e6:.1f} MB. Copy it to a machine with a GPU, and start `run` in it.")


if __name__ == "__main__":
    main()
