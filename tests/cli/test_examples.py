"""The programs of examples/."""

import re
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, execute
from PIL import Image

PAGERANK = BUILD / "examples/pagerank"


def test_saxpy():
    assert execute(BUILD / "examples/saxpy").stdout == "y = 1, 3, ..., 1999999\n"


def windows(array, radius, side):
    padded = np.pad(array, [(radius, radius)] * 2 + [(0, 0)] * (array.ndim - 2), "edge")
    return np.lib.stride_tricks.sliding_window_view(padded, (side, side), (0, 1))


def brightness(colours):
    return colours @ [2, 5, 1] // 8


def painted(colours, radius):
    height, width, _ = colours.shape
    means = windows(colours, radius, radius + 1).sum((-2, -1)) // (radius + 1) ** 2
    light = windows(brightness(colours), radius, radius + 1)
    spreads = (radius + 1) ** 2 * (light**2).sum((-2, -1)) - light.sum((-2, -1)) ** 2
    squares = [np.s_[y : y + height, x : x + width] for y in (0, radius) for x in (0, radius)]
    best = np.argmin([spreads[square] for square in squares], 0)
    return np.choose(best[..., None], [means[square] for square in squares])


def outlined(colours):
    sobel = np.outer([1, 2, 1], [-1, 0, 1])
    light = windows(brightness(colours), 1, 3)
    slope = np.hypot((light * sobel).sum((-2, -1)), (light * sobel.T).sum((-2, -1)))
    return colours * np.clip(1.25 - slope / 256, 0.2, 1)[..., None]


@pytest.mark.parametrize("shape", [(1, 1), (45, 67)])
def test_paint_agrees_with_numpy(shape):
    pixels = np.random.default_rng(7).integers(0, 256, (*shape, 4))
    Image.fromarray(pixels.astype("u1")).save("in.png")
    execute(BUILD / "examples/paint", "in.png", "out.png")
    result = np.asarray(Image.open("out.png"))
    assert np.abs(result[..., :3] - outlined(painted(pixels[..., :3], 2))).max() < 1.001
    assert np.array_equal(result[..., 3], pixels[..., 3])


def test_paint_names_a_file_that_it_cannot_read():
    assert "absent.jpg" in execute(BUILD / "examples/paint", "absent.jpg", "out.png", status=1).stderr


@pytest.mark.parametrize("faults", ["", "cpu:partial:3-4,cpu:transient:9,cpu:crash:20,cpu:lost:40"])
def test_scoring_service_is_right_through_a_bad_request_and_a_killed_worker(faults, monkeypatch):
    monkeypatch.setenv("KERNWAY_FAULTS", faults)
    account = execute(BUILD / "examples/scoring_service").stdout
    assert "read weights[50001], but weights has 50000 elements" in account
    assert "It served again" in account
    sent, right, retried = re.search(r"(\d+) requests .*: (\d+) right \((\d+) after", account).groups()
    assert int(right) == int(sent) >= 60000
    assert int(retried) > 0 or not faults
    assert "kernway_restarts_total" in account


def top_groups(keys, values, threshold, status=0):
    np.save("keys.npy", keys)
    np.save("values.npy", values)
    return execute(BUILD / "examples/top_groups", "keys.npy", "values.npy", threshold, status=status)


@pytest.mark.parametrize(
    ("size", "threshold", "order"),
    [(0, "0", "<"), (1, "-3000000000", "<"), (20_000, "-1.5", ">"), (20_000, "2147483647", "<")],
)
def test_top_groups_agrees_with_python(size, threshold, order):
    random = np.random.default_rng(size)
    keys = random.choice([-(2**63), -1, 0, 2**32, 2**63 - 1, *range(1, 9000)], size)
    values = random.choice([-(2**31), -2, -1, 5, 2**31 - 1], size)
    groups = {}
    for key, value in zip(keys.tolist(), values.tolist(), strict=True):
        if value > float(threshold):
            groups.setdefault(key, []).append(value)
    ranked = sorted(groups.items(), key=lambda group: (-sum(group[1]), group[0]))
    printed = top_groups(keys.astype(order + "i8"), values.astype(order + "i4"), threshold).stdout
    assert printed.splitlines() == ["key,count,sum", *(f"{k},{len(v)},{sum(v)}" for k, v in ranked)]


