"""Tests of the package. PYTHONPATH must name a build's python/ folder, unless the package is installed."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import kernway as kw
import pytest


@pytest.fixture(scope="session")
def opencl():
    """The OpenCL device, which has memory of its own as a GPU does."""
    try:
        return kw.Device("opencl")
    except kw.Error as error:
        pytest.skip(str(error))


@pytest.fixture
def faults():
    """kw.inject_faults, for the length of the test. A device that it loses is opened again."""
    yield kw.inject_faults
    kw.inject_faults("")
    for device in kw.devices():
        if device.health == "unhealthy":
            device.initialize()


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a new interpreter, in tmp_path, and expects it to end with `status`."""

    def run(script, *arguments, status=0, environment=None):
        file = tmp_path / "script.py"
        file.write_text(textwrap.dedent(script))
        result = subprocess.run(
            [sys.executable, file, *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(Path(kw.__file__).parent.parent), **(environment or {})},
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def sample_file():
    return Path(__file__).with_name("sample_kernels.hpp")


@pytest.fixture(scope="session")
def sample(sample_file):
    return kw.load(sample_file)
