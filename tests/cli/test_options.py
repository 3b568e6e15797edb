"""--config, --timeout, --metrics and --profile."""

import json
import os
from pathlib import Path

import pytest
from conftest import KERNELS, devices, execute, ids, kernway, refusal, run

TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))


def config(text):
    Path("options.toml").write_text(text)
    return ["--config", "options.toml"]


def device_for(*words):
    return json.loads(run("increment", "data=zeros:1", "--json", *words).stdout)["device"]


@pytest.mark.parametrize(
    ("text", "device"),
    [
        ("", "fake:1"),
        ("default_backend = 'fake:0'", "fake:0"),
        ("fallback_chain = ['cuda', 'metal', 'fake:2']", "fake:2"),
        ("prefer_gpu = false", "cpu:0"),
        ("enable_provider_discovery = false", "cpu:0"),
        ("[selection]\nmin_compute_capability = 8.6", "fake:2"),
    ],
)
def test_the_file_chooses_the_device(fake, text, device):
    fake("right big tensor")
    assert device_for(*config(text)) == device


def test_a_named_device_overrides_the_chain_but_not_a_requirement(fake):
    fake("right")
    assert device_for(*config("default_backend = 'fake'"), "--device", "cpu") == "cpu:0"
    words = [*config("selection.require_p2p = true"), "--device", "cpu"]
    assert "require_p2p" in refusal("increment", "data=zeros:1", *words)


def test_a_plugin_is_a_provider_only_with_discovery(fake):
    fake("right")
    assert "did you mean 'fake'?" in kernway("devices", *config("[providers.faek]"), status=2).stderr
    words = config("default_backend = 'fake'\nenable_provider_discovery = false")
    assert "enable_provider_discovery is false" in kernway("devices", *words, status=2).stderr


def test_devices_follows_the_file_and_then_the_flags(fake):
    fake("right integrated")
    words = config("selection.prefer_discrete = false\nproviders.cpu.isolate = true")
    assert ids(*words) == ["fake:1", "fake:0", "cpu:0"]
    assert ids("--prefer-discrete", *words) == ["fake:0", "fake:1", "cpu:0"]
    assert [device["isolated"] for device in devices(*words)] == [False, False, True]


def test_verify_follows_the_file(fake):
    fake("failing tensor")
    words = ["data=zeros:1", "--items", 1, "--json", *config("selection.require_tensor_cores = true")]
    report = json.loads(kernway("verify", KERNELS, "increment", *words).stdout)
    assert [device["device"] for device in report["devices"]] == ["cpu:0", "fake:1"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (
            ["--config", "options.toml"],
            "options.toml:2: max_retrie is an unknown key; did you mean 'max_retries'?",
        ),
        (["--config", "absent.toml"], "'absent.toml': No such file"),
        *(
            (["--timeout", word], f"--timeout: '{word}' is not a time")
            for word in ["0", "-1", "nan", "1e30", "soon"]
        ),
        (["--metrics", "a", "--profile", "./a"], "--profile would overwrite"),
        (["--metrics", "a", "--save", "data=a"], "--metrics would overwrite"),
    ],
)
def test_wrong_usage(words, complaint):
    config("\nmax_retrie = 1")
    assert complaint in refusal("increment", "data=zeros:1", *words, status=2)


def test_a_profiler_gets_nvtx_ranges(monkeypatch):
    if not (TOOLKIT / "include/nvtx3").is_dir():
        pytest.skip("there is no CUDA toolkit, so no NVTX")
    source = KERNELS.with_name("nvtx_listener.c")
    execute("cc", "-shared", "-fPIC", "-isystem", TOOLKIT / "include", source, "-o", "listener.so")
    monkeypatch.setenv("CUDA_HOME", str(TOOLKIT))
    monkeypatch.setenv("NVTX_INJECTION64_PATH", str(Path("listener.so").resolve()))
    result = run("increment", "data=zeros:1", "--repeat", 2)
    assert result.stdout.splitlines() == ["start 1 increment", "end 1", "start 2 increment", "end 2"]
