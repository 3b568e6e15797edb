"""Devices, selection, resets and the bridge, with every option that docs/options.md lists."""

import dataclasses
import json
import pickle
import re
import subprocess
import sys
import threading
from datetime import timedelta
from pathlib import Path

import kernway as kw
import numpy as np
import pytest

# For each option, a value that is not its default, except for flags.
VALUES = {
    "default_backend": "cpu",
    "fallback_chain": ("opencl", "cpu"),
    "launch_timeout": 7.0,
    "retry_backoff": 0.25,
    "probe_interval": 0.25,
    "sampling_rate": 0.25,
    "timeout": 7.0,
    "reset_type": "hard",
    "min_compute_capability": (7, 5),
    "max_memory_allocation": 1 << 21,
}
TABLES = {"Top level": None, "providers.metal": "metal", "telemetry": "telemetry"}
TABLES |= {"selection": "selection", "reset": "reset"}
SINKS = {"log_sink", "span_sink", "capture_context"}


def documented_options():
    text = (Path(__file__).parents[2] / "docs/options.md").read_text()
    for section in text.split("\n## "):
        heading = section.partition("\n")[0].strip("`[]")
        for cell in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE) if heading in TABLES else []:
            yield from ((TABLES[heading], name) for name in re.findall(r"`(\w+)`", cell) if name != "preset")


def flat(options):
    return {(None, name): value for name, value in options.items() if not isinstance(value, dict)} | {
        (table, name): value
        for table, values in options.items()
        if isinstance(values, dict)
        for name, value in values.items()
    }


def saxpy_on(sample, device, count=1000):
    x, y = np.arange(count, dtype=np.float32), np.ones(count, np.float32)
    report = sample.saxpy.submit(2, x, y, items=count, device=device).report()
    assert report.error is not None or (y == 2 * x + 1).all()
    return report


def test_the_options_are_those_of_the_manual():
    assert set(flat(kw.Bridge().options)) == set(documented_options())


@pytest.mark.parametrize(("table", "name"), [each for each in documented_options() if each[1] not in SINKS])
def test_each_option_arrives_by_keyword_and_by_file(table, name, tmp_path):
    expected = flat(kw._settings.as_options(kw._kernway.Settings()))
    default = expected[table, name]
    value = expected[table, name] = not default if isinstance(default, bool) else VALUES.get(name, 5)
    file = tmp_path / "options.toml"
    heading = {None: "", "metal": "[providers.metal]"}.get(table, f"[{table}]")
    file.write_text(f"{heading}\n{name} = {json.dumps(value)}")
    keywords = {table: {name: value}} if table else {name: value}

    for make in lambda: kw.Bridge(**keywords), lambda: kw.Bridge.from_toml(file):
        try:
            options = pickle.loads(pickle.dumps(make())).options
        except kw.Error as error:
            refusal = str(error)
        else:
            assert {key: each for key, each in flat(options).items() if key in expected} == expected
            continue
        # No device of this machine meets the requirement, or only the CPU could.
        assert table == "selection" or name == "fallback_to_cpu", refusal


def test_keywords_override_a_file(tmp_path):
    file = tmp_path / "options.toml"
    file.write_text('launch_timeout = 3\nmax_retries = 9\nfallback_chain = ["opencl"]\n[reset]\nforce = true')
    options = kw.Bridge.from_toml(
        file,
        launch_timeout=None,
        fallback_chain=["cpu"],
        retry_backoff=timedelta(milliseconds=5),
        batch_size=np.int16(3),
        reset={"timeout": "1m 30s"},
    ).options
    assert (options["launch_timeout"], options["max_retries"], options["fallback_chain"]) == (
        None,
        9,
        ("cpu",),
    )
    assert (options["retry_backoff"], options["batch_size"]) == (0.005, 3)
    assert (options["reset"]["force"], options["reset"]["timeout"]) == (True, 90)


