"""Ray and PyPI's grpcio each bring a gRPC of their own, and Kernway links the system's."""

import pickle
import subprocess
import sys

import ray

SCRIPT = """
import sys
from ray_sandbox import require_sandbox

require_sandbox()
import {order}
import kernway.ray, pickle

ray_address, name, sensor = pickle.load(sys.stdin.buffer)
ray.init(address=ray_address, log_to_driver=False)
deployment = kernway.ray.connect(name)
with deployment.cluster() as cluster, grpc.insecure_channel(deployment.status()[0].address) as channel:
    grpc.channel_ready_future(channel).result(60)
    print(kernway.Grains(cluster, sensor).ask(1, sensor.Reading(1)).get())
assert deployment.status()[0].state == "serving"
"""


def test_all_three_work_in_one_process_whichever_is_imported_first(start, name, plant):
    start()
    given = pickle.dumps((ray.get_runtime_context().gcs_address, name, plant.Sensor))
    for count, order in enumerate(["kernway, grpc, ray", "ray, grpc, kernway"], start=1):
        command = [sys.executable, "-c", SCRIPT.format(order=order)]
        assert int(subprocess.check_output(command, input=given, timeout=120)) == count