@pytest.mark.parametrize(
    ("keys", "threshold", "status", "message"),
    [
        (np.zeros(3, "i8"), "0", 1, "there are 3 keys, but 4 values"),
        (np.zeros(4, "f8"), "0", 1, "cannot use 'keys.npy': its dtype is float64"),
        (np.zeros((2, 2), "i8"), "0", 1, "its shape (2, 2) is not that of one column"),
        (np.zeros(4, "i8"), "1,5", 2, "the threshold '1,5' is not a number"),
    ],
)
def test_top_groups_names_bad_input(keys, threshold, status, message):
    assert message in top_groups(keys, np.zeros(4, "i4"), threshold, status).stderr


def pagerank_of(edges):
    """Solves the linear system that the iteration converges to."""
    ids, nodes = np.unique(edges, return_inverse=True)
    links = np.zeros((len(ids), len(ids)))
    np.add.at(links, tuple(nodes.reshape(-1, 2).T), 1)
    links[links.sum(1) == 0] = 1
    walk = (links / links.sum(1, keepdims=True)).T
    ranks = np.linalg.solve(np.eye(len(ids)) - 0.85 * walk, np.full(len(ids), 0.15 / len(ids)))
    return dict(zip(ids.tolist(), ranks, strict=True))


@pytest.mark.parametrize("faults", ["", "cpu:partial:3-4,cpu:transient:9,cpu:partial:30"])
def test_pagerank_agrees_with_numpy_on_an_untidy_file(faults, monkeypatch):
    monkeypatch.setenv("KERNWAY_FAULTS", faults)
    random = np.random.default_rng(3)
    ids = random.integers(0, 2**64, 300, "u8")
    # The last hundred have no links, and some links repeat or loop.
    edges = ids[np.stack([random.integers(0, 200, 2000), random.zipf(1.2, 2000) % 300], 1)]
    forms = ["{}\t{}\n", "{},{}\r\n", "  {}  {} 0.5\r", "{}, {}\n\n", "{} {}\n% more\n"]
    lines = "".join(forms[i % len(forms)].format(*edge) for i, edge in enumerate(edges))
    Path("edges.txt").write_bytes(f"\ufeff# Nodes: 300\r\nfrom,to\n{lines}".encode())
    expected = pagerank_of(edges)
    rows = [line.split("\t") for line in execute(PAGERANK, "edges.txt", 1000).stdout.splitlines()]
    assert {int(node): float(rank) for node, rank in rows} == pytest.approx(expected, rel=1e-5)
    best = [int(line.split()[0]) for line in execute(PAGERANK, "edges.txt").stdout.splitlines()]
    assert best == sorted(expected, key=expected.get, reverse=True)[:10]


@pytest.mark.parametrize("line", ["7", "1 x", "a b", "-1 2", "1.5 2", "1,,2", f"1 {2**64}"])
def test_pagerank_names_a_bad_line(line):
    Path("edges.txt").write_text(f"# comment\n1 2\n{line}\n")
    assert "edges.txt:3: expected two ids" in execute(PAGERANK, "edges.txt", status=1).stderr


def test_pagerank_tells_bad_files_from_bad_usage():
    Path("empty.txt").write_text("# nothing\n")
    assert "empty.txt has no edges" in execute(PAGERANK, "empty.txt", status=1).stderr
    Path("a.mtx").write_text("%%MatrixMarket matrix coordinate pattern general\n5 5 1\n1 2\n")
    assert "a Matrix Market file" in execute(PAGERANK, "a.mtx", status=1).stderr
    assert "cannot read absent.txt: No such file" in execute(PAGERANK, "absent.txt", status=1).stderr
    assert "cannot read ." in execute(PAGERANK, ".", status=1).stderr
    for arguments in [[], ["--help"], ["empty.txt", "many"], ["empty.txt", 1, 2]]:
        assert "usage" in execute(PAGERANK, *arguments, status=2).stderr