@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        (lambda: kw.Bridge(max_retrys=1), TypeError, r"did you mean 'max_retries'\?"),
        (lambda: kw.Bridge(sampling_rate=1), TypeError, "did you mean 'sampling_rate' in telemetry"),
        (lambda: kw.Bridge(metal={"fast_math": True}), TypeError, "did you mean 'enable_fast_math'"),
        (lambda: kw.Bridge(providers={"cpu": {"isolated": True}}), TypeError, "did you mean 'isolate'"),
        (lambda: kw.Bridge(providers={"cdua": {"isolate": True}}), ValueError, "did you mean 'cuda'"),
        (lambda: kw.Bridge(max_retries=-1), ValueError, "max_retries must be from 0 to"),
        (lambda: kw.Bridge(max_retries=10**5000), ValueError, "max_retries is out of range"),
        (lambda: kw.Bridge(max_retries=True), TypeError, "whole number"),
        (lambda: kw.Bridge(prefer_gpu="no"), TypeError, "True or False"),
        (lambda: kw.Bridge(launch_timeout=float("nan")), ValueError, "launch_timeout"),
        (lambda: kw.Bridge(default_backend='x"\nmax_retries = 1'), ValueError, "which is no provider"),
        (lambda: kw.Bridge(selection=3), TypeError, "dict"),
        (lambda: kw.Bridge(telemetry={"log_sink": 3}), TypeError, "callable"),
        (lambda: kw.Bridge(reset="gentle"), ValueError, "error_recovery"),
        (lambda: kw.Bridge.from_toml("missing.toml"), kw.Error, "missing.toml"),
        (lambda: kw.Device("abacus"), kw.Error, "abacus"),
        (lambda: kw.Device(0), TypeError, "string"),
        (lambda: kw.Device(min_memory=1), TypeError, r"'min_memory'; did you mean 'min_memory_bytes'\?"),
        (lambda: kw.Device(min_memory_bytes="4000T"), kw.Error, "cpu:0"),
        (lambda: kw.Device(metal={"max_threadgroup_size": 0}), ValueError, "from 1 to 1024"),
        (lambda: kw.Device("cpu").reset(forse=True), TypeError, "did you mean 'force'"),
        (lambda: kw.Queue(timeout=-1), ValueError, "timeout"),
        (lambda: kw.Queue(kw.Bridge()), TypeError, "kw.Device"),
        (lambda: kw.inject_faults("cpu:melt:1"), kw.Error, "melt"),
    ],
)
def test_a_bad_option_is_named(call, kind, text):
    with pytest.raises(kind, match=text) as caught:
        call()
    assert isinstance(caught.value, kw.Error)


def test_devices_are_those_of_the_command_line():
    command = [Path(kw.__file__).parent / "bin/kernway", "devices", "--json"]
    if not command[0].exists():
        pytest.skip("the command line is not built")
    listed = json.loads(subprocess.check_output(command))
    assert [(each.id, each.name, each.health) for each in kw.devices()] == [
        (each["id"], each["name"], each["health"]) for each in listed
    ]
    facts = json.loads(json.dumps(dataclasses.asdict(kw.Device("cpu").capabilities)))
    expected = next(each for each in listed if each["id"] == "cpu:0")["capabilities"]
    for each in facts, expected:
        each["clock_frequency_mhz"] = "varies"
    assert facts == expected


def test_ranking_explains_itself():
    assert [each.device for each in kw.rank_devices()] == kw.devices()
    assert all(
        not each.qualifies and "memory" in each.reason for each in kw.rank_devices(min_memory_bytes=2**62)
    )
    offered = {device.provider for device in kw.devices()} | {
        each.name for each in kw.unavailable_providers()
    }
    assert offered >= {"cpu", "cuda", "opencl", "metal"}


def test_a_reset_keeps_data_and_can_close_a_device(sample, opencl):
    y = kw.Buffer(np.ones(1000, np.float32))
    sample.saxpy(2, y, y, items=1000, device=opencl)
    assert opencl.memory_statistics().bytes_in_use >= 4000
    result = opencl.reset("complete_cleanup", reinitialize=False)
    try:
        assert (result.device, result.reset_type, result.buffers_lost) == (opencl.id, "full", 0)
        assert result.bytes_freed >= 4000
        with pytest.raises(kw.DeviceError, match="initialize"):
            sample.saxpy(2, y, y, items=1000, device="opencl")
    finally:
        opencl.initialize()
    sample.saxpy(2, y, y, items=1000, device="opencl")
    assert (np.asarray(y) == 9).all()


