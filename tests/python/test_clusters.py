"""kw.Cluster, against silos that `kernway silo` serves on loopback."""

import asyncio
import json
import os
import pickle
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import kernway as kw
import numpy as np
import pytest
from kernway import _kernway

ROOT = Path(__file__).parents[2]
TYPES = Path(__file__).with_name("grain_types.hpp")
TOKEN = "a-token-of-the-tests-0123456789"

needs_clusters = pytest.mark.skipif(not hasattr(_kernway, "Cluster"), reason="built without clusters")


@pytest.fixture(scope="module")
def m():
    return kw.load(TYPES)


@pytest.fixture(scope="module")
def image(m, tmp_path_factory):
    file = tmp_path_factory.mktemp("types") / "types.image"
    file.write_bytes(m.Account._image)
    return file


@contextmanager
def serving(image, *flags, database=""):
    command = [Path(kw.__file__).with_name("bin") / "kernway", "silo", image, "--json", "--device=cpu"]
    environment = {**os.environ, "KERNWAY_TOKEN": TOKEN, "KERNWAY_DATABASE": database}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    with subprocess.Popen(
        [*command, "--listen=127.0.0.1:0", "--until-stdin-closes", *flags], env=environment, **pipes
    ) as process:
        try:
            process.address = json.loads(process.stdout.readline())["address"]
            yield process
        finally:
            process.kill()


@pytest.fixture
def silo(image):
    if not hasattr(_kernway, "Cluster"):
        pytest.skip("built without clusters")
    with serving(image) as process:
        yield process


def connect(silo, **options):
    return kw.Cluster(address=silo.address, token=TOKEN, **options)


def balances(accounts):
    snapshot = accounts.snapshot()
    return dict(zip(snapshot.keys.tolist(), snapshot.states["balance"].tolist(), strict=True))


def test_a_build_without_clusters_says_so(monkeypatch):
    monkeypatch.delattr(_kernway, "Cluster", raising=False)
    with pytest.raises(kw.UnsupportedError, match="KERNWAY_BUILD_CLUSTER"):
        kw.Cluster(address="localhost:1")


