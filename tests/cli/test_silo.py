"""`kernway silo` as a process: its flags and files, its start and its end."""

import contextlib
import signal
import socket
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest
from conftest import BUILD, KERNWAY, execute, kernway
from silos import (
    GRAINS,
    PASS,
    ROOT,
    SPIN,
    Silo,
    connect,
    failure,
    make_identity,
    refusal,
    serving,
    wait_until,
    wire,
)

sys.path.insert(0, str(ROOT / "examples/common"))
from local_postgres import LocalPostgres


@pytest.fixture(scope="module")
def database():
    with LocalPostgres({"fsync": "off"}) as server:
        yield server


@pytest.fixture
def cluster(database):
    """The variables for a silo of a new cluster."""
    database.start()
    database.sql("SET client_min_messages = error; DROP SCHEMA IF EXISTS kernway CASCADE")
    return {"KERNWAY_DATABASE": database.connection_string}


def test_the_command_lists_it_but_loads_none_of_its_libraries():
    assert "silo " in kernway("--help").stdout
    libraries = execute("ldd", KERNWAY).stdout
    assert "grpc" not in libraries
    assert "libpq" not in libraries


def test_the_manual_has_every_flag():
    manual = (ROOT / "docs/silo-server.md").read_text()
    flags = [
        line.split()[0] for line in kernway("silo", "--help").stdout.splitlines() if line.startswith("  --")
    ]
    assert len(flags) > 30
    assert [flag for flag in flags if f"`{flag}" not in manual] == []


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("--nonsense", "--nonsense"),
        ("--listen 127.0.0.1", "needs a port"),
        ("--listen unix:socket", "HOST:PORT"),
        ("--http 127.0.0.1:65536", "HOST:PORT"),
        ("--shards 2", "needs a database"),
        ("--shard 1", "from 0 to 0"),
        ("--store s.db --database host=/absent", "not both"),
        ("--tls-key key.pem", "both a certificate and its key"),
        ("--when-owned refuse", "needs --store or a database"),
        ("--database-timeout 1", "needs a database"),
        ("--replies never", "before_commit, after_commit"),
        ("--checkpoint-interval soon", "not a time"),
        ("--max-queued 0", "--max-queued must"),
        ("--max-in-flight 0", "--max-in-flight must"),
        ("--max-batch 0", "--max-batch must"),
        ("--max-turns 0", "--max-turns must"),
        ("--device-shards 0", "--device-shards must"),
        ("--max-active-mb 0", "--max-active-mb must"),
        ("--device abacus", "abacus"),
        ("--config absent.toml", "absent.toml"),
        ("--only absent --store s.db", "absent"),
        ("--token hunter2", "--token-file"),
        ("--database postgres://me:hunter2@[", "connection string"),
    ],
)
def test_wrong_usage_is_refused(words, text):
    message = refusal(GRAINS, *words.split(), status=2)
    assert text in message
    assert "hunter2" not in message
    assert not list(Path().iterdir())


def test_files_without_a_grain_type_are_refused():
    Path("empty.hpp").touch()
    Path("cut.image").write_text("kernway-image 1\n")
    assert "no grain type" in refusal("empty.hpp", status=1)
    assert "cut.image" in refusal("cut.image", status=1)
    assert "absent.hpp" in refusal("absent.hpp", status=1)
    assert "-D is for source" in refusal("cut.image", "-D", "A=1", status=2)


def test_it_serves_images_and_source_with_their_flags():
    compiler = BUILD / "libexec/kernway/kernway-compiler"
    execute(compiler, "compile", GRAINS, "--emit", "image", "--grains", "-o", "my café", "--", "-DFACTOR=3")
    limits = ["--max-active", 4, "--idle-timeout", "never", "--device", "cpu"]
    with serving("my café", GRAINS, "--grain", "Last<float>", *limits) as silo:
        assert silo.types().keys() == {"counter", "last"}
        silo.tell(range(100), range(100))
        assert silo.totals() == {key: 3 * key for key in range(100)}
        wait_until(lambda: silo.metric("grains", state="active") <= 4)
    with serving(GRAINS, "--grain", "Last<float>", "--only", "last") as silo:
        assert silo.types().keys() == {"last"}


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, None])
def test_a_signal_or_the_end_of_input_drains_it(how):
    with serving(GRAINS, "--store", "s.db", "--checkpoint-interval", "1h") as silo:
        assert silo.said["pid"] == silo.process.pid
        silo.tell([7], [5])
        silo.channel.close()
        if how is None:
            silo.process.stdin.close()
        assert silo.end(how) == ""
    with serving(GRAINS, "--store", "s.db", "--listen", silo.said["address"]) as again:
        assert again.totals() == {7: 5}


def test_sigterm_under_load_loses_nothing_that_was_acknowledged():
    def send(silo, batch, seed):
        random, told = np.random.default_rng(seed), Counter()
        batch.producers[0] = bytes([65 + seed])
        for first in range(1, 1 << 60, 500):
            keys = random.integers(50, size=500)
            del batch.columns[:]
            batch.columns.add(keys=keys.tobytes(), messages=np.ones_like(keys).tobytes(), first=first)
            try:
                silo.call("Deliver", batch)
            except grpc.RpcError:
                return told
            told.update(keys.tolist())

    flags = ["--store", "s.db", "--checkpoint-interval", "1h", "--max-queued", 600, "--stall-timeout", "1h"]
    with ThreadPoolExecutor() as threads, serving(GRAINS, *flags) as silo:
        # Neither of these may hold up the drain.
        events = silo.stream("Listen", wire.Subscription(route=silo.route, type=silo.types()["counter"]))
        next(events)
        with connect(silo.said["address"]):
            senders = [threads.submit(send, silo, silo.batch(), seed) for seed in range(4)]
            wait_until(lambda: silo.metric("server_calls_total", call="Deliver") > 40)
            assert silo.end() == ""
        acknowledged = sum((sender.result() for sender in senders), Counter())
    with serving(GRAINS, "--store", "s.db") as again:
        kept = Counter(again.totals())
    assert kept >= acknowledged
    # A sender's last receipt may not have reached it.
    assert (kept - acknowledged).total() in range(0, 2001, 500)


