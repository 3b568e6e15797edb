"""The checker, verifying, streaming and the batcher."""

import asyncio
import pickle
from concurrent.futures import ThreadPoolExecutor

import kernway as kw
import numpy as np
import pytest

WEIGHTS = np.random.default_rng(1).integers(0, 100, 50).astype(np.float32)


def scorer(sample, weights=WEIGHTS, **options):
    return kw.Batcher(
        sample.score, kw.slot.input, kw.slot.offsets, weights, scores=kw.slot.output, bias=1, **options
    )


def test_the_checker_gives_findings(sample, sample_file):
    with pytest.raises(kw.CheckError) as caught:
        kw.check(sample.shift, np.zeros(3, np.int32), items=2)
    error = pickle.loads(pickle.dumps(caught.value))
    (finding,) = error.findings
    assert (finding.kind, error.is_complete) == ("race", True)
    assert {site.item for site in finding.sites} == {(0, 0, 0), (1, 0, 0)}
    for site in finding.sites:
        assert site.file == str(sample_file)
        assert "void shift" in sample_file.read_text().splitlines()[site.line - 1]


def test_the_checker_runs_a_good_kernel_and_sees_overlap(sample):
    y = np.ones(8, np.float32)
    kw.check(sample.saxpy, 2, y[:4], y=y[4:], items=4)
    assert y.tolist() == [1] * 4 + [3] * 4
    with pytest.raises(kw.CheckError, match="race"):
        kw.check(sample.saxpy, 2, y[:4], y[1:5], items=4)
    with pytest.raises(TypeError, match="takes a kernel"):
        kw.check(sample, items=1)


def test_verify_compares_copies(sample, opencl):
    x, y = np.arange(100, dtype=np.float32), np.ones(100, np.float32)
    result = kw.verify(sample.saxpy, 2, x, y, items=100, devices=["cpu", opencl], repeat=2)
    assert result
    assert [(each.device, each.verdict) for each in result.devices] == [
        (kw.Device("cpu"), "reference"),
        (opencl, "agrees"),
    ]
    assert (y == 1).all()
    assert kw.verify(sample.saxpy, 2, x, y, items=100, devices="opencl", keep_results=True)
    assert (y == 2 * x + 1).all()
    assert not kw.verify(sample.saxpy, 2, x, y, items=101)


def test_verify_finds_a_difference(opencl):
    module = kw.compile("__global__ void sine(float* x) { x[threadIdx.x] = sinf(x[threadIdx.x]); }")
    x = np.linspace(0, 100, 256, dtype=np.float32)
    on_cpu, on_opencl = x.copy(), x.copy()
    module.sine(on_cpu, items=256, device="cpu")
    module.sine(on_opencl, items=256, device=opencl)
    differing = np.flatnonzero(on_cpu != on_opencl)
    if not differing.size:
        pytest.skip("the two devices have the same sine")
    result = kw.verify(module.sine, x, items=256, devices=[opencl], tolerance={"ulp": 0}, max_differences=1)
    (buffer,) = result.devices[1].buffers
    (first,) = buffer.first_differences
    assert (result.passed, buffer.differing_elements) == (False, differing.size)
    assert (first.index, first.expected, first.actual) == (
        differing[0],
        on_cpu[first.index],
        on_opencl[first.index],
    )
    assert result.summary in repr(result)
    assert kw.verify(module.sine, x, items=256, devices=[opencl], tolerance={"absolute": 1e-5})


def test_a_stream_reports_progress_and_stops_on_an_exception(sample, opencl):
    x, y = np.arange(5000, dtype=np.float32), np.ones(5000, np.float32)
    bridge, seen = kw.Bridge(default_backend="opencl", default_micro_batch=512), []
    result = kw.stream(
        sample.saxpy, 2, x, y, items=5000, device=bridge, on_progress=lambda *both: seen.append(both)
    )
    assert (y == 2 * x + 1).all()
    assert (seen[0], seen[-1]) == ((0, 5000), (5000, 5000))
    assert sum(share.items for share in result.devices) == 5000
    assert [
        share.device for share in kw.stream(sample.saxpy, 2, x, y, items=5000, device=opencl).devices
    ] == [opencl.id]
    with pytest.raises(ZeroDivisionError):
        kw.stream(sample.saxpy, 2, x, y, items=5000, on_progress=lambda done, total: 1 / done)
    with pytest.raises(kw.Error, match="data"):
        kw.stream(sample.shift, np.zeros(9, np.int32), items=8)


