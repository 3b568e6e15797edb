"""`kernway run` under injected faults. saxpy works in place, so a repeated or half-done attempt shows."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import KERNELS, kernway, refusal, run
from prometheus_client.parser import text_string_to_metric_families

COUNT = 100_000
X = np.arange(COUNT, dtype=np.float32)
Y = np.arange(COUNT, dtype=np.float32) % 7 + 1
SAXPY = ["a=2", "x=x.npy", "y=y.npy", "--save", "y=out.npy"]


@pytest.fixture
def faults(monkeypatch):
    def inject(rules, config=""):
        np.save("x.npy", X)
        np.save("y.npy", Y)
        Path("options.toml").write_text(config)
        monkeypatch.setenv("KERNWAY_FAULTS", rules)

    return inject


def isolating(provider, isolate=True):
    return f"[providers.{provider}]\nisolate = {str(isolate).lower()}\n"


def right_answer(*words):
    result = run("saxpy", *SAXPY, "--config", "options.toml", "--json", *words, items=COUNT)
    np.testing.assert_array_equal(np.load("out.npy"), Y + 2 * X)
    report = json.loads(result.stdout)
    assert all(detour["reason"] in result.stderr for detour in report["detours"])
    return report


def no_answer(*words):
    return refusal("saxpy", *SAXPY, "--config", "options.toml", *words, items=COUNT)


@pytest.mark.parametrize("isolate", [False, True])
@pytest.mark.parametrize("kind", ["transient", "partial"])
def test_retries_apply_a_kernel_once(faults, kind, isolate):
    faults(f"cpu:{kind}:1-2", isolating("cpu", isolate))
    report = right_answer("--device", "cpu")
    assert (report["provider"], report["attempts"]) == ("cpu", 3)
    assert [(each["device"], each["was_attempted"]) for each in report["detours"]] == [("cpu:0", True)] * 2


@pytest.mark.parametrize("isolate", [False, True])
@pytest.mark.parametrize("kind", ["transient", "partial", "oom", "lost", "hang", "crash"])
def test_a_device_that_always_fails_is_left_unless_it_was_named(faults, fake, kind, isolate):
    fake("right")
    faults(f"fake:{kind}", "max_retries = 1\n" + isolating("fake", isolate))
    timeout = ["--timeout", 0.3] if kind == "hang" else []
    report = right_answer(*timeout)
    assert report["provider"] == "cpu"
    assert {each["device"] for each in report["detours"]} == {"fake:0"}
    assert report["attempts"] == 1 + sum(each["was_attempted"] for each in report["detours"]) > 1
    Path("out.npy").unlink()
    assert "fake:0" in no_answer("--device", "fake", *timeout)


@pytest.mark.parametrize("kind", ["lost", "hang", "crash"])
def test_a_new_worker_takes_over(faults, kind):
    faults(f"cpu:{kind}:1", isolating("cpu"))
    report = right_answer("--device", "cpu", "--timeout", 1)
    assert (report["provider"], report["attempts"]) == ("cpu", 2)


@pytest.mark.usefixtures("pocl")
@pytest.mark.parametrize(
    ("rules", "isolate", "provider", "attempts"),
    [
        ("opencl:partial:1", False, "opencl", 2),
        ("opencl:partial,cpu:transient:1", False, "cpu", 6),
        ("opencl:lost", False, "cpu", 2),
        ("opencl:crash:1", True, "opencl", 2),
    ],
)
def test_opencl_comes_first(faults, rules, isolate, provider, attempts):
    faults(rules, 'default_backend = "opencl"\n' + isolating("opencl", isolate))
    report = right_answer()
    assert (report["provider"], report["attempts"]) == (provider, attempts)


def test_the_file_bounds_the_attempts(faults, fake):
    faults("cpu:transient:1-2", "max_retries = 1")
    assert "cpu:0" in no_answer()
    faults("cpu:partial:1", "exactly_once = false")
    assert "stopped midway" in no_answer()
    fake("right")
    faults("fake:transient", 'fallback_chain = ["fake"]\nfallback_to_cpu = false')
    assert "fake:0" in no_answer()
    assert right_answer("--device", "cpu")["attempts"] == 1


def test_data_from_a_pipe_survives_a_retry(faults):
    faults("cpu:partial:1-2")
    with subprocess.Popen(["cat", "y.npy"], stdout=subprocess.PIPE) as source:
        run("saxpy", "a=2", "x=x.npy", "y=/dev/stdin", "--save", "y=y.npy", items=COUNT, stdin=source.stdout)
    np.testing.assert_array_equal(np.load("y.npy"), Y + 2 * X)


def test_attempts_are_the_most_that_one_run_took(faults):
    faults("cpu:partial:2-3,cpu:transient:5")
    report = right_answer("--repeat", 4)
    assert (report["attempts"], len(report["detours"])) == (3, 3)


def test_a_bad_index_is_not_tried_again(fake):
    fake("right")
    result = run("increment", "data=zeros:1", "--metrics", "out.prom", items=2, status=1)
    assert "data has 1 element" in result.stderr
    assert samples("launches_total", outcome="kernel_error") == {"fake:0": 1}
    assert not any(samples("retries_total").values())


@pytest.mark.parametrize("isolate", [False, True])
def test_a_timeout_stops_an_endless_kernel(isolate):
    Path("options.toml").write_text("launch_timeout = 1000\n" + isolating("cpu", isolate))
    words = ["data=zeros:1", "--config", "options.toml", "--timeout", "200ms"]
    assert "'endless'" in refusal("endless", *words, timeout=60)
    assert (
        "'endless'"
        in kernway("verify", KERNELS, "endless", "--items", 1, *words, status=1, timeout=60).stdout
    )


@pytest.mark.usefixtures("pocl")
def test_the_command_ends_although_opencl_cannot_stop_a_kernel():
    Path("options.toml").write_text("launch_timeout = 0.2\nmax_retries = 0")
    words = ["data=zeros:1", "--config", "options.toml", "--device", "opencl"]
    assert "'endless'" in refusal("endless", *words, timeout=60)


def samples(name, **labels):
    """By device."""
    return {
        sample.labels["device"]: sample.value
        for family in text_string_to_metric_families(Path("out.prom").read_text())
        for sample in family.samples
        if sample.name == f"kernway_{name}" and labels.items() <= sample.labels.items()
    }


def test_metrics_and_profile_tell_what_happened(faults, fake):
    fake("right")
    faults("fake:transient:1,fake:lost:3", "probe_interval = '1h'")
    report = right_answer("--repeat", 3, "--metrics", "out.prom", "--profile", "out.json")
    assert samples("launches_total", outcome="success", kernel="saxpy") == {"fake:0": 1, "cpu:0": 2}
    assert samples("launch_latency_seconds_bucket", le="+Inf") == {"fake:0": 1, "cpu:0": 2}
    assert samples("retries_total") == {"fake:0": 1, "cpu:0": 0}
    assert samples("failed_attempts_total") == {"fake:0": 2, "cpu:0": 0}
    assert sum(samples("fallbacks_total").values()) == 2
    assert samples("breaker_state", state="open") == {"fake:0": 1, "cpu:0": 0}
    assert samples("launches_in_flight") == {"fake:0": 0, "cpu:0": 0}
    assert samples("moved_bytes_total", direction="upload")["fake:0"] >= X.nbytes + Y.nbytes
    assert samples("device_free_memory_bytes").keys() == {"cpu:0"}

    events = json.loads(Path("out.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert [each["args"]["device"] for each in slices] == ["fake:0", "cpu:0", "cpu:0"]
    assert (slices[1]["dur"] + slices[2]["dur"]) / 2000 == pytest.approx(report["kernel_ms"], abs=1e-5)
    assert {"retry", "fallback", "breaker_opened"} <= {
        event["name"] for event in events if event["ph"] == "i"
    }