def test_an_isolated_device_runs_in_a_worker(sample):
    device = kw.Device("cpu", isolate=True)
    assert device != kw.Device("cpu")
    assert pickle.loads(pickle.dumps(device)) == device
    assert device == kw.Bridge(default_backend="cpu", providers={"cpu": {"isolate": True}}).devices()[0]
    assert saxpy_on(sample, device).error is None
    assert device.worker_process_id > 0


def test_a_queue_stops_a_kernel_at_its_timeout(sample):
    queue = kw.Queue("cpu", timeout=timedelta(milliseconds=30))
    with pytest.raises(TimeoutError):
        sample.spin(np.zeros(1, np.int32), items=1, device=queue)
    assert queue.device == kw.Device("cpu")
    assert queue != queue.device.default_queue


def test_a_bridge_retries_falls_back_and_gives_up(sample, opencl, faults):
    logged = []
    telemetry = {"log_sink": lambda level, message: logged.append(level)}
    bridge = kw.Bridge(default_backend="opencl", max_retries=1, breaker_threshold=1, telemetry=telemetry)
    faults("opencl:partial:1-2")
    report = saxpy_on(sample, bridge)
    assert (report.device, report.attempts, kw.injected_fault_count()) == ("cpu:0", 3, 2)
    assert [(each.device, each.was_attempted) for each in report.detours] == [(opencl.id, True)] * 2
    assert logged
    assert set(logged) <= {"info", "warning", "error"}
    assert "kernway_" in bridge.metrics()
    assert json.loads(bridge.health().json)["ready"] is bridge.health().ready is True
    assert {each.reset_type for each in bridge.reset(reset_type="context")} == {"context"}

    faults("opencl:partial:1-100")
    alone = kw.Bridge(fallback_chain=["opencl"], fallback_to_cpu=False, max_retries=0)
    error = saxpy_on(sample, alone).error
    assert (type(error), error.failure_class) == (kw.DeviceError, "transient")


def test_spans_have_the_context_of_their_caller(sample):
    spans, arrived = [], threading.Semaphore(0)
    telemetry = {"sampling_rate": 1, "capture_context": threading.current_thread}
    telemetry["span_sink"] = lambda span: (spans.append(span), arrived.release())
    bridge = kw.Bridge(telemetry=telemetry, enable_profiling=True)
    saxpy_on(sample, bridge)
    assert arrived.acquire(timeout=60)
    other = threading.Thread(target=saxpy_on, args=(sample, bridge))
    other.start()
    other.join()
    assert arrived.acquire(timeout=60)
    assert [(span.name, span.parent) for span in spans] == [
        ("saxpy", threading.main_thread()),
        ("saxpy", other),
    ]
    assert spans[0].start <= spans[0].end <= spans[1].end
    assert "saxpy" in {event["name"] for event in json.loads(bridge.profile())["traceEvents"]}


def test_what_a_sink_raises_does_not_fail_the_call(sample, monkeypatch):
    seen = []
    monkeypatch.setattr(sys, "unraisablehook", lambda event: seen.append(event.exc_type))
    queue = kw.Queue("cpu")
    queue.redirect_printf(lambda text: 1 / 0)
    sample.say(1, items=1, device=queue)
    assert seen == [ZeroDivisionError]


def test_a_bridge_loads_a_file(tmp_path):
    file = tmp_path / "numbers"
    np.arange(10, dtype=np.int32).tofile(file)
    buffer, report = kw.Bridge(default_backend="cpu").load(file, np.int32, offset=8, bytes=12)
    assert (np.asarray(buffer).tolist(), report.method) == ([2, 3, 4], "host")
    with pytest.raises(ValueError, match="39 bytes"):
        kw.Bridge().load(file, np.int32, offset=1)
