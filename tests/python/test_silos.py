"""Silos: their options, stores, threads and ends."""

import asyncio
import gc
import os
import queue
import signal
import subprocess
import threading
from datetime import timedelta
from pathlib import Path

import kernway as kw
import numpy as np
import pytest

SOURCE = Path(__file__).with_name("grain_types.hpp")
PRELUDE = f"""
import os, signal, sys, threading, time
import kernway as kw
import numpy as np
m = kw.load({str(SOURCE)!r})
"""


@pytest.fixture(scope="module")
def m():
    return kw.load(SOURCE)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "a.db"


@pytest.fixture
def run_script(run_python):
    return lambda script, **how: run_python(PRELUDE.replace("\n", "\n        ") + script, **how)


def stored(store, grain_type, field, **options):
    with kw.Silo(store, device="cpu", when_owned="refuse") as silo:
        snapshot = kw.Grains(silo, grain_type, **options).snapshot()
    return dict(zip(snapshot.keys.tolist(), snapshot.states[field].tolist(), strict=True))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_qeued": 1}, "did you mean 'max_queued'"),
        ({"shards": 0}, "shards must be from 1"),
        ({"when_full": "drop"}, "'block', 'reject'"),
        ({"stall_timeout": -1}, "stall_timeout"),
        ({"replies": "after_commit"}, "no store"),
        ({"store": 3}, "must be a path"),
        ({"store": "/no/such/folder/a.db"}, "/no/such/folder"),
        ({"on_failure": 3}, "function"),
        ({"device": "abacus"}, "abacus"),
    ],
)
def test_a_bad_option_is_named(options, words):
    with pytest.raises(kw.Error, match=words):
        kw.Silo(**options)


def test_a_clock_drives_timers_and_idleness(m):
    now = [1000.0]
    with kw.Silo(device="cpu", clock=lambda: now[0]) as silo:
        accounts = kw.Grains(silo, m.Account, idle_timeout=timedelta(seconds=20))
        accounts.tell(1, m.Account.Remind(60))
        silo.flush()
        now[0] += 50
        silo.flush()
        silo.flush()
        assert (accounts.statistics().timers, accounts.statistics().evicted) == (1, 1)
        now[0] += 11
        silo.flush()
        assert accounts.ask(1, m.Account.Balance()).get()[0] == 101
        assert int(silo.now().time) == 1061
        silo.observe(ahead := silo.now() + 10**9)
        assert silo.now() > ahead


@pytest.mark.parametrize("clock", [lambda: 1 / 0, lambda: "noon", lambda: float("nan")])
def test_a_broken_clock_is_an_error(m, clock):
    with pytest.raises(kw.Error, match="clock"), kw.Silo(device="cpu", clock=clock) as silo:
        kw.Grains(silo, m.Account).ask(1, m.Account.Balance()).get()


def test_a_full_silo_rejects_a_whole_column(m):
    with kw.Silo(device="cpu", max_queued=4, when_full="reject") as silo:
        wide = kw.Grains(silo, m.Wide)
        with pytest.raises(kw.QueueFullError):
            wide.tell_each(range(5), np.ones(5, np.int32))
        assert (len(wide.snapshot()), wide.statistics().rejected) == (0, 5)
    with pytest.raises(kw.Error, match="closed"):
        wide.tell(1, np.int32(1))


