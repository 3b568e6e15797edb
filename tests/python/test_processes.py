"""Importing, other libraries in the process, multiprocessing, threads and exit."""

from concurrent.futures import ThreadPoolExecutor

import kernway as kw
import numpy as np
import pytest

PRELUDE = """
import sys
import numpy as np

def saxpy(kernel, device=None):
    x, y = np.arange(9999, dtype=np.float32), np.ones(9999, np.float32)
    kernel(2, x, y, items=len(x), device=device)
    return bool((y == 2 * x + 1).all())
"""


def test_importing_does_little(run_python):
    run_python("""
        import os, sys
        import kernway
        assert not {"numpy", "asyncio", "multiprocessing", "subprocess"} & set(sys.modules)
        if sys.platform == "linux":
            assert len(os.listdir("/proc/self/task")) == 1
            maps = open("/proc/self/maps").read()
            assert "OpenCL" not in maps and "LLVM" not in maps
    """)


@pytest.mark.parametrize("order", ["numba kernway", "kernway numba"])
def test_numba_and_pocl_share_the_process(run_python, sample_file, opencl, order):
    script = """
def use_numba():
    import numba

    @numba.njit(parallel=True)
    def total(x):
        sum = 0
        for i in numba.prange(len(x)):
            sum += x[i]
        return sum

    assert total(np.arange(1000)) == 499500

def use_kernway():
    import kernway as kw

    module = kw.load(sys.argv[1])
    assert saxpy(module.saxpy, "cpu") and saxpy(module.saxpy, "opencl")

for name in [*sys.argv[2].split(), sys.argv[2].split()[0]]:
    globals()["use_" + name]()
"""
    # Without its cache PoCL runs its LLVM.
    run_python(PRELUDE + script, sample_file, order, environment={"POCL_KERNEL_CACHE": "0"})


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(run_python, sample_file, opencl, method):
    script = """
import multiprocessing
import kernway as kw

def outcome(kernel, device):
    try:
        return saxpy(kernel, device)
    except kw.DeviceError as error:
        return "fork" in str(error) and "refused"

def in_children(*jobs):
    with multiprocessing.get_context(sys.argv[2]).Pool(2) as pool:
        return pool.starmap(outcome, [(module.saxpy, device) for device in jobs])

if __name__ == "__main__":
    module = kw.load(sys.argv[1])
    assert in_children(None, "cpu", "opencl") == [True] * 3
    assert saxpy(module.saxpy) and saxpy(module.saxpy, "opencl")
    on_opencl = "refused" if sys.argv[2] == "fork" else True
    bridge = kw.Bridge(default_backend="opencl")
    assert in_children(None, kw.Device("cpu"), bridge, "opencl") == [True, True, True, on_opencl]
    assert saxpy(module.saxpy) and saxpy(module.saxpy, "opencl")

    with multiprocessing.get_context(sys.argv[2]).Pool(1) as pool:
        try:
            pool.apply(module.shift, [np.zeros(1, np.int32)], {"items": 1})
        except kw.KernelError as error:
            print(error.item)
"""
    assert run_python(PRELUDE + script, sample_file, method).stdout == "(0, 0, 0)\n"


def test_forks_while_threads_work(run_python, sample_file):
    script = """
import os, signal, threading
import kernway as kw

module = kw.load(sys.argv[1])
bridge = kw.Bridge(default_backend="cpu", telemetry={"sampling_rate": 1, "span_sink": id})
batcher = kw.Batcher(module.invert, kw.slot.input, device=bridge)
done = threading.Event()

def work(device):
    while not done.is_set():
        assert saxpy(module.saxpy, device) and batcher.submit([1]).value() == 254

threads = [threading.Thread(target=work, args=[device]) for device in ("cpu", bridge)]
for thread in threads:
    thread.start()
for number in range(10):
    if os.fork() == 0:
        signal.alarm(60)
        assert saxpy(module.saxpy, "cpu") and saxpy(module.saxpy, bridge)
        try:
            batcher.submit([1]).get()
        except kw.Error as error:
            module.say(number, items=1, device="cpu")
            sys.exit("fork" not in str(error))
        sys.exit(2)
    assert os.wait()[1] == 0
done.set()
"""
    result = run_python(PRELUDE + script, sample_file, environment={"PYTHONWARNINGS": "ignore"})
    assert (result.stdout, result.stderr) == ("".join(f"said {n}\n" for n in range(10)), "")


def test_threads_share_modules_and_devices(sample_file, opencl):
    devices = [None, "cpu", opencl, kw.Queue("cpu"), kw.Bridge()]
    shared = kw.load(sample_file)

    def work(number):
        module = kw.load(sample_file) if number % 2 else shared
        data = np.ones(100, np.int64)
        for _ in range(20):
            module["image::scale<long>"](2, data, items=100, device=devices[number % 5])
        return (data == 2**20).all()

    with ThreadPoolExecutor(5) as pool:
        assert all(pool.map(work, range(10)))


def test_exit_finishes_what_is_queued(run_python, sample_file, opencl, tmp_path):
    script = """
import atexit
atexit.register(lambda: module.say(4, items=1))
import kernway as kw

module = kw.load(sys.argv[1])
file = np.memmap("out", np.float32, "w+", shape=1000)
for _ in range(50):
    module.saxpy.submit(1, np.ones(1000, np.float32), file, items=1000, device="opencl")
batcher = kw.Batcher(module.invert, kw.slot.input, max_delay=600)
reply = batcher.submit([1])
module.say.submit(3, items=1, device="opencl")
sys.exit(5)
"""
    result = run_python(PRELUDE + script, sample_file, status=5)
    assert (np.fromfile(tmp_path / "out", np.float32) == 50).all()
    assert (sorted(result.stdout.splitlines()), result.stderr) == (["said 3", "said 4"], "")


def test_exit_with_daemon_threads_in_calls(run_python, sample_file):
    script = """
import threading
import kernway as kw

module = kw.load(sys.argv[1])
bridge = kw.Bridge(default_backend="cpu", telemetry={"sampling_rate": 1, "span_sink": id})
batcher = kw.Batcher(module.invert, kw.slot.input)
jobs = [
    lambda: saxpy(module.saxpy, "cpu"),
    lambda: saxpy(module.saxpy, bridge),
    lambda: module.say(1, items=1, device="cpu"),
    lambda: batcher.submit([1]).get(),
    lambda: kw.load(sys.argv[1]),
]
started = threading.Barrier(len(jobs) + 1)

def repeat(job):
    job()
    started.wait()
    while True:
        job()

for job in jobs:
    threading.Thread(target=repeat, args=[job], daemon=True).start()
started.wait()
"""
    for _ in range(3):
        assert run_python(PRELUDE + script, sample_file).stderr == ""
