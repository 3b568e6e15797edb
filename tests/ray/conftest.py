"""Tests on a local Ray cluster. `make test-cluster` runs them, in Ray's sandbox."""

from pathlib import Path

import kernway as kw
import kernway.ray
import pytest
from local_postgres import LocalPostgres
from local_ray import LocalRay

# Ray then notices a dead node after about 1.5 s, and a silent one after 10 s.
QUICK_HEALTH_CHECKS = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_timeout_ms": 3000,
    "health_check_failure_threshold": 3,
}


@pytest.fixture(scope="session")
def nodes():
    """Three, each with two processors and a logical GPU. A test that kills some adds as many."""
    with LocalRay(nodes=3, gpus=1, settings=QUICK_HEALTH_CHECKS) as nodes:
        yield nodes


@pytest.fixture(scope="session")
def database():
    with LocalPostgres() as database:
        yield database


@pytest.fixture(scope="session")
def plant():
    return kw.load(Path(__file__).with_name("plant.hpp"))


@pytest.fixture
def name(request):
    """Of the test's own cluster."""
    return request.node.name


@pytest.fixture
def start(nodes, database, plant, name):
    """kernway.ray.start with defaults. The cluster is stopped after the test."""

    def start(types=(plant.Sensor, plant.Region), **options):
        defaults = {"database": database.connection_string, "shards": 1, "name": name, "timeout": 120}
        return kernway.ray.start(types, **defaults | options)

    yield start
    try:
        deployment = kernway.ray.connect(name)
    except kw.NotFoundError:
        return
    deployment.stop()
