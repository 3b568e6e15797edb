"""Submitted launches, threads, timeouts and signals."""

import asyncio
import signal
import socket
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kernway as kw
import numpy as np
import pytest

KERNELS = Path(__file__).with_name("arrays.hpp")


@pytest.fixture(scope="module")
def m():
    return kw.load(KERNELS)


@pytest.fixture
def flags():
    """For the kernel `spin`."""
    flags = np.zeros(2, np.int32)
    yield flags
    flags[0] = 1


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def once_it_runs(flags, action):
    threading.Thread(target=lambda: (wait_until(lambda: flags[1]), action())).start()


def interrupt():
    def is_blocked():
        frame = sys._current_frames()[threading.main_thread().ident]
        return (
            frame.f_code.co_name in ("<lambda>", "wait", "read")
            and "threading" not in frame.f_code.co_filename
        )

    wait_until(is_blocked)
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


def test_submit_does_not_wait_and_holds_its_arrays(m, flags):
    first = m.spin.submit(flags, items=1, device="cpu")
    y = np.zeros(4, np.float32)
    events = [m.saxpy.submit(1, np.ones(4, np.float32), y, items=4, device="cpu") for _ in range(3)]
    assert not first.ready()
    assert not events[-1].ready()
    with pytest.raises(ValueError, match="resize"):
        y.resize(1000, refcheck=False)
    flags[0] = 1
    events[-1].wait()
    assert y.tolist() == [3] * 4
    assert events[0].report().device == "cpu:0"


def test_later_calls_see_the_writes_of_any_device(m, opencl):
    x, y = np.ones(8, np.float32), np.zeros(16, np.float32)
    for device in [opencl, "cpu", kw.Bridge(), "cpu", opencl]:
        m.saxpy.submit(1, x, y[::2], items=8, device=device)
        m.saxpy.submit(1, x, y[:8], items=8, device=device)
    assert kw.Buffer(y).read().tolist() == [10, 5] * 4 + [5, 0] * 4


def test_the_writes_of_a_dropped_event_arrive(m):
    x, y = np.ones(4, np.float32), np.zeros(8, np.float32)
    m.saxpy.submit(1, x, y[::2], items=4, device="cpu")
    kw.Device("cpu").synchronize()
    assert y.sum() == 4
    m.saxpy.submit(1, x, y[::2], items=4)
    held = weakref.ref(x)
    del x
    wait_until(lambda: y.sum() == 8 and held() is None)


def test_the_error_of_a_dropped_event_is_kept(m):
    m.bump_bytes.submit(bytearray(1), items=2, device="cpu")
    with pytest.raises(kw.KernelError):
        kw.Device("cpu").synchronize()


def test_writes_arrive_before_exit(run_python, tmp_path):
    np.zeros(4, np.uint8).tofile(tmp_path / "data")
    run_python(f"""
        import kernway as kw, numpy as np
        kw.load({str(KERNELS)!r}).bump_bytes.submit(np.memmap("data")[::2], items=2)
        """)
    assert (tmp_path / "data").read_bytes() == b"\1\0\1\0"


@pytest.mark.parametrize("has_bridge", [False, True])
def test_cancel(m, flags, has_bridge):
    device = kw.Bridge(default_backend="cpu", max_retries=0) if has_bridge else "cpu"
    event = m.spin.submit(flags, items=1, device=device)
    wait_until(lambda: flags[1])
    assert event.cancel()
    for _ in range(2):
        with pytest.raises(kw.CancelledError):
            event.wait()
    assert m.bump_bytes.submit(bytearray(1), items=1, device=device).report().attempts == 1


def test_await(m, flags):
    async def main():
        endless = m.spin.submit(flags, items=1, device="cpu")
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(endless, 0.01)
        data = bytearray(2)
        await m.bump_bytes.submit(data, items=2, device="cpu")
        assert data == b"\1\1"
        with pytest.raises(kw.CancelledError):
            await endless

    asyncio.run(main())


def test_timeout(m, flags):
    with pytest.raises(TimeoutError, match="spin"):
        m.spin(flags, items=1, device="cpu", timeout=0.02)
    with pytest.raises(ValueError, match="Bridge"):
        m.spin(flags, items=1, device=kw.Bridge(), timeout=1)


def test_a_wait_releases_the_gil(m, flags):
    once_it_runs(flags, lambda: flags.fill(1))
    m.spin(flags, items=1, device="cpu")


def through_a_buffer(m, flags):
    m.spin.submit(flags, items=1, device="cpu")
    buffer = kw.Buffer.zeros(1, "u1")
    event = m.bump_bytes.submit(buffer, items=1, device=kw.Queue("cpu"))
    try:
        buffer.read()
    finally:
        event.report()
        with pytest.raises(kw.CancelledError):
            kw.Device("cpu").synchronize()


