"""The sandbox, each time in a new one within that of the tests, and the example that it runs."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import ray_sandbox
from local_ray import LocalRay

SANDBOX = [sys.executable, ray_sandbox.__file__]


def test_a_program_gets_its_own_network_and_leaves_nothing():
    # The orphan would keep the pipes open.
    script = 'readlink /proc/self/ns/net; echo "$HOME"; cat "$HOME"/*.yaml; setsid sleep 987654 & exit 3'
    result = subprocess.run([*SANDBOX, "sh", "-c", script], capture_output=True, text=True, timeout=120)
    namespace, home, bootstrap = result.stdout.split()
    assert (result.returncode, bootstrap) == (3, "{}")
    assert namespace != str(Path("/proc/self/ns/net").readlink())
    assert not Path(home).exists()


def test_its_processes_end_when_it_is_terminated():
    script = "setsid sleep 987654 & echo started; wait"
    with subprocess.Popen([*SANDBOX, "sh", "-c", script], stdout=subprocess.PIPE) as sandbox:
        assert sandbox.stdout.readline() == b"started\n"
        sandbox.terminate()
        # The pipe ends only when no process holds it.
        assert sandbox.communicate(timeout=120)[0] == b""


def test_without_namespaces_nothing_runs(tmp_path):
    unshare = tmp_path / "unshare"
    unshare.write_text("#!/bin/sh\necho Operation not permitted >&2\nexit 1\n")
    unshare.chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    result = subprocess.run([*SANDBOX, "echo", "ran"], env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert "sandbox cannot be made: Operation not permitted" in result.stderr


@pytest.mark.parametrize("variable", ["KERNWAY_RAY_SANDBOX", "RAY_USAGE_STATS_ENABLED", "HOME"])
def test_ray_does_not_start_without_every_setting(monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    with pytest.raises(RuntimeError, match="only in its sandbox"), LocalRay():
        pass


def test_the_example_writes_what_the_embedded_one_does(tmp_path):
    program = os.environ.get("KERNWAY_TEST_TWINS")
    if not program:
        pytest.skip("KERNWAY_TEST_TWINS does not name the built example")
    chance = np.random.default_rng(2)
    inputs = [tmp_path / "keys.npy", tmp_path / "values é.npy"]
    np.save(inputs[0], chance.choice(chance.integers(0, 2**64, 5000, np.uint64), 100_000))
    np.save(inputs[1], chance.integers(-(2**31), 2**31, 100_000, np.int32))
    example = Path(__file__).parents[2] / "examples/twins/on_cluster.py"
    subprocess.run([program, *inputs, tmp_path / "one.npy"], check=True)
    subprocess.run(
        [*SANDBOX, sys.executable, example, *inputs, tmp_path / "many.npy"], check=True, timeout=300
    )
    assert np.array_equal(np.load(tmp_path / "one.npy"), np.load(tmp_path / "many.npy"))
