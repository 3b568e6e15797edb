"""What the tests see of processes and of the database, without asking Kernway."""

import time
from pathlib import Path


def until(condition, what):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.05)
    return value


def stat_of(process):
    """The fields of /proc/PID/stat from the third, its state, on. Empty if it is gone."""
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return []


def has_ended(process):
    return stat_of(process)[:1] in ([], ["Z"], ["X"])


def parent_of(process):
    return int(stat_of(process)[1])


def column_of_shards(database, cluster, column):
    rows = database.sql(f"SELECT {column} FROM kernway.shards WHERE cluster = '{cluster}' ORDER BY shard")
    return [int(row) for row in rows.splitlines()]


def replacement_of(deployment, old):
    """Waits until another silo serves the shard, and returns its status."""

    def replacement():
        now = deployment.status()[old.shard]
        assert now.state != "failed", now.reason
        return now if now.state == "serving" and now.pid != old.pid else None

    return until(replacement, f"shard {old.shard} has a new silo")
