import json
import time
from pathlib import Path

import pytest
from conftest import kernway, refusal, run


def reset(*words, **options):
    return json.loads(kernway("reset", "--json", *words, **options).stdout)


def test_resets_every_device_unless_one_is_named(pocl):
    assert sorted(report["device"] for report in reset()) == ["cpu:0", "opencl:0"]
    (report,) = reset("--device", "opencl", "--preset", "complete-cleanup")
    assert report["reset_type"] == "full"
    assert report["reopened"]
    assert report["health"] == "healthy"
    assert report["duration_ms"] > 0
    assert abs(report["start"] - time.time()) < 300


def test_text_says_what_happened():
    assert "teardown skipped" in kernway("reset", "--type", "full").stdout
    line = kernway("reset", "--type", "full", "--force").stdout
    assert line.startswith("cpu:0: full reset in ")
    assert line.endswith(", reopened; healthy\n")
    assert kernway("reset", "--no-reinitialize").stdout.endswith("; closed\n")


def test_flags_override_the_file():
    Path("k.toml").write_text('[reset]\nreset_type = "full"\nforce = true\n[providers.cpu]\nisolate = true\n')

    def summary(*words):
        (report,) = reset("--config", "k.toml", *words)
        return report["isolated"], report["reset_type"], report["reopened"]

    assert summary() == (True, "full", True)
    assert summary("--no-force") == (True, "full", False)
    assert summary("--preset", "context") == (True, "context", False)


def test_a_device_that_does_not_come_back_is_an_error(monkeypatch):
    monkeypatch.setenv("KERNWAY_FAULTS", "cpu:lost:1")
    assert reset("--type", "full")[0]["reopened"]
    monkeypatch.setenv("KERNWAY_FAULTS", "cpu:lost")
    (report,) = reset("--type", "full", status=1)
    assert report["health"] == "unhealthy"
    assert "injected fault cpu:lost:2" in report["error"]
    monkeypatch.setenv("KERNWAY_FAULTS", "cpu:hang")
    assert "cpu:0 did not come back" in kernway("reset", "--timeout", "0.05", status=1).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--type", "warm"], "soft, context, hard, full"),
        (["--preset", "warm"], "error_recovery"),
        (["--type", "hard", "--preset", "hard"], "excludes"),
        (["--timeout", "0"], "--timeout"),
        (["--device", "tpu"], "no device 'tpu'"),
    ],
)
def test_refuses_wrong_usage(words, message):
    assert message in kernway("reset", *words, status=2).stderr


@pytest.mark.parametrize("plan", ["cpu", "cpu:melt", "cpu:lost:0", "tpu:lost"])
def test_a_bad_plan_of_faults_names_the_variable(monkeypatch, plan):
    monkeypatch.setenv("KERNWAY_FAULTS", plan)
    assert "KERNWAY_FAULTS is not valid" in kernway("devices", status=1).stderr
    assert "KERNWAY_FAULTS is not valid" in refusal("saxpy", "a=1", "x=zeros:1", "y=zeros:1")


def test_faults_reach_a_plug_in(monkeypatch, fake):
    fake("right")
    monkeypatch.setenv("KERNWAY_FAULTS", "fake:transient:1")
    result = run("saxpy", "a=1", "x=zeros:1", "y=zeros:1", "--device", "fake", "--json")
    assert json.loads(result.stdout)["attempts"] == 2
