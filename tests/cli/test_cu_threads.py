"""Warps, groups and atomics of the device library for .cu files, against NumPy."""

import functools
import operator
from pathlib import Path

import numpy as np
import pytest
from conftest import kernway
from cu_expressions import evaluate, expect, launch

GROUPS = """#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;
"""
THREADS = np.arange(256)
LANES = THREADS % 32
X = np.random.default_rng(0).integers(-20, 20, 256, np.int32)


def among(labels, function):
    """Calls function(values, own rank, lanes) for each thread, on the threads that share its label."""
    results = []
    for thread in THREADS:
        members = np.flatnonzero(labels == labels[thread])
        results.append(function(X[members].tolist(), members.tolist().index(thread), LANES[members].tolist()))
    return results


def bits(places, conditions):
    return sum(1 << place for place, holds in zip(places, conditions, strict=True) if holds)


def test_shuffles_keep_to_their_segments():
    table = {}
    for width in (1, 8, 32):
        segments = THREADS // width
        table |= {
            f"__shfl_sync(~0U, x, i - 43, {width})": X[segments * width + (THREADS - 43) % width],
            f"__shfl_up_sync(~0U, x, 3, {width})": among(segments, lambda v, r, _: v[r - 3 if r >= 3 else r]),
            f"__shfl_down_sync(~0U, x * 0.5, 5, {width}) * 2": among(
                segments, lambda v, r, _: (v[r + 5 :] or v[r:])[0]
            ),
            f"__shfl_xor_sync(~0U, x, 9, {width})": X[
                np.where((THREADS ^ 9) // width > segments, THREADS, THREADS ^ 9)
            ],
        }
    table["__shfl_xor_sync(~0U, make_half2(1, x), 1).y"] = table["__shfl_xor(x, 1)"] = X[THREADS ^ 1]
    table["__shfl_xor_sync(~0U, Boxed{x}, 2).value"] = X[THREADS ^ 2]
    table["sizeof(__shfl_sync(~0U, char(x), 0))"] = 4
    header = """#include <cuda_fp16.h>
        struct Boxed { int value; };
        template <class T> __device__ T __shfl_xor_sync(unsigned mask, T box, int bits) {
          return {__shfl_xor_sync(mask, box.value, bits)};
        }"""
    expect(table, np.int64, header=header, group=64, x=X)


def test_sets_of_lanes_in_one_call_stay_apart():
    sets = THREADS // 32 * 3 + X % 3
    functions = {
        "mask": lambda v, r, lanes: bits(lanes, [True] * len(v)),
        "__ballot_sync(mask, x > 4)": lambda v, r, lanes: bits(lanes, [x > 4 for x in v]),
        "__any_sync(mask, x > 16)": lambda v, r, lanes: max(v) > 16,
        "__all_sync(mask, x < 16)": lambda v, r, lanes: max(v) < 16,
        "__match_any_sync(mask, x / 8 * 1e9)": lambda v, r, lanes: bits(
            lanes, [int(x / 8) == int(v[r] / 8) for x in v]
        ),
        "(__match_all_sync(mask, x < 16, &same), same)": lambda v, r, lanes: max(v) < 16,
        "__reduce_add_sync(mask, x)": lambda v, r, lanes: sum(v),
        "__reduce_min_sync(mask, x)": lambda v, r, lanes: min(v),
        "__reduce_max_sync(mask, unsigned(x))": lambda v, r, lanes: max(x % 2**32 for x in v),
        "__reduce_xor_sync(mask, x)": lambda v, r, lanes: functools.reduce(operator.xor, v) % 2**32,
        "set.thread_rank() * 100 + set.size()": lambda v, r, lanes: r * 100 + len(v),
        "set.shfl(x, 2)": lambda v, r, lanes: v[2],
        "set.shfl(x, set.thread_rank() + 1)": lambda v, r, lanes: v[(r + 1) % len(v)],
        "set.shfl_down(x, 2)": lambda v, r, lanes: (v[r + 2 :] or v[r:])[0],
        "set.shfl_up(x, 1)": lambda v, r, lanes: v[max(r - 1, 0)],
        "set.ballot(x > 4)": lambda v, r, lanes: bits(range(len(v)), [x > 4 for x in v]),
        "cg::reduce(set, x, cg::greater<int>())": lambda v, r, lanes: max(v),
        "cg::exclusive_scan(set, x)": lambda v, r, lanes: sum(v[:r]),
        "cg::invoke_one_broadcast(set, [&] { return x; })": lambda v, r, lanes: v[0],
        "cg::reduce(cg::tiled_partition(set, 4), x, cg::plus<int>())": lambda v, r, _: sum(
            v[r // 4 * 4 :][:4]
        ),
    }
    table = {text: among(sets, function) for text, function in functions.items()}
    signs = THREADS // 32 * 2 + (X > 0)
    table["cg::inclusive_scan(cg::binary_partition(warp, x > 0), x)"] = among(
        signs, lambda v, r, _: sum(v[: r + 1])
    )
    table["x > 0 ? cg::coalesced_threads().size() : __popc(__activemask())"] = among(
        signs, lambda v, r, _: len(v)
    )
    before = """int same;
        const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
        const unsigned mask = __match_any_sync(~0U, (x + 30) % 3);
        const cg::coalesced_group set = cg::labeled_partition(warp, (x + 30) % 3);"""
    expect(table, np.int64, header=GROUPS, before=before, group=64, x=X)


def test_tiles_and_blocks():
    table = {}
    for width in (4, 32, 64):
        tile, tiles = f"cg::tiled_partition<{width}>(block)", THREADS // width
        table |= {
            f"cg::reduce({tile}, x, cg::plus<int>())": among(tiles, lambda v, r, _: sum(v)),
            f"cg::inclusive_scan({tile}, x, cg::less<int>())": among(tiles, lambda v, r, _: min(v[: r + 1])),
            f"{tile}.shfl(x, 3)": X[tiles * width + 3],
            f"{tile}.any(x == 7)": among(tiles, lambda v, r, _: 7 in v),
            f"{tile}.meta_group_rank() * 100 + {tile}.meta_group_size()": THREADS % 128 // width * 100
            + 128 // width,
        }
    blocks = THREADS // 128
    table |= {
        "cg::tiled_partition<8>(block).ballot(x > 0)": among(
            THREADS // 8, lambda v, r, _: bits(range(8), np.sign(v) > 0)
        ),
        "total(block, x)": among(blocks, lambda v, r, _: sum(v)),
        "total(cg::tiled_partition(block, 16), x)": among(THREADS // 16, lambda v, r, _: sum(v)),
        "__syncthreads_count(x > 3)": among(blocks, lambda v, r, _: sum(x > 3 for x in v)),
        "__syncthreads_or(i == 200)": blocks == 1,
        "__syncthreads_and(i != 200)": blocks == 0,
        "cg::this_grid().thread_rank() * 1000 + cg::this_grid().size()": THREADS * 1000 + 256,
    }
    header = """__device__ int total(cg::thread_group group, int x) {
          __shared__ int all[128];
          int* own = all + threadIdx.x - group.thread_rank();
          own[group.thread_rank()] = x;
          group.sync();
          int sum = 0;
          for (int i = 0; i < group.size(); ++i) sum += own[i];
          cg::sync(group);
          return sum;
        }"""
    expect(
        table,
        np.int64,
        header=GROUPS + header,
        before="auto block = cg::this_thread_block();",
        group=128,
        x=X,
    )


def test_atomics():
    source = """#include <cuda_bf16.h>
        __device__ double atomicAdd(double* address, double value);
        template <class T> __device__ T atomicMax(T* address, T value) {
          return __int_as_float(atomicMax(reinterpret_cast<int*>(address), __float_as_int(value)));
        }
        __global__ void k(const int* x, int* n, unsigned* u, float* f, half2* h, unsigned* tickets) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          __shared__ __nv_bfloat16 count;
          if (threadIdx.x == 0) count = 0;
          __syncthreads();
          atomicAdd_block(&count, 1);
          __syncthreads();
          atomicAdd(n, x[i]), atomicSub_system(n + 1, x[i]), atomicMin(n + 2, x[i]), atomicMax(n + 3, x[i]);
          atomicXor(n + 4, x[i]), atomicOr(n + 5, 1 << i % 9), atomicAdd(n + 7, atomicExch(n + 6, 5));
          if (atomicCAS(n + 8, 0, 9) == 0) atomicAdd(n + 9, 1);
          tickets[i] = atomicInc(u, 99);
          atomicDec(u + 1, 99);
          atomicAdd(reinterpret_cast<float2*>(f), make_float2(x[i], count)), atomicMax(f + 2, fabsf(x[i]));
          __threadfence();
          atomicAdd(h, make_half2(1, x[i]));
        }"""
    shapes = {"n": (10, "i4"), "u": (2, "u4"), "f": (4, "f4"), "h": ((1, 2), "f2"), "tickets": (256, "u4")}
    buffers = {"x": X} | {name: np.zeros(*shape) for name, shape in shapes.items()}
    n, u, f, h, tickets = launch(source, buffers, group=64, items=256, results=shapes)
    assert n.tolist() == [
        X.sum(),
        -X.sum(),
        X.min(),
        X.max(),
        np.bitwise_xor.reduce(X),
        511,
        5,
        5 * 255,
        9,
        1,
    ]
    assert u.tolist() == [56, 44]
    assert sorted(tickets) == sorted(THREADS % 100)
    assert f.tolist() == [X.sum(), 64 * 256, abs(X).max(), 0]
    assert h.tolist() == [[256, X.sum()]]


def test_atomic_objects_order_what_they_publish():
    source = """#include <cuda/atomic>
        __global__ void k(const int* x, int* n, float* f, cuda::atomic<unsigned>* done) {
          __shared__ cuda::atomic<int, cuda::thread_scope_block> sum;
          if (threadIdx.x == 0) sum = 0;
          __syncthreads();
          const int own = x[blockIdx.x * blockDim.x + threadIdx.x];
          sum += own;
          cuda::atomic_ref<int, cuda::thread_scope_device>(n[5]).fetch_min(own, cuda::memory_order_relaxed);
          const cuda::atomic_ref total(*f);
          for (float seen = total; !total.compare_exchange_weak(seen, seen + own);) {}
          __syncthreads();
          if (threadIdx.x != 0) return;
          n[blockIdx.x] = sum;
          if (done->fetch_add(1, cuda::memory_order_acq_rel) == 3) n[4] = n[0] + n[1] + n[2] + n[3];
        }"""
    buffers = {"x": X, "n": np.zeros(6, "i4"), "f": np.zeros(1, "f4"), "done": np.zeros(1, "u4")}
    n, f = launch(source, buffers, group=64, items=256, results=["n", "f"])
    assert n.tolist() == [*X.reshape(4, 64).sum(1), X.sum(), X.min()]
    assert f == X.sum()
    check = [
        "check",
        "k.cu",
        "k",
        "--items=256",
        "--group=64",
        "x=x.npy",
        "n=n.npy",
        "f=f.npy",
        "done=zeros:1",
    ]
    kernway(*check)
    Path("k.cu").write_text(source.replace("acq_rel", "relaxed"))
    result = kernway(*check, status=1)
    assert "race" in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("m", "n", "k", "factor", "dtype", "total", "total_dtype"),
    [(32, 8, 16, "half", "f2", "float", "f4"), (8, 32, 16, "signed char", "i1", "int", "i4")],
)
def test_matrix_fragments_from_asynchronous_copies(m, n, k, factor, dtype, total, total_dtype):
    source = f"""{GROUPS}
        #include <cuda/pipeline>
        #include <mma.h>
        using namespace nvcuda::wmma;
        __global__ void k(const {factor}* a, const {factor}* b, {total}* c) {{
          __shared__ {factor} near_a[{m * k}], near_b[{k * n}];
          __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
          const auto block = cg::this_thread_block();
          auto pipe = cuda::make_pipeline(block, &state);
          cg::memcpy_async(block, near_a, a, sizeof near_a);
          pipe.producer_acquire();
          cuda::memcpy_async(block, near_b, b, cuda::aligned_size_t<4>(sizeof near_b), pipe);
          pipe.producer_commit();
          pipe.consumer_wait();
          cg::wait(block);
          fragment<matrix_a, {m}, {n}, {k}, {factor}, row_major> left;
          fragment<matrix_b, {m}, {n}, {k}, {factor}, col_major> right;
          fragment<accumulator, {m}, {n}, {k}, {total}> sum;
          load_matrix_sync(left, near_a, {k});
          load_matrix_sync(right, near_b, {k});
          load_matrix_sync(sum, c, {n}, mem_row_major);
          mma_sync(sum, left, right, sum);
          store_matrix_sync(c, sum, {m}, mem_col_major);
        }}"""
    a, b, c = (np.random.default_rng(1).integers(-99, 99, shape) for shape in [(m, k), (n, k), (m, n)])
    buffers = {"a": a.astype(dtype), "b": b.astype(dtype), "c": c.astype(total_dtype)}
    (result,) = launch(source, buffers, group=32, items=32, results=["c"])
    np.testing.assert_array_equal(result.reshape(n, m).T, a @ b.T + c)


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("cg::sync(cg::this_grid());", "a grid cannot synchronise"),
        ("__shared__ cuda::barrier<cuda::thread_scope_block> b; b.arrive();", "use arrive_and_wait"),
        ("__shared__ int word; __cvta_generic_to_shared(&word);", "an address for inline PTX"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_line(statement, reason):
    Path("k.cu").write_text(f"{GROUPS}#include <cuda/barrier>\n__global__ void k() {{\n{statement}\n}}")
    message = kernway("compile", "k.cu", "--emit", "ir", status=1).stderr
    assert reason in message
    assert "k.cu:8:" in message


def test_random_numbers_are_those_of_curand():
    # What the cuRAND of CUDA 13.0 gives on the host.
    draws = {
        "curand(&xorwow)": [4204384221, 1359018941, 1330977162],
        "curand_uniform_double(&xorwow)": [0.798779840322, 0.385541359708, 0.151566499362],
        "curand_normal(&xorwow)": [-1.002866, 0.918335, 0.3784091],
        "curand_normal(&xorwow) * 2": [-1.006385, 0.3122041, 1.498129],
        "curand_normal_double(&xorwow)": [-0.1286309, 0.9630315, 0.9602862],
        "curand(&philox)": [3001364520, 2529274823, 261864378],
        "curand_uniform4(&philox).w": [0.759685575962, 0.125947937369, 0.715787827969],
        "curand_normal(&philox)": [0.2968594, 0.9593748, -0.7573234],
        "curand(&sobol)": [0, 2147483648, 3321888768],
        "curand_uniform(&sobol)": [0.5, 0.75, 0.5234375],
    }
    before = """curandState xorwow;
        curandStatePhilox4_32_10_t philox;
        curandStateSobol32_t sobol;
        curandDirectionVectors32_t directions;
        for (int bit = 0; bit < 32; ++bit) directions[bit] = 0x9e3779b9U << (31 - bit);
        curand_init(0x123456789abULL, n, 3 * n, &xorwow);
        curand_init(0x123456789abULL, n, 3 * n, &philox);
        curand_init(directions, n, &sobol);"""
    n = np.array([0, 1, 2**40 + 77], np.uint64)
    actual = evaluate(draws, np.float64, header="#include <curand_kernel.h>", before=before, n=n)
    for text, expected in draws.items():
        np.testing.assert_allclose(
            actual[text], expected, rtol=1e-5 if "normal" in text else 1e-10, err_msg=text
        )