WAITS = {
    "call": lambda m, flags: m.spin(flags, items=1, device="cpu"),
    "many-items": lambda m, flags: m.spin(flags, items=10_000, device="cpu"),
    "bridge": lambda m, flags: m.spin(flags, items=1, device=kw.Bridge(default_backend="cpu")),
    "event": lambda m, flags: m.spin.submit(flags, items=1, device="cpu").wait(),
    "buffer": through_a_buffer,
    "long-count": lambda m, flags: m.count_up(flags, 2**62, items=1, device="cpu"),
    "nested-counts": lambda m, flags: m.count_down_twice(flags, 2**30, items=1, device="cpu"),
    "no-step": lambda m, flags: m.count_by(flags, 0, 1, 0, items=1, device="cpu"),
    "wrapping-count": lambda m, flags: m.count_by(flags, 2**32 - 2, 2**32 - 1, 1, items=1, device="cpu"),
    "many-counts": lambda m, flags: m.count_up(flags, 2**20, items=2**30, device="cpu"),
    "lengths": lambda m, flags: m.count_cubes(flags, np.zeros(2**20, np.uint8), items=1, device="cpu"),
}


@pytest.mark.parametrize("wait", WAITS.values(), ids=WAITS)
def test_ctrl_c_stops_the_kernel(m, flags, wait):
    once_it_runs(flags, interrupt)
    with pytest.raises(KeyboardInterrupt):
        wait(m, flags)
    kw.Device("cpu").synchronize()


def test_short_counts_run_to_their_end(m, flags):
    m.count_up(flags, 0, items=3, device="cpu")
    m.count_by(flags, 5, 4, 0, items=3, device="cpu")
    assert flags[1] == 0
    m.count_down_twice(flags, 3, items=3, device="cpu")
    assert flags[1] == 1


ENDLESS = f"""
import signal, threading, time, kernway as kw, numpy as np

m, flags = kw.load({str(KERNELS)!r}), np.zeros(2, np.int32)
bridge = kw.Bridge(default_backend="cpu")
batcher = kw.Batcher(m.spin, kw.slot.input, device=bridge, when_unproven="run_alone")
for number in signal.SIGALRM, signal.SIGINT:
    signal.signal(number, signal.default_int_handler)

def interrupt(wait):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        wait()
    except KeyboardInterrupt:
        return
    raise AssertionError
"""


def test_ctrl_c_stops_endless_streams_and_batches(run_python):
    script = """
def drop_the_batcher():
    global batcher
    del batcher
    while True:
        time.sleep(0.001)

interrupt(lambda: kw.stream(m.spin_apart, flags, items=1, device=bridge))
interrupt(batcher.submit([0, 0]).get)
assert batcher.submit([1, 0]).get().tolist() == [1, 1]
reply = batcher.submit([0, 0])
interrupt(drop_the_batcher)
assert isinstance(reply.report().error, kw.CancelledError)
m.spin(np.ones(2, np.int32), items=1, device="cpu")
"""
    assert run_python(ENDLESS + script).stderr == ""


def test_endless_batches_and_daemons_do_not_hold_up_exit(run_python):
    script = """
threading.Thread(target=lambda: m.spin(flags, items=1, device="cpu"), daemon=True).start()
while not flags[1]:
    time.sleep(0.001)
"""
    assert run_python(ENDLESS + script).stderr == ""
    assert run_python(ENDLESS + "replies = [batcher.submit([0, 0]) for _ in range(3)]").stderr == ""


def test_exit_by_ctrl_c_cancels_what_was_submitted(run_python):
    script = 'm.spin.submit(flags, items=1, device="cpu")\nraise KeyboardInterrupt'
    assert run_python(ENDLESS + script, status=-signal.SIGINT).stderr.endswith("\nKeyboardInterrupt\n")


def test_a_handler_that_returns_stops_nothing(m, flags):
    def handler(*_):
        flags[0] = 1

    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        earlier = signal.signal(signal.SIGINT, handler), signal.set_wakeup_fd(writer.fileno())
        try:
            once_it_runs(flags, interrupt)
            WAITS["call"](m, flags)
        finally:
            signal.signal(signal.SIGINT, earlier[0])
            signal.set_wakeup_fd(earlier[1])
        assert reader.recv(1) == bytes([signal.SIGINT])


def test_ctrl_c_gives_up_a_device_that_cannot_stop(run_python, opencl):
    run_python(f"""
        import os, signal, kernway as kw, numpy as np

        m = kw.load({str(KERNELS)!r})
        m.spin(np.ones(2, np.int32), items=1, device="opencl")
        event = m.spin.submit(np.zeros(2, np.int32), items=1, device="opencl")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            event.wait()
        except KeyboardInterrupt:
            assert kw.Device("opencl").health == "unhealthy"
        else:
            raise AssertionError
        """)


def test_many_threads(m):
    x = np.ones(64, np.float32)

    def work(number):
        y = np.zeros(128, np.float32)
        for _ in range(50):
            m.saxpy.submit(number, x, y[::2], items=64)
            m.saxpy(number, x, y, items=64)
        return y[0], y[1], y[64]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [(100 * n, 50 * n, 50 * n) for n in range(4)]
