"""kernway.ray.map_kernel against NumPy."""

import platform
from pathlib import Path

import kernway as kw
import numpy as np
import pyarrow as pa
import pytest
import ray
import ray.data
from kernway.ray import map_kernel

KERNELS = Path(__file__).with_name("mapped_kernels.hpp")
TWO_TASKS = ray.data.TaskPoolStrategy(size=2)
CUDA = """
#include "offset.cuh"
__constant__ int weights[2];
__device__ int calls;
__global__ void weigh(const long* id, long* weight, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) weight[i] = id[i] * weights[id[i] % 2] + OFFSET;
}
__global__ void count(const long* id) { atomicAdd(&calls, int(id[0])); }
"""


@pytest.fixture(scope="module", autouse=True)
def _quiet_ray(nodes):
    ray.data.DataContext.get_current().enable_progress_bars = False


@pytest.fixture(scope="module")
def m():
    return kw.load(KERNELS)


@pytest.fixture
def cuda(tmp_path):
    (tmp_path / "offset.cuh").write_text("#define OFFSET 7\n")
    (tmp_path / "weigh.cu").write_text(CUDA)
    return kw.load(tmp_path / "weigh.cu")


def table_of(dataset):
    return pa.concat_tables(ray.get(dataset.to_arrow_refs()))


def test_twice_the_data_that_a_node_holds_streams_through(m):
    store = max(node["Resources"]["object_store_memory"] for node in ray.nodes() if node["Alive"])
    rows = int(2 * store) // (64 * 8)
    # Each further worker would take seconds to start.
    source = ray.data.range_tensor(rows, shape=(64,), override_num_blocks=32, concurrency=2)
    source = source.map_batches(lambda batch: {**batch, "id": batch["data"][:, 0]}, compute=TWO_TASKS)
    table = np.random.default_rng(1).integers(-(2**40), 2**40, 1000)
    mapped = map_kernel(
        source, m.blend, {"factor": -3, "table": table}, items=lambda count: 64 * count, compute=TWO_TASKS
    )
    expected = np.arange(rows) * -3 + table[np.arange(rows) % 1000]
    table[:] = 0

    seen = np.zeros(rows, int)
    for batch in mapped.iter_batches(batch_size=None):
        assert batch["data"].shape[1] == 64
        assert (batch["data"] == expected[batch["id"], None]).all()
        seen[batch["id"]] += 1
    assert (seen == 1).all()


def test_writes_reach_the_result_and_never_the_source(m):
    x, y = np.random.default_rng(2).integers(0, 1000, (2, 50_000)).astype(np.float32)
    rest = {"note": ["é", None] * 25_000, "count": pa.array([None, 2**60 + 1] * 25_000)}
    original = pa.table({"température": x, "y": y, **rest})
    source = ray.data.from_arrow(original).materialize()
    mapped = map_kernel(
        source,
        m["saxpy<float>"],
        {"a": 2},
        columns={"x": "température", "before": "old"},
        outputs="before",
        batch_size=7001,
    )
    expected = pa.table({"température": x, "y": y + 2 * x, **rest, "old": y})
    assert table_of(mapped).equals(expected)
    assert table_of(source).equals(original)


def test_structs_and_lists_keep_their_types(m):
    place = pa.list_(pa.float32())
    body = pa.struct([("place", place), ("kind", pa.int8()), ("mass", pa.float64())])
    bodies = [{"place": [n, -n], "kind": n, "mass": n / 2} for n in range(6)]
    speeds = [[1, 4 * n] for n in range(6)]
    original = pa.table(
        {"body": pa.array(bodies, body), "speed": pa.array(speeds, pa.list_(pa.float32(), 2))}
    )
    outputs = {"former": (), "corners": (2, 3), "is_heavy": ()}
    mapped = map_kernel(ray.data.from_arrow(original.slice(1)), m.move, outputs=outputs, batch_size=3)

    assert table_of(mapped).select(["body", "speed"]).schema == original.schema
    rows = mapped.take_all()
    assert len(rows) == 5
    for n, row in enumerate(rows, start=1):
        assert (list(row["body"]["place"]), row["body"]["kind"]) == ([n + 1, 3 * n], n)
        assert list(row["speed"]) == [0.5, 2 * n]
        assert (list(row["former"]["place"]), row["former"]["mass"]) == ([n, -n], n / 2)
        assert row["corners"].tolist() == [[0, 0, 0], [0, 0, n + 1]]
        assert row["is_heavy"] == (n > 2)


