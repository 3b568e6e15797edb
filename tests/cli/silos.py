"""Starts `kernway silo`, and speaks to it with a client that is made from silo.proto alone."""

import contextlib
import http.client
import importlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import grpc
import numpy as np
from conftest import KERNWAY, execute
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).resolve().parents[2]
GRAINS = Path(__file__).with_name("silo_grains.hpp")
ADD, PASS, SPIN = range(3)
# Only a failing test waits this long.
PATIENCE = 60

with tempfile.TemporaryDirectory() as generated:
    execute("protoc", f"-I{ROOT}/src/cluster", f"--python_out={generated}", "silo.proto")
    sys.path.insert(0, generated)
    wire = importlib.import_module("silo_pb2")
    sys.path.remove(generated)
METHODS = wire.DESCRIPTOR.services_by_name["Silo"].methods_by_name


def environment(**variables):
    """Nothing in it leads to another's database, or to a device other than the CPU."""
    foreign = ("PG", "GRPC_", "KERNWAY_TOKEN", "KERNWAY_DATABASE", "KERNWAY_PROVIDER_PATH")
    own = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    own |= {"CUDA_VISIBLE_DEVICES": "", "OCL_ICD_VENDORS": str(GRAINS.parent)}
    return own | {"KERNWAY_CACHE_DIR": str(KERNWAY.parents[1] / "tests/cli/cache")} | variables


def refusal(*words, status, start=(), **variables):
    result = execute(
        *start, KERNWAY, "silo", *words, status=status, env=environment(**variables), timeout=PATIENCE
    )
    assert not result.stdout
    return result.stderr


def wait_until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def connect(address):
    host, _, port = address.rpartition(":")
    return socket.create_connection((host.strip("[]"), port), PATIENCE)


def failure(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except grpc.RpcError as error:
        return error
    raise AssertionError("the call succeeded")


def make_identity(name, *protection):
    subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", *(protection or ["-nodes"])]
    execute("openssl", "req", "-x509", *subject, *key, "-keyout", f"{name}.key", "-out", f"{name}.pem")


class Silo(contextlib.AbstractContextManager):
    def __init__(self, *words, start=(), http="127.0.0.1:0", **variables):
        command = [*start, KERNWAY, "silo", "--json", "--until-stdin-closes", "--http", http, *words]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen(
            list(map(str, command)), env=environment(**variables), text=True, **pipes
        )
        self.token = variables.get("KERNWAY_TOKEN")
        self.channels = []
        self.last_number = 0

    def __exit__(self, *_):
        for channel in self.channels:
            channel.close()
        with self.process:
            self.process.kill()

    def ready(self, ca=None):
        assert select.select([self.process.stdout], [], [], PATIENCE)[0]
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.said = json.loads(line)
        self.route = wire.Route(cluster=b"default", shard=self.said["shard"], shards=self.said["shards"])
        self.channel = self.open_channel(ca)
        return self

    def open_channel(self, ca=None):
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        if ca is None:
            channel = grpc.insecure_channel(self.said["address"], options)
        else:
            credentials = grpc.ssl_channel_credentials(Path(ca).read_bytes())
            channel = grpc.secure_channel(self.said["address"], credentials, options)
        self.channels.append(channel)
        return channel

    def end(self, how=signal.SIGTERM, status=0):
        """Returns what it wrote to standard error."""
        if how is not None:
            self.process.send_signal(how)
        assert self.process.wait(PATIENCE) == status, self.process.stderr.read()
        assert not self.process.stdout.read()
        return self.process.stderr.read()

    def credentials(self):
        return [("authorization", f"Bearer {self.token}")] if self.token else []

    def stream(self, name, request, channel=None, **options):
        """The request is a message, or any bytes."""
        response = getattr(wire, METHODS[name].output_type.name)
        method = (channel or self.channel).unary_stream(
            f"/kernway.silo.v1.Silo/{name}", None, response.FromString
        )
        data = request if isinstance(request, bytes) else request.SerializeToString()
        return method(data, **{"metadata": self.credentials(), "timeout": PATIENCE} | options)

    def call(self, *arguments, **options):
        return list(self.stream(*arguments, **options))

    def describe(self, **options):
        return self.call("Describe", wire.Query(route=self.route), **options)[0]

    def types(self):
        return {status.type.name.decode(): status.type for status in self.describe().types}

    def column(self, keys, amounts, **fields):
        first = self.last_number + 1
        self.last_number += len(keys)
        keys, amounts = (np.asarray(values, np.int64).tobytes() for values in (keys, amounts))
        return wire.Column(keys=keys, messages=amounts, first=first, **fields)

    def batch(self, *columns):
        return wire.Batch(
            route=self.route, types=[self.types()["counter"]], producers=[b"test"], columns=columns
        )

    def tell(self, keys, amounts, kind=ADD):
        self.call("Deliver", self.batch(self.column(keys, amounts, kind=kind)))

    def totals(self):
        query = wire.Query(route=self.route, types=[self.types()["counter"]])
        self.call("Settle", query)
        totals = {}
        for rows in self.call("Snapshot", query):
            totals |= zip(
                *(np.frombuffer(data, np.int64).tolist() for data in (rows.keys, rows.states)), strict=True
            )
        return totals

    def is_healthy(self):
        """By gRPC's health service, whose response is field 1 with the value SERVING, or another."""
        return self.channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=PATIENCE) == b"\x08\x01"

    def get(self, path, headers=(), method="GET", tls=None):
        kind = http.client.HTTPSConnection if tls else http.client.HTTPConnection
        connection = kind(self.said["http"], timeout=PATIENCE, **({"context": tls} if tls else {}))
        with contextlib.closing(connection):
            connection.request(method, path, headers=dict(headers))
            response = connection.getresponse()
            return response.status, response.read().decode()

    def metric(self, name, **labels):
        status, text = self.get("/metrics", self.credentials())
        assert status == 200
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        return sum(
            s.value for s in samples if s.name == f"kernway_{name}" and labels.items() <= s.labels.items()
        )

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@contextlib.contextmanager
def serving(*words, ca=None, **options):
    with Silo(*words, **options) as silo:
        yield silo.ready(ca)