def test_two_silos_that_race_for_a_cold_key_lose_nothing(m, store):
    def increment():
        with kw.Silo(store, device="cpu") as silo:
            wide = kw.Grains(silo, m.Wide)
            for _ in range(50):
                wide.tell(1, np.int32(1))

    m.grain_types()
    threads = [threading.Thread(target=increment) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert stored(store, m.Wide, "sum") == {1: 100}


def test_a_store_has_one_owner(m, store):
    first = kw.Silo(store, device="cpu", checkpoint_interval=3600, events="after_commit")
    wide, source = kw.Grains(first, m.Wide), first.producer("source")
    wide.tell(1, np.int32(1), source.number(4))
    first.checkpoint()
    wide.tell(1, np.int32(1), source.number(5))
    assert (source.last_durable(), source.last_admitted()) == (4, 5)
    with pytest.raises(kw.OwnershipError, match=r"0\.05 s"):
        kw.Silo(store, device="cpu", owner_timeout=0.05)
    second = kw.Silo(store, device="cpu", when_owned="take_over")
    with pytest.raises(kw.OwnershipError):
        first.close()
    kw.Grains(second, m.Wide).tell(1, np.int32(7))
    second.abandon()
    assert stored(store, m.Wide, "sum") == {1: 1}


def test_a_python_function_migrates_the_states(m, store):
    with kw.Silo(store, device="cpu") as silo:
        kw.Grains(silo, m.Wide).tell_each([1, -2], np.array([3, 4], np.int32))
    last = m.grain_type("Last<float>")
    with pytest.raises(kw.LayoutError, match="'sum'"):
        stored(store, last, "value")
    with pytest.raises(ZeroDivisionError):
        stored(
            store,
            last,
            "value",
            migrations=[kw.Migration(m.Wide, last, lambda old: {"value": 1 / (old.sum - 4)})],
        )
    with kw.Silo(store, device="cpu") as silo, pytest.raises(kw.Error, match="cannot call a silo"):
        kw.Grains(silo, last, migrations=[kw.Migration(m.Wide, last, lambda old: silo.flush())])
    halve = kw.Migration(m.value_type("OldWide"), last, lambda old: {"value": old.sum / 2})
    assert stored(store, last, "value", migrations=[halve]) == {1: 1.5, -2: 2.0}
    assert stored(store, last, "spare") == {1: 9, -2: 9}


def test_a_store_is_shared_with_a_cpp_program(store, tmp_path):
    program = os.environ.get("KERNWAY_TEST_TWINS")
    if not program:
        pytest.skip("KERNWAY_TEST_TWINS does not name the built example")
    twin = kw.load(Path(__file__).parents[2] / "examples/twins/twin.hpp").Twin
    chance = np.random.default_rng(1)
    keys, values = chance.integers(0, 9, 60, np.uint64), chance.integers(-99, 99, 60, np.int32)
    np.save(tmp_path / "keys.npy", keys)
    np.save(tmp_path / "values.npy", values)
    with kw.Silo(store, device="cpu") as silo:
        kw.Grains(silo, twin).tell_each(keys[::-1], values)
    subprocess.run([program, "keys.npy", "values.npy", "out.npy", "--store", store], cwd=tmp_path, check=True)
    expected = {}
    for key, value in zip([*keys[::-1].tolist(), *keys.tolist()], 2 * values.tolist(), strict=True):
        expected[key] = (expected.get(key, 0) * 31 + value) % 2**64
    assert dict(np.load(tmp_path / "out.npy")[:, ::2].tolist()) == expected
    assert stored(store, twin, "checksum") == expected


def test_a_source_sends_again_after_a_kill(m, store, run_script):
    script = """
        keys, amounts = np.arange(4000) * 7 % 13, np.arange(4000, dtype=np.int32) - 999
        silo = kw.Silo("a.db", device="cpu", checkpoint_interval=0.001)
        accounts, source = kw.Grains(silo, m.Account, max_active=4), silo.producer("source")
        for start in range(0, 4000, 100):
            rows = slice(start, start + 100)
            first = source.number(start + 1)
            accounts.tell_each(keys[rows], {"amount": amounts[rows]}, first, kind="Deposit")
            if start == LAST - 500:
                silo.checkpoint()
            if start == LAST:
                os.kill(os.getpid(), signal.SIGKILL)
    """
    for last in (1200, 3100):
        run_script(script.replace("LAST", str(last)), status=-signal.SIGKILL)
    with kw.Silo(store, device="cpu") as silo:
        assert 2700 <= silo.producer("source").last_durable() <= 3200
    run_script(script.replace("LAST", "-1"))
    expected = dict.fromkeys(range(13), 0)
    for row in range(4000):
        expected[row * 7 % 13] = (expected[row * 7 % 13] * 31 + row - 999) % 2**64
    assert stored(store, m.Account, "digest") == expected


def test_a_subscriber_may_tell_and_ask_but_not_wait_for_itself(m):
    heard = []

    def top_up(key, event):
        accounts.tell(key, m.Account.Deposit(-event.balance))
        heard.append(accounts.ask(key, m.Account.Balance()).get()[0])
        for call in (silo.flush, silo.close, silo.abandon):
            with pytest.raises(kw.Error, match="a subscriber cannot"):
                call()

    with kw.Silo(device="cpu", on_failure=heard.append) as silo:
        accounts = kw.Grains(silo, m.Account)
        accounts.subscribe(m.Account.Overdrawn, top_up)
        accounts.tell(1, m.Account.Deposit(-150))
        for unfit in (3, lambda event: None, asyncio.sleep):
            with pytest.raises(kw.ArgumentTypeError, match="subscriber"):
                accounts.subscribe(m.Account.Overdrawn, unfit)
    assert heard == [0]


def test_a_dropped_silo_commits(m, store):
    wide = kw.Grains(kw.Silo(store, device="cpu", checkpoint_interval=3600), m.Wide)
    gc.collect()
    wide.tell(1, np.int32(5))
    del wide
    assert stored(store, m.Wide, "sum") == {1: 5}


@pytest.mark.parametrize("dropper", ["subscriber", "holder of its lock"])
def test_a_silo_may_be_dropped_while_its_subscriber_runs(m, store, dropper):
    held = [kw.Grains(kw.Silo(store, device="cpu", checkpoint_interval=3600), m.Account)]
    lock, heard = threading.Lock(), queue.SimpleQueue()

    def hear(key, event):
        with lock:
            held.clear()
        heard.put(key)

    with lock:
        held[0].subscribe(m.Account.Overdrawn, hear)
        held[0].tell(1, m.Account.Deposit(-101))
        if dropper != "subscriber":
            held.clear()
    assert heard.get(timeout=60) == 1
    with kw.Silo(store, device="cpu") as silo:
        assert kw.Grains(silo, m.Account).ask(1, m.Account.Balance()).get()[0] == -1


def test_an_open_silo_commits_at_exit_but_not_in_a_forked_child(m, store, run_script):
    script = """
        silo = kw.Silo("a.db", device="cpu", checkpoint_interval=3600, on_failure=print, clock=time.time)
        accounts, heard = kw.Grains(silo, m.Account), []
        accounts.subscribe("Overdrawn", lambda key, event: (time.sleep(0.001), silo.now(), os.write(1, b".")))
        accounts.ask(0, m.Account.Deposit(5)).get()
        if os.fork() == 0:
            try:
                accounts.tell(0, m.Account.Deposit(5))
            except kw.Error as error:
                sys.exit(0 if "forked" in str(error) else 1)
        assert os.wait()[1] == 0
        accounts.tell_each(range(1, 51), m.Account.Deposit(-101))
        sys.exit(3)
    """
    result = run_script(script, status=3, environment={"PYTHONWARNINGS": "ignore"})
    assert (result.stdout, result.stderr) == ("." * 50, "")
    assert stored(store, m.Account, "balance") == {0: 105} | dict.fromkeys(range(1, 51), -1)


def test_a_child_of_multiprocessing_commits_its_open_silo(m, store, run_script):
    run_script("""
        import multiprocessing
        def work():
            global kept
            kept = kw.Grains(kw.Silo("a.db", device="cpu", checkpoint_interval=3600), m.Wide)
            kept.tell(1, np.int32(5))
        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join()
    """)
    assert stored(store, m.Wide, "sum") == {1: 5}


def test_ctrl_c_ends_every_wait(run_script):
    script = """
        def interrupt(name, wait):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                wait()
            except KeyboardInterrupt:
                print(name)

        def clock():
            if threading.current_thread() is not threading.main_thread():
                gate.wait()
            return 0

        gate = threading.Event()
        gate.set()
        silo = kw.Silo("a.db", device="cpu", max_queued=1, clock=clock)
        accounts, deposit = kw.Grains(silo, m.Account), m.Account.Deposit(1)
        gate.clear()
        answer = accounts.ask(1, deposit)
        interrupt("get", answer.get)
        interrupt("timeout", lambda: answer.get(timeout=600))
        interrupt("open", lambda: kw.Silo("a.db", device="cpu"))
        interrupt("flush", silo.flush)
        interrupt("tell", lambda: accounts.tell(1, deposit))
        interrupt("tell_each", lambda: accounts.tell_each(range(99), deposit))
        interrupt("close", silo.close)
        gate.set()
    """
    assert run_script(script).stdout.split() == [
        "get",
        "timeout",
        "open",
        "flush",
        "tell",
        "tell_each",
        "close",
    ]