def test_a_worker_needs_no_source_no_compiler_and_not_this_processor(cuda, tmp_path):
    cuda.variable("weights").write(np.array([10, 100], np.int32))
    variables = {"KERNWAY_COMPILER": str(tmp_path / "absent"), "KERNWAY_CACHE_DIR": str(tmp_path / "cache")}
    variables |= {"KERNWAY_CPU_ISA": "sse4"} if platform.machine() == "x86_64" else {}
    mapped = map_kernel(
        ray.data.from_arrow(pa.table({"id": np.arange(1000)})),
        cuda.weigh,
        outputs="weight",
        row_count="n",
        items=lambda rows: -(-rows // 64) * 64,
        group=64,
        runtime_env={"env_vars": variables},
    )
    for name in ("weigh.cu", "offset.cuh"):
        (tmp_path / name).unlink()
    assert table_of(mapped)["weight"].to_pylist() == [n * (10, 100)[n % 2] + 7 for n in range(1000)]


def test_a_fault_arrives_with_its_line(m):
    source = ray.data.from_arrow(pa.table({"id": [0, 1, 5]}))
    with pytest.raises(kw.KernelError, match=r"table\[5\]") as caught:
        map_kernel(source, m.look_up, {"table": [1.0, 2.0]}, outputs="found").take_all()
    assert (Path(caught.value.file), caught.value.item) == (KERNELS, (2, 0, 0))
    assert "= table[id[" in KERNELS.read_text().splitlines()[caught.value.line - 1]


@pytest.mark.parametrize(
    ("column", "complaint"),
    [
        ({"id": [0, None]}, "'id' has missing values"),
        ({"id": [0.0, 1.0]}, "must hold long.* has the dtype float64"),
        ({"id": ["0", "1"]}, "has the type string"),
        ({"id": [[0], [0, 1]]}, "lists of 1 to 2 values"),
        ({"key": [0, 1]}, "no column 'id' .* only 'key'"),
    ],
)
def test_a_column_that_does_not_suit_is_refused(m, column, complaint):
    source = ray.data.from_arrow(pa.table(column))
    with pytest.raises(kw.Error, match=complaint):
        map_kernel(source, m.look_up, {"table": [1.0, 2.0]}, outputs="found").take_all()


@pytest.mark.parametrize(
    ("constants", "options", "complaint"),
    [
        ({}, {}, "'a' .* put it in constants"),
        ({}, {"a": 1}, "put it in constants"),
        ({"a": "1"}, {}, "argument 'a'"),
        ({"a": 1, "b": 1}, {}, "no parameter 'b'"),
        ({"a": 1}, {"row_count": "a"}, "given twice"),
        ({"a": 1, "y": np.zeros(3, np.float32)}, {}, "only writes to columns come back"),
        ({"a": 1, "x": np.zeros(3)}, {}, "must hold float"),
        ({"a": 1}, {"outputs": "x"}, "never writes it"),
        ({"a": 1}, {"outputs": {"y": np.float32}}, "the shape of a row"),
        ({"a": 1}, {"outputs": "before", "columns": {"before": "y"}}, "another parameter writes it"),
        ({"a": 1}, {"items": 5}, "a function"),
        ({"a": 1}, {"gpus": 1}, "needs a batch_size"),
        ({"a": 1}, {"num_gpus": 1}, "no option 'num_gpus'"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(m, constants, options, complaint):
    with pytest.raises(kw.Error, match=complaint):
        map_kernel(ray.data.range(3), m["saxpy<float>"], constants, **options)


def test_a_write_to_a_variable_is_refused(cuda):
    with pytest.raises(kw.ArgumentError, match="writes the variable 'calls'"):
        map_kernel(ray.data.range(3), cuda.count)


def test_workers_ask_ray_for_gpus(m):
    def held_gpus(rows):
        assert ray.get_runtime_context().get_assigned_resources()["GPU"] == 0.5
        return rows

    def mapped(**options):
        source = ray.data.from_arrow(pa.table({"id": [1, 0]}))
        options |= {"outputs": "found", "gpus": 0.5, "batch_size": 2, "items": held_gpus}
        return map_kernel(source, m.look_up, {"table": [1.0, 2.0]}, **options)

    assert table_of(mapped(device="cpu"))["found"].to_pylist() == [2, 1]
    if all(each.capabilities.device_type == "cpu" for each in kw.devices()):
        with pytest.raises(kw.UnsupportedError, match="finds none"):
            mapped().take_all()


def test_the_manuals_code_runs():
    page = (KERNELS.parents[2] / "docs/ray-data.md").read_text()
    exec(page.partition("```python\n")[2].partition("```")[0], {})