@needs_clusters
def test_shards_give_what_a_sequential_run_does_although_one_is_killed(m, image, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/common")
    from local_postgres import LocalPostgres

    random = np.random.default_rng(5)
    keys, amounts = random.integers(0, 50, 4000), random.integers(-40, 40, 4000)
    expected, overdrafts = {}, []
    for key, amount in zip(keys.tolist(), amounts.tolist(), strict=True):
        expected[key] = expected.get(key, 100) + amount
        overdrafts += [(key, expected[key])] * (expected[key] < 0)

    with LocalPostgres() as postgres:
        database = postgres.connection_string + " password=hunter2"

        def shard(number):
            flags = ["--name=bank", f"--shard={number}", "--shards=2", "--when-owned=take_over"]
            return serving(image, *flags, database=database)

        with shard(0), shard(1) as victim, kw.Cluster(database=database, name="bank", token=TOKEN) as cluster:
            assert repr(cluster) == "<kernway.Cluster 'bank' with shards=2>"
            accounts, source, heard = kw.Grains(cluster, m.Account), cluster.producer("till"), []
            accounts.subscribe(m.Account.Overdrawn, lambda key, event: heard.append((key, event.balance)))
            accounts.tell_each(keys[:3000], {"amount": amounts[:3000]}, source.number(1), kind="Deposit")
            victim.kill()
            accounts.tell_each(keys[2000:], {"amount": amounts[2000:]}, source.number(2001), kind="Deposit")
            with shard(1):
                cluster.flush()
                assert source.last_durable() == 4000
                assert balances(accounts) == expected
                assert sorted(heard, key=lambda each: each[0]) == sorted(overdrafts, key=lambda each: each[0])
                with pytest.raises(kw.DuplicateError):
                    accounts.ask(1, m.Account.Balance(), source.number(4000)).get()
                assert accounts.statistics().active == len(expected)


def test_the_calls_are_a_silos(m, silo):
    async def awaited(answer):
        return await answer

    failures = []
    with connect(silo, on_failure=failures.append) as cluster:
        accounts, boilers = kw.Grains(cluster, m.Account), kw.Grains(cluster, m.Boiler)
        accounts.subscribe(m.Account.Overdrawn, lambda key, event: 1 / 0)
        accounts.tell(1, m.Account.Forward(to=2, amount=30))
        boilers.tell("kühl", 2.5)
        cluster.flush()
        accounts.broadcast(m.Account.Deposit(-80))
        assert asyncio.run(awaited(accounts.ask(2, m.Account.Balance())))[0] == 50
        with pytest.raises(kw.KernelError) as fault:
            accounts.ask(1, m.Account.Peek(2)).get()
        assert "slots[peek.index]" in TYPES.read_text().splitlines()[fault.value.line - 1]
        cluster.flush()
        assert [(each.key, type(each.error)) for each in failures] == [(1, ZeroDivisionError)]
        first, second = kw.snapshots(accounts, boilers)
        assert (sorted(first.states["balance"]), second.keys.tolist()) == ([-10, 50], ["kühl"])

        with pytest.raises(kw.LayoutError):
            kw.Grains(cluster, m.grain_type("Last<float>"))
        with pytest.raises(kw.ArgumentTypeError, match="no option 'max_active'"):
            kw.Grains(cluster, m.Account, max_active=1)
        with kw.Silo() as embedded, pytest.raises(kw.Error, match="one snapshot"):
            kw.snapshots(kw.Grains(embedded, m.Account), accounts)
    with pytest.raises(kw.Error, match="closed"):
        accounts.tell(1, m.Account.Deposit(1))


@needs_clusters
def test_the_manuals_function_runs(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/common")
    monkeypatch.chdir(tmp_path)
    from local_postgres import LocalPostgres

    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-grains.md").read_text(), re.DOTALL):
        exec(block, names)
    Path("twin.image").write_bytes(names["m"].Twin._image)
    with (
        LocalPostgres() as postgres,
        serving("twin.image", "--name=plant", database=postgres.connection_string),
    ):
        assert names["send_readings"](postgres.connection_string, TOKEN) == 20


def test_a_copy_is_a_new_client(m, silo):
    with connect(silo) as cluster:
        assert repr(cluster) == f"<kernway.Cluster at {silo.address}>"
        kw.Grains(cluster, m.Account).tell(1, m.Account.Deposit(5))
    with pickle.loads(pickle.dumps(cluster)) as copy:
        assert balances(kw.Grains(copy, m.Account)) == {1: 105}


@pytest.mark.parametrize(
    ("options", "kind", "complaint"),
    [
        ({"token": "hunter2-is-not-the-token"}, kw.AuthenticationError, "token"),
        ({"token": None}, kw.AuthenticationError, "token"),
        ({"token": b"hunter2"}, TypeError, "token must be a string"),
        ({"token": "hunter2\0"}, ValueError, "null"),
        ({"database": "password=hunter2"}, kw.Error, "either"),
        ({"address": None, "database": "hunter2"}, kw.Error, "connection string"),
        ({"stal_timeout": 1}, TypeError, "did you mean 'stall_timeout'"),
    ],
)
def test_errors_hold_no_secret(silo, options, kind, complaint):
    with pytest.raises(kind, match=complaint) as caught:
        kw.Cluster(**{"address": silo.address, "token": TOKEN, **options})
    assert "hunter2" not in str(caught.value)


def test_a_silo_that_is_gone_is_unreachable(m, silo):
    cluster = connect(silo, stall_timeout=0.2)
    accounts = kw.Grains(cluster, m.Account)
    silo.kill()
    silo.wait()
    accounts.tell(1, m.Account.Deposit(5))
    with pytest.raises(ConnectionError, match=silo.address) as caught:
        cluster.close()
    assert type(pickle.loads(pickle.dumps(caught.value))) is kw.UnreachableError


@pytest.fixture
def run_client(m, silo, run_python, tmp_path):
    """The script has `cluster`, `Account` and `accounts`."""
    (tmp_path / "type").write_bytes(pickle.dumps(m.Account))
    start = f"""
        import os, pickle, signal, sys, threading
        import kernway as kw
        Account = pickle.loads(open("type", "rb").read())
        cluster = kw.Cluster(address={silo.address!r}, token={TOKEN!r})
        accounts = kw.Grains(cluster, Account)
    """
    return lambda script: run_python(start + script)


def test_a_client_that_is_left_open_delivers_at_exit(m, silo, run_client):
    result = run_client("""
        accounts.subscribe(Account.Overdrawn, lambda key, event: cluster)
        accounts.tell_each(range(1000), Account.Deposit(-101))
    """)
    assert result.stderr == ""
    with connect(silo) as cluster:
        assert balances(kw.Grains(cluster, m.Account)) == dict.fromkeys(range(1000), -1)


def test_ctrl_c_ends_each_wait(silo, run_client):
    result = run_client(f"""
        os.kill({silo.pid}, signal.SIGSTOP)
        accounts.tell(1, Account.Deposit(1))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        answer = accounts.ask(1, Account.Balance())
        waits = [cluster.flush, accounts.statistics, accounts.snapshot, answer.get]
        waits += [lambda: accounts.subscribe(Account.Overdrawn, print), lambda: cluster.producer("till")]
        for wait in [*waits, lambda: pickle.loads(pickle.dumps(cluster)), cluster.close]:
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.05)
                wait()
            except KeyboardInterrupt:
                print("interrupted")
        cluster.abandon()
    """)
    assert result.stdout.split() == ["interrupted"] * 8


def test_the_child_of_a_fork_gets_an_error_and_leaves_its_parent_alone(run_client):
    result = run_client("""
        accounts.tell(1, Account.Deposit(1))
        if os.fork() == 0:
            copy = pickle.dumps(cluster)
            for call in (lambda: accounts.tell(1, Account.Deposit(1)), lambda: pickle.loads(copy)):
                try:
                    call()
                except kw.Error as error:
                    print("fork" in str(error))
            sys.exit()
        print(os.wait()[1], accounts.ask(1, Account.Balance()).get()[0])
    """)
    assert result.stdout.split() == ["True", "True", "0", "101"]
