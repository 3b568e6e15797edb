"""One stream of readings through every kind of fault, against a sequential run in plain Python."""

import os
import signal
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import kernway as kw
import numpy as np
import pytest
from observing import column_of_shards, has_ended, parent_of, replacement_of, stat_of, until

SENSORS = 2000


def run_in_sequence(batches):
    """Returns what plant.hpp's sensors and regions hold, and the events by what keeps their order."""
    sensors, regions = defaultdict(lambda: [0, 0, 0]), defaultdict(lambda: [0, 0])
    alarms, reports = defaultdict(list), defaultdict(list)
    for keys, values in batches:
        for key, value in zip(keys.tolist(), values.tolist(), strict=True):
            sensor = sensors[key]
            sensor[0] += 1
            sensor[1] = (sensor[1] * 31 + value) % 2**64
            if value % 3 == 0:
                sensors[key + 1][2] = (sensors[key + 1][2] * 31 + value + 1) % 2**64
            if value % 10 == 0:
                alarms[key].append((sensor[0], sensor[1]))
                regions[key % 16][0] += 1
                regions[key % 16][1] += key * sensor[0]
                reports[key % 16, key].append(sensor[0])
    return sensors, regions, alarms, reports


def states_of(grains):
    snapshot = grains.snapshot()
    states = dict(zip(snapshot.keys.tolist(), map(list, snapshot.states.tolist()), strict=True))
    assert len(states) == len(snapshot.keys)
    return states


@contextmanager
def stream_to(sensors):
    """Sends until the block ends. Gives the list of what has been sent."""
    batches, has_ended = [], threading.Event()

    def send():
        chance = np.random.default_rng(11)
        while not has_ended.wait(0.02):
            keys, values = (
                chance.integers(0, SENSORS, 200, np.uint64),
                chance.integers(0, 1000, 200, np.uint32),
            )
            sensors.tell_each(keys, {"value": values}, kind="Reading")
            batches.append((keys, values))

    with ThreadPoolExecutor(1) as pool:
        sender = pool.submit(send)
        try:
            yield batches
        finally:
            has_ended.set()
            sender.result()


class Faults:
    def __init__(self, deployment, nodes, database):
        self.deployment, self.nodes, self.database = deployment, nodes, database

    def epochs(self):
        return column_of_shards(self.database, self.deployment.name, "epoch")

    def wait_for_commits(self):
        """So that each fault hits shards that are at work, and each shard has recovered from the last."""
        before = np.array(column_of_shards(self.database, self.deployment.name, "commits"))
        until(
            lambda: all(column_of_shards(self.database, self.deployment.name, "commits") >= before + 2),
            "every shard commits",
        )

    def owner_beside_the_head(self):
        return next(each for each in self.deployment.status() if each.node_id in self.nodes.node_ids[1:])

    def kill_a_node(self):
        owner, epochs = self.owner_beside_the_head(), self.epochs()
        self.nodes.kill_node(owner.node_id)
        assert replacement_of(self.deployment, owner).node_id in self.nodes.node_ids
        assert self.epochs()[owner.shard] > epochs[owner.shard]

    def kill_a_silo(self):
        owner, epochs = self.deployment.status()[0], self.epochs()
        actor = parent_of(owner.pid)
        os.kill(owner.pid, signal.SIGKILL)
        replacement_of(self.deployment, owner)
        assert has_ended(actor)
        assert self.epochs()[owner.shard] > epochs[owner.shard]

    def pause_an_owner(self):
        owner, epochs = self.owner_beside_the_head(), self.epochs()
        actor = parent_of(owner.pid)
        with self.nodes.paused(owner.node_id), Path(f"/proc/{owner.pid}/fd/2").open() as errors:
            assert replacement_of(self.deployment, owner).node_id != owner.node_id
            self.wait_for_commits()
            epoch = self.epochs()[owner.shard]
            assert epoch > epochs[owner.shard]
            # It wakes before the rest of its node, or Ray could kill it before the database has refused it.
            os.kill(owner.pid, signal.SIGCONT)
            until(lambda: has_ended(owner.pid), "the old owner ends")
            assert "another silo has taken" in errors.read()
            assert os.waitstatus_to_exitcode(int(stat_of(owner.pid)[-1])) == 1
        until(lambda: has_ended(actor), "the old owner's actor ends")
        self.wait_for_commits()
        assert self.epochs()[owner.shard] == epoch
        self.nodes.kill_node(owner.node_id)

    def restart_the_database(self):
        began, epochs = self.database.sql("SELECT pg_postmaster_start_time()"), self.epochs()
        self.database.crash()
        assert self.database.sql("SELECT pg_postmaster_start_time()") != began
        self.wait_for_commits()
        assert self.epochs() == epochs

    def kill_a_silo_while_the_database_is_down(self):
        owner, epochs = self.deployment.status()[1], self.epochs()
        self.database.stop()
        try:
            os.kill(owner.pid, signal.SIGKILL)
            until(
                lambda: "cannot reach" in self.deployment.status()[1].reason,
                "its successor misses the database",
            )
        finally:
            self.database.start()
        replacement_of(self.deployment, owner)
        assert self.epochs()[owner.shard] > epochs[owner.shard]


@pytest.fixture
def mortal_nodes(nodes):
    yield nodes
    while len(nodes.node_ids) < 3:
        nodes.add_node()


def test_states_and_events_equal_a_sequential_run(mortal_nodes, start, database, plant):
    deployment = start(shards=3)
    assert {each.node_id for each in deployment.status()} == set(mortal_nodes.node_ids)
    faults = Faults(deployment, mortal_nodes, database)
    alarms, reports, failures = defaultdict(list), defaultdict(list), []

    with deployment.cluster(on_failure=failures.append) as cluster:
        sensors, regions = kw.Grains(cluster, plant.Sensor), kw.Grains(cluster, plant.Region)
        sensors.subscribe("Alarm", lambda key, alarm: alarms[key].append((alarm.count, alarm.checksum)))
        regions.subscribe("Report", lambda key, report: reports[key, report.sensor].append(report.count))

        with stream_to(sensors) as batches:
            for fault in (
                faults.kill_a_node,
                faults.pause_an_owner,
                faults.kill_a_silo,
                faults.restart_the_database,
                faults.kill_a_silo_while_the_database_is_down,
            ):
                faults.wait_for_commits()
                sent = len(batches)
                fault()
                assert len(batches) > sent
            faults.wait_for_commits()

        with pytest.raises(kw.AuthenticationError), deployment.cluster(token="wrong") as stranger:
            kw.Grains(stranger, plant.Sensor).tell(1, plant.Sensor.Reading(10))

        cluster.flush()
        expected = run_in_sequence(batches)
        assert failures == []
        assert (states_of(sensors), states_of(regions), alarms, reports) == expected

    deployment.stop()
    with start(shards=3).cluster() as cluster:
        assert (
            states_of(kw.Grains(cluster, plant.Sensor)),
            states_of(kw.Grains(cluster, plant.Region)),
        ) == expected[:2]
