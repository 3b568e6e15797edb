"""Starting, finding and stopping a cluster, and what its actors do for their silos."""

import os
import pickle
import re
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import kernway as kw
import kernway.ray
import pytest
import ray
from observing import column_of_shards, has_ended, parent_of, replacement_of, until

ROOT = Path(__file__).parents[2]
PLANT = Path(__file__).with_name("plant.hpp")


def count_a_reading(deployment, plant, **options):
    with deployment.cluster(**options) as cluster:
        return kw.Grains(cluster, plant.Sensor).ask(7, plant.Sensor.Reading(1)).get()


def actor_names():
    return sorted(each["name"] for each in ray.util.list_named_actors(all_namespaces=True))


def assert_nothing_is_left(name):
    assert [each for each in actor_names() if each.startswith(name)] == []
    with pytest.raises(kw.NotFoundError, match=re.escape(name)):
        kernway.ray.connect(name)


def run_python(script, *arguments, **options):
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_starts_meet_in_one_cluster_and_a_stop_drains_it(start, plant, database, name):
    options = {"shards": 2, "checkpoint_interval": timedelta(hours=1), "replies": "before_commit"}
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: start(**options), range(2))
    found = pickle.loads(pickle.dumps(kernway.ray.connect(name)))
    statuses = first.status()
    assert statuses == second.status() == found.status() == start(**options).status()
    assert [each.state for each in statuses] == ["serving"] * 2
    assert column_of_shards(database, name, "epoch") == [1, 1]

    assert first.token == second.token == found.token
    for secret in (first.token, database.connection_string):
        assert secret not in Path(f"/proc/{statuses[0].pid}/cmdline").read_text() + repr((first, statuses))

    for other, said in [
        ({"shards": 3}, "shards is 2, not 3"),
        ({"token": "sesame"}, "token differs"),
        ({"max_batch": 5}, "max_batch is not set, not 5"),
        ({"types": plant.Sensor}, r"its grain types are \['region', 'sensor'\], not \['sensor'\]"),
    ]:
        with pytest.raises(kw.ArgumentError, match=f"runs already, and {said}"):
            start(**options | other)

    # Only the drain can have committed this.
    cluster = first.cluster()
    assert kw.Grains(cluster, plant.Sensor).ask(7, plant.Sensor.Reading(1)).get() == 1
    cluster.abandon()
    found.stop()
    assert all(has_ended(each.pid) for each in statuses)
    assert_nothing_is_left(name)

    again = start(plant.Sensor, shards=2)
    first.stop()
    assert [each.state for each in first.status()] == ["stopped"] * 2
    assert count_a_reading(again, plant) == 2
    with again.cluster() as cluster, pytest.raises(kw.Error, match="region"):
        kw.Grains(cluster, plant.Region).snapshot()


def test_a_silo_outlasts_its_starter_and_not_its_actor(start, plant, database, name, tmp_path):
    script = """
        import sys, ray, kernway as kw, kernway.ray
        ray.init(address="auto")
        m = kw.load(sys.argv[1])
        kernway.ray.start([m.Sensor, m.Region], database=sys.argv[2], shards=1, name=sys.argv[3])
    """
    cold = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    run_python(script, PLANT, database.connection_string, name, cwd=tmp_path, env=cold)
    deployment = start()
    assert count_a_reading(deployment, plant) == 1

    [old] = deployment.status()
    os.kill(parent_of(old.pid), signal.SIGKILL)
    until(lambda: has_ended(old.pid), "the silo follows its actor")
    replacement_of(deployment, old)
    assert count_a_reading(deployment, plant) == 2


def test_with_tls_a_token_file_and_fixed_ports_a_silo_that_hangs_is_replaced(start, plant, tmp_path):
    certificate, key, token = (tmp_path / name for name in ("silo é.pem", "key.pem", "token"))
    names = "subjectAltName=" + ",".join(f"IP:{node['NodeManagerAddress']}" for node in ray.nodes())
    request = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-subj",
        "/CN=silos",
    ]
    subprocess.run([*request, "-addext", names, "-keyout", key, "-out", certificate], check=True)
    token.write_bytes(b"\xef\xbb\xbfsesame\r\n")
    deployment = start(
        tls_certificate=certificate, tls_key=key, token_file=token, first_port=7100, liveness_timeout=3
    )
    assert count_a_reading(deployment, plant) == 1

    [old] = deployment.status()
    host = next(node["NodeManagerAddress"] for node in ray.nodes() if node["NodeID"] == old.node_id)
    assert (old.address, old.http_address) == (f"{host}:7100", f"{host}:7101")
    # Only time can show that the probe leaves a sound silo alone.
    time.sleep(3.5)
    assert not has_ended(old.pid)
    os.kill(old.pid, signal.SIGSTOP)
    replacement_of(deployment, old)
    assert has_ended(old.pid)
    assert count_a_reading(deployment, plant, token="sesame") == 2


def test_each_shard_gets_its_gpus_or_the_start_says_why_not(start, name):
    for shards, gpus, room in [(4, 1, 3), (1, 2, 0), (7, 0.4, 6)]:
        with pytest.raises(kw.ArgumentError, match=f"too few GPUs.* room for {room} shards, not {shards}"):
            start(shards=shards, gpus=gpus)
    assert_nothing_is_left(name)

    statuses = start(shards=3, gpus=1).status()
    assert len({each.node_id for each in statuses}) == 3
    for each in statuses:
        assert "CUDA_VISIBLE_DEVICES=0" in Path(f"/proc/{each.pid}/environ").read_text().split("\0")

    with pytest.raises(kw.TimeoutError, match="no node with room"):
        start(name="latecomer", gpus=1, timeout=0.5)
    assert_nothing_is_left("latecomer")