def test_a_batcher_merges_the_requests_of_threads(sample):
    generator = np.random.default_rng(2)
    requests = [generator.integers(0, 50, generator.integers(0, 9)) for _ in range(60)]
    with (
        scorer(sample, device=kw.Bridge(batch_size=20), max_delay=600) as batcher,
        ThreadPoolExecutor(4) as pool,
    ):
        replies = list(pool.map(batcher.submit, requests))
        assert [reply.value() for reply in replies] == [1 + WEIGHTS[request].sum() for request in requests]
    statistics = batcher.statistics()
    assert (statistics.succeeded, statistics.launches, batcher.batch_size) == (60, 3, 20)
    with pytest.raises(kw.CancelledError):
        batcher.submit([1]).get()


def test_each_request_has_its_own_outcome(sample):
    batcher = scorer(sample, max_delay=600, device="cpu")
    good, bad, cancelled = batcher.submit([1]), batcher.submit([50]), batcher.submit([2])
    assert cancelled.cancel()
    assert not good.ready()
    batcher.close()
    assert (good.get().tolist(), good.report().device) == ([1 + WEIGHTS[1]], "cpu:0")
    assert isinstance(cancelled.report().error, kw.CancelledError)
    with pytest.raises(kw.KernelError, match=r"weights\[50\]"):
        bad.get()
    with pytest.raises(TimeoutError):
        scorer(sample).submit([1], timeout=0).get()
    with pytest.raises(ValueError, match="request"):
        scorer(sample).submit([-1])
    with pytest.raises(kw.ArgumentTypeError, match="array or a list"):
        scorer(sample).submit(1)


def test_a_shared_buffer_stays_live_and_replies_can_be_awaited(sample):
    weights = kw.Buffer(WEIGHTS)
    batcher = scorer(sample, weights)
    weights.write(2 * WEIGHTS)

    async def ask():
        return await asyncio.gather(*(batcher.submit([n]) for n in range(50)))

    assert np.concatenate(asyncio.run(ask())).tolist() == (1 + 2 * WEIGHTS).tolist()


def test_the_batchers_options_have_their_effect(sample):
    with pytest.raises(kw.Error, match="when_unproven"):
        kw.Batcher(sample.own_group_size, kw.slot.input)
    assert kw.Batcher(sample.own_group_size, kw.slot.input, when_unproven="run_alone").batch_size >= 1

    short = scorer(sample, max_batch_elements=2, max_delay=600)
    replies = [short.submit([1, 2]) for _ in range(3)]
    short.close()
    assert all(reply.report().error is None for reply in replies)
    assert short.statistics().launches == 3

    bridge = kw.Bridge(default_backend="cpu", launch_timeout=0.2, max_retries=0)
    stuck = kw.Batcher(
        sample.spin, kw.slot.input, device=bridge, max_queued=1, when_full="reject", when_unproven="merge"
    )
    replies = [stuck.submit([0]) for _ in range(3)]
    assert any(isinstance(reply.report().error, kw.QueueFullError) for reply in replies)

    with pytest.raises(TypeError, match="did you mean 'max_delay'"):
        scorer(sample, max_dealy=1)
    with pytest.raises(TypeError, match="float32"):
        scorer(sample, kw.Buffer(np.zeros(3, np.int32)))
    with pytest.raises(kw.Error, match=r"slot\W+input"):
        kw.Batcher(sample.invert, kw.slot.output)


def test_a_request_is_any_array(sample):
    grid = np.arange(6, dtype="i4").reshape(2, 3)
    with kw.Batcher(sample.invert, kw.slot.input) as batcher:
        for request in (grid, grid.astype("i8"), grid.astype(">i4"), grid.T, grid.tolist(), kw.Buffer(grid)):
            assert batcher.submit(request).get().tolist() == (255 - np.ravel(request)).tolist()
        sample.invert.submit(grid[:, ::2], items=4)
        assert batcher.submit(grid).get().tolist() == [0, 254, 2, 3, 251, 5]
        with pytest.raises(TypeError, match="masked"):
            batcher.submit(np.ma.array(grid, mask=grid > 2))
        with pytest.raises(ValueError, match="does not fit"):
            batcher.submit(np.array([[2**40]]))
