import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ.get("KERNWAY_BUILD", Path(__file__).parents[2] / "build/release")).resolve()
KERNWAY = BUILD / "bin/kernway"
KERNELS = Path(__file__).with_name("kernels.hpp")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def execute(*command, status=0, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 300} | options
    result = subprocess.run([str(word) for word in command], text=True, check=False, **options)
    assert result.returncode == status, result.stderr
    assert "Sanitizer" not in result.stderr
    assert "runtime error:" not in result.stderr
    return result


def kernway(*words, **options):
    return execute(KERNWAY, *words, **options)


def run_words(kernel, *words, items=1):
    return [str(word) for word in (KERNWAY, "run", KERNELS, kernel, "--items", items, *words)]


def run(kernel, *words, items=1, **options):
    return execute(*run_words(kernel, *words, items=items), **options)


def refusal(kernel, *words, status=1, **options):
    """The message of a run that must fail, print nothing and leave no file behind."""
    before = sorted(Path().iterdir())
    result = run(kernel, *words, status=status, **options)
    assert not result.stdout
    assert sorted(Path().iterdir()) == before
    return result.stderr


def memory_of(cpp_type, array, size):
    """The first `size` bytes that a kernel finds in a buffer of `cpp_type` loaded from an array or a file."""
    if not isinstance(array, str):
        np.save("in.npy", array)
        array = "in.npy"
    run(f"bytes_of<{cpp_type}>", f"from={array}", f"to=zeros:{size}", "--save", "to=bytes.npy", items=size)
    return np.load("bytes.npy").tobytes()


def round_trip(cpp_type, array):
    np.save("in.npy", array)
    run(f"leave<{cpp_type}>", "data=in.npy", "--save", "data=out.npy")
    return np.load("out.npy")