def test_health_turns_bad_in_a_drain_and_a_second_signal_ends_that():
    with serving(GRAINS, "--stall-timeout", "1h") as silo:
        assert (silo.get("/healthz"), silo.is_healthy()) == ((200, "serving\n"), True)
        batch = silo.batch(silo.column([1], [1 << 62], kind=SPIN, mode=wire.Column.ASK))
        endless = silo.stream("Deliver", batch)
        wait_until(lambda: silo.metric("server_active_calls") == 1)
        silo.process.terminate()
        wait_until(lambda: silo.get("/healthz") == (503, "not serving\n") and not silo.is_healthy())
        assert "closing" in failure(silo.describe).details()
        assert "second signal" in silo.end(signal.SIGINT, status=1)
        assert failure(next, endless).code() == grpc.StatusCode.UNAVAILABLE


def test_a_silo_that_cannot_serve_takes_no_shard(cluster, database):
    Path("wrong.hpp").write_text("struct {")
    with serving(GRAINS, **cluster) as owner:
        for words, text in [
            (["--listen", owner.said["address"]], "in use"),
            (["--http", owner.said["http"]], "in use"),
            (["--tls-certificate", GRAINS, "--tls-key", GRAINS], "no certificate"),
            (["--token-file", "absent"], "absent"),
            (["wrong.hpp"], "wrong.hpp:1"),
        ]:
            assert text in refusal(GRAINS, "--when-owned", "take_over", *words, status=1, **cluster)
        assert "owns" in refusal(GRAINS, "--when-owned", "refuse", status=1, **cluster)
        assert "owner_timeout" in refusal(GRAINS, "--owner-timeout", 0, status=1, **cluster)
        assert database.sql("SELECT epoch, endpoint FROM kernway.shards") == f"1|{owner.said['address']}"


def test_an_idle_silo_that_loses_its_shard_fails(cluster):
    with serving(GRAINS, **cluster) as old:
        old.tell([7], [5])
        old.totals()
        with serving(GRAINS, "--when-owned", "take_over", **cluster) as new:
            (line,) = old.end(None, status=1).splitlines()
            assert "another silo has taken" in line
            assert (new.totals(), new.metric("server_epoch")) == ({7: 5}, 2)


def test_it_waits_for_its_database_and_stays_healthy_without_it(cluster, database):
    database.stop()
    assert "cannot reach" in refusal(GRAINS, "--database-timeout", 0, status=1, **cluster)
    with Silo(GRAINS, **cluster) as stopped, Silo(GRAINS, "--advertise", "localhost", **cluster) as silo:
        for waiting in (stopped, silo):
            assert "waiting for the database" in waiting.process.stderr.readline()
        stopped.end()
        database.start()
        assert silo.ready().said["address"].startswith("localhost:")
        silo.tell([7], [5])
        silo.totals()
        database.stop()
        silo.tell([7], [5])
        wait_until(lambda: silo.metric("silo_commits_total", outcome="failed") > 0)
        assert silo.get("/healthz")[0] == 200
        assert "cannot reach" in silo.end(status=1)


def pass_from_own_keys(silo):
    """Returns those of the first 12 keys that the shard took as its own."""
    own = set()
    for key in range(12):
        with contextlib.suppress(grpc.RpcError):
            silo.tell([key], [1], PASS)
            own.add(key)
    return own


def test_metrics_count_the_messages_that_wait_for_another_shard(cluster):
    with serving(GRAINS, "--shard", 1, "--shards", 2, **cluster) as silo:
        assert (silo.metric("server_shard"), silo.metric("server_shards")) == (1, 2)
        own = pass_from_own_keys(silo)
        abroad = {key + 1 for key in own if key != 11} - own
        assert abroad
        assert silo.metric("server_calls_total", outcome="invalid_argument") == 12 - len(own)
        wait_until(lambda: silo.metric("server_waiting_messages") >= len(abroad))
        with serving(GRAINS, "--shards", 2, **cluster) as other:
            wait_until(lambda: silo.metric("server_waiting_messages") == 0)
            assert abroad <= other.totals().keys()


def test_shards_reach_each_other_with_tls_and_the_token(cluster):
    flags = [GRAINS, "--shards", 2, "--tls-ca", "both.pem"]
    for name in "ab":
        make_identity(name)
    Path("both.pem").write_text(Path("a.pem").read_text() + Path("b.pem").read_text())
    options = cluster | {"ca": "both.pem", "KERNWAY_TOKEN": "secret"}
    with (
        serving(*flags, "--tls-certificate", "a.pem", "--tls-key", "a.key", **options) as first,
        serving(
            *flags, "--tls-certificate", "b.pem", "--tls-key", "b.key", "--shard", 1, **options
        ) as second,
    ):
        passed = {key + 1: 1 for key in pass_from_own_keys(first)}
        assert passed.items() <= (first.totals() | second.totals()).items()
        assert second.totals()


def test_it_listens_on_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    with serving(GRAINS, "--listen", "[::1]:0") as silo:
        assert silo.said["address"].startswith("[::1]:")
        assert silo.totals() == {}
