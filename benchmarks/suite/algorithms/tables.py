"""Grouping and joining, beside DuckDB. Both sides store their result."""

from collections.abc import Iterator

import numpy as np

from ..library import KERNWAY
from .job import Array, Job, Kernway, Side
from .peers import Peers


def _distinct_keys(count: int, is_dense: bool) -> Array:
    """In ascending order."""
    if is_dense:
        return np.arange(count)
    return np.random.default_rng(3).integers(1, 2**62 // count, count).cumsum()


def _rows(count: int, key_count: int) -> tuple[Array, Array]:
    """Which key each has, and its value."""
    random = np.random.default_rng(4)
    return random.integers(0, key_count, count, np.int32), random.integers(-1000, 1000, count, np.int32)


def _duckdb(peers: Peers, tables: dict[str, dict[str, Array]], query: str, reading: str) -> Side | None:
    database = peers.found.get("DuckDB")
    if database is None:
        return None
    for name, columns in tables.items():
        database.register("given", columns)
        database.execute(f"CREATE OR REPLACE TABLE {name} AS FROM given").unregister("given")
    return Side(
        lambda: database.execute(f"DROP TABLE IF EXISTS result; CREATE TABLE result AS {query}"),
        lambda: list(database.execute(reading).fetchnumpy().values()),
    )


def _size(count: int, key_count: int, is_dense: bool) -> str:
    return f"{count:,}; {key_count:,} {'dense' if is_dense else 'sparse'} keys"


def group_by(kernway: Kernway, peers: Peers, count: int, key_count: int, is_dense: bool) -> Job:
    ids = _distinct_keys(key_count, is_dense)
    which, given_values = _rows(count, key_count)
    keys, values = kernway.arrays(ids[which], given_values)
    counts = np.bincount(which, minlength=key_count)
    expected = [column[counts > 0] for column in (ids, counts, np.bincount(which, values, key_count))]
    duckdb = _duckdb(
        peers,
        {"facts": {"key": keys, "value": values}},
        "SELECT key, count(*), sum(value)::BIGINT FROM facts GROUP BY key",
        "FROM result ORDER BY key",
    )
    sides = {KERNWAY: kernway.side("group-by"), "DuckDB": duckdb}
    return Job("group-by", _size(count, key_count, is_dense), sides, expected)


def _digest(keys: Array, values: Array, weights: Array) -> list[Array]:
    """Of a join's rows, in any order."""
    mixed = (keys % 1009) * values * weights
    return [np.array([keys.size]), mixed.sum(keepdims=True)]


def join(kernway: Kernway, peers: Peers, count: int, key_count: int, is_dense: bool) -> Job:
    random = np.random.default_rng(5)
    which, given_values = _rows(count, key_count)
    given_ids = random.permutation(_distinct_keys(key_count, is_dense))
    given_weights = random.integers(1, 1000, key_count, np.int32)
    keys, values, ids, weights = kernway.arrays(given_ids[which], given_values, given_ids, given_weights)
    duckdb = _duckdb(
        peers,
        {"facts": {"key": keys, "value": values}, "others": {"key": ids, "weight": weights}},
        "SELECT key, value, weight FROM facts JOIN others USING (key)",
        "SELECT count(*), sum(key % 1009 * value * weight)::BIGINT FROM result",
    )
    own = kernway.side("join")
    sides = {KERNWAY: Side(own.run, lambda: _digest(*kernway.results())), "DuckDB": duckdb}
    return Job("join", _size(count, key_count, is_dense), sides, _digest(keys, values, weights[which]))


def jobs(kernway: Kernway, peers: Peers, count: int) -> Iterator[Job]:
    some, many = min(100_000, count // 20), count // 10
    for key_count, is_dense in ((100, True), (some, False), (many, False)):
        yield group_by(kernway, peers, count, key_count, is_dense)
    for key_count, is_dense in ((some, True), (some, False), (many, False)):
        yield join(kernway, peers, count, key_count, is_dense)