def test_a_silo_that_cannot_start_gives_its_reason(start, plant, name):
    deployment = start()
    count_a_reading(deployment, plant)
    wider = kw.compile(
        PLANT.read_text().replace("std::uint64_t heard = 0;", "std::uint64_t heard = 0, more = 0;")
    )
    with pytest.raises(kw.ArgumentError, match="the code of 'sensor', 'region' differs"):
        start([wider.Sensor, wider.Region])
    deployment.stop()

    for options, reason in [
        ({"types": [wider.Sensor, wider.Region]}, "field 'more' is new"),
        ({"shards": 2}, "has 1 shards, not 2"),
        ({"max_batch": 0}, "max.batch must be from 1"),
    ]:
        with pytest.raises(kw.Error, match=f"(?s)shard . of the cluster '{name}' has failed.*{reason}"):
            start(**options)
        assert_nothing_is_left(name)
    assert count_a_reading(start(), plant) == 2


def test_a_wrong_password_is_reported_and_not_shown(start, database, name):
    rules = database.folder / "data" / "pg_hba.conf"
    rules.write_text("local all guarded scram-sha-256\n" + rules.read_text())
    database.sql("CREATE ROLE guarded LOGIN PASSWORD 'right'")
    database.restart()
    with pytest.raises(kw.Error, match="password authentication failed") as raised:
        start(database=f"{database.connection_string} user=guarded password=hunter2")
    assert "hunter2" not in str(raised.value)
    assert_nothing_is_left(name)


def test_a_restart_waits_for_the_database_but_gives_up_on_other_failures(start, plant, database, tmp_path):
    token = tmp_path / "token"
    token.write_text("sesame")
    options = {"token_file": token, "liveness_timeout": 1.5}
    deployment = start(**options)
    old = until(lambda: deployment.status()[0].pid, "it serves")
    database.stop()
    try:
        os.kill(old, signal.SIGKILL)
        until(
            lambda: re.match(r"try ([4-9]|\d\d) .*cannot reach", deployment.status()[0].reason),
            "it has tried for longer than the liveness_timeout",
        )
        token.unlink()
    finally:
        database.start()
    until(lambda: deployment.status()[0].state == "failed", "its actor gives up")
    with pytest.raises(kw.Error, match=re.escape(str(token))):
        deployment.wait()
    token.write_text("sesame")
    deployment = start(**options)
    assert count_a_reading(deployment, plant) == 1

    ray.kill(ray.get_actor(f"{deployment.name}/0", namespace="kernway"))
    until(lambda: "ray.kill" in deployment.status()[0].reason, "the status tells of the kill")
    assert "no actor" in kernway.ray.connect(deployment.name).status()[0].reason


@pytest.mark.parametrize(
    ("options", "error", "said"),
    [
        ({"types": []}, ValueError, "at least one"),
        ({"types": "Sensor"}, TypeError, "such as m.Twin"),
        ({"shards": 0}, ValueError, "shards must be from 1"),
        ({"shards": 2.0}, TypeError, "shards must be an integer"),
        ({"gpus": 1.5}, ValueError, "gpus"),
        ({"gpus": float("nan")}, ValueError, "gpus"),
        ({"token": b"sesame"}, TypeError, "token must be a str, not bytes"),
        ({"token": "a", "token_file": "b"}, ValueError, "not both"),
        ({"database": ""}, ValueError, "database cannot be empty"),
        ({"first_port": 65535}, ValueError, "first_port"),
        ({"liveness_timeout": 0}, ValueError, "liveness_timeout"),
        ({"checkpoint_intervall": 1}, TypeError, "did you mean 'checkpoint_interval'"),
        ({"actor_options": {"max_restarts": 0}}, ValueError, "max_restarts"),
        ({"actor_options": {"num_cpu": 1}}, ValueError, "num_cpu"),
    ],
)
def test_bad_arguments_are_refused(start, name, options, error, said):
    with pytest.raises(error, match=said):
        start(**options)
    assert_nothing_is_left(name)


def test_ray_is_imported_only_when_asked_for_and_never_started():
    run_python("""
        import sys, kernway as kw, pytest
        kw.Cluster
        assert "ray" not in sys.modules
        sys.modules["ray"] = None
        with pytest.raises(ImportError, match=r"pip install 'kernway\\[ray\\]'"):
            import kernway.ray
        del sys.modules["ray"]
        import kernway.ray, ray
        with pytest.raises(kw.Error, match="ray.init"):
            kernway.ray.connect()
        assert not ray.is_initialized()
    """)


def test_the_manuals_code_runs(nodes, database):
    blocks = re.findall(
        r"^```python\n(.*?)^```$", (ROOT / "docs/ray.md").read_text(), re.MULTILINE | re.DOTALL
    )
    environment = os.environ | {"KERNWAY_DATABASE": database.connection_string}
    assert "serving" in run_python("\n".join(blocks), cwd=ROOT / "examples/twins", env=environment)
    assert_nothing_is_left("twins")
