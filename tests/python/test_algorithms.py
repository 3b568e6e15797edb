"""The algorithms against NumPy. Each mix of dtypes compiles kernels, so few run unless all are asked for."""

import functools
import os

import kernway as kw
import numpy as np
import pytest

HAS_ALL = os.environ.get("KERNWAY_TEST_ALL_DTYPES") == "1"
INTEGERS = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
REALS = [*INTEGERS, "f2", "f4", "f8"]
NUMBERS = [*REALS, "c8", "c16"]
SALE = np.dtype([("shop", "i4"), ("price", "f4")])

by_hand = pytest.mark.skipif(not HAS_ALL, reason="it compiles many kernels; set KERNWAY_TEST_ALL_DTYPES=1")


def dtypes(few, every):
    return pytest.mark.parametrize("dtype", every if HAS_ALL else few)


def sample(shape, dtype="f4", seed=0):
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return random.random(shape) < 0.3
    if dtype.kind in "iu":
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    values = random.normal(size=shape)
    return (values + 1j * random.normal(size=shape) if dtype.kind == "c" else values).astype(dtype)


def sales(shape):
    records = np.zeros(shape, SALE)
    records["shop"], records["price"] = sample(shape, "i4") % 5, sample(shape)
    return records


def same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected), strict=True)


def close(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    if expected.dtype.kind not in "fc":
        return same(actual, expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    scale = np.abs(np.nan_to_num(expected)).max(initial=1)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=30 * np.finfo(expected.dtype).eps * scale)


def forms_of(array):
    """The same values, as users may hold them."""
    frozen = array.copy()
    frozen.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    swapped = array.astype(array.dtype.newbyteorder())
    strided = np.repeat(array[::-1], 2, axis=-1)[::-1, ..., ::2]
    return [frozen, unaligned, swapped, strided, np.asfortranarray(array), kw.Buffer(array)]


@dtypes(["f4"], REALS)
def test_sort_agrees_with_numpy_along_every_axis(dtype):
    x = sample((3, 5, 7), dtype)
    if x.dtype.kind == "f":
        x[1, 2, :4] = np.nan, -np.inf, 0.0, -0.0
    for axis in (-1, 0, 1, None):
        assert np.asarray(kw.sort(x, axis)).tobytes() == np.sort(x, axis, kind="stable").tobytes()
    for given in forms_of(x):
        same(kw.sort(given), np.sort(x))
        same(np.asarray(given).astype(dtype), x)
    same(kw.unique(np.tile(x, 2)), np.unique(x))
    for empty in (x[:0], x[:, :, :0]):
        same(kw.sort(empty), empty)
        same(kw.unique(empty), np.unique(empty))


def test_descending_order_keeps_nan_last():
    x = np.array([1, np.nan, 3, 3, 2, 3], "f4")
    same(kw.sort(x, order="descending"), np.array([3, 3, 3, 2, 1, np.nan], "f4"))
    same(kw.unique(x[2:], consecutive=True), np.array([3, 2, 3], "f4"))
    keys, places = kw.sort_by_key(x, np.arange(6, dtype="i4"))
    same(keys, np.sort(x))
    same(places, np.argsort(x, kind="stable").astype("i4"))
    values, indices = kw.top_k(x, 4)
    same(indices, [2, 3, 5, 4])
    same(values, x[np.asarray(indices)])


def test_records_sort_by_a_field():
    x = sales(50)
    same(kw.sort(x, key="price"), np.sort(x, order="price"))


@by_hand
def test_several_keys_and_rows():
    x = sales((4, 50))
    same(kw.sort(x), np.sort(x))
    order = np.lexsort((-x["price"], x["shop"]), axis=0)
    same(kw.sort(x, 0, key=["shop", "-x.price"]), np.take_along_axis(x, order, 0))
    z = sample(100, "c16")
    same(kw.sort(z, key="abs(x - centre)", centre=1j), z[np.argsort(abs(z - 1j))])
    keys, rows = sample(20), sample((20, 300), "f8")
    same(kw.sort_by_key(keys, rows)[1], rows[np.argsort(keys)])
    same(kw.compact(rows, keys > 0), rows[keys > 0])
    same(kw.gather(rows, [[3, 1]]), rows[[[3, 1]]])
    same(
        kw.scatter([1, 2, 3], [[1], [0]], np.zeros((3, 3), "u1")), np.array([[1, 2, 3]] * 2 + [[0] * 3], "u1")
    )


def test_out_may_be_strided_or_overlap_the_input():
    x = sample(40)
    for given, out in [(np.s_[:], np.s_[:]), (np.s_[::2], np.s_[::2]), (np.s_[:30], np.s_[10:])]:
        actual, expected = x.copy(), x.copy()
        expected[out] = np.sort(x[given])
        view = actual[out]
        assert kw.sort(actual[given], out=view) is view
        same(actual, expected)
    square = sample((6, 6))
    for out in (square.copy(), kw.Buffer(square)):
        kw.matmul(out, out, out=out)
        close(out, square @ square)


def test_a_view_of_some_fields_leaves_the_others_alone():
    for step in (1, 2):
        actual, expected = sales(8), sales(8)
        view = actual[["price"]][::step]
        kw.sort(view, out=view)
        expected["price"][::step].sort()
        same(actual, expected)
        kw.fill(view, (1,))
        expected["price"][::step] = 1
        same(actual, expected)


@dtypes(["f4"], NUMBERS)
def test_matmul_has_numpys_shapes(dtype):
    shapes = [(5, 7), (7, 3)], [(7,), (7, 3)], [(5, 7), (7,)], [(7,), (7,)], [(2, 5, 7), (7, 3)]
    stacks = [(2, 1, 5, 7), (3, 7, 4)], [(7,), (2, 7, 3)], [(2, 5, 7), (7,)]
    for left, right in (*shapes, *stacks, [(5, 0), (0, 3)], [(0, 7), (7, 3)], [(0, 5, 7), (7, 3)]):
        a, b = sample(left, dtype), sample(right, dtype, 1)
        close(kw.matmul(a, b), a @ b)
    a, b = sample((5, 7), dtype), sample((7, 3), dtype, 1)
    for first, second in zip(forms_of(a), forms_of(b), strict=True):
        close(kw.matmul(first, second), a @ b)
    stack = sample((2, 7, 5), dtype).swapaxes(1, 2)
    close(kw.matmul(stack, b), stack @ b)


def test_products_promote():
    a, b = sample((5, 7)), sample((7, 3), "i1")
    close(kw.matmul(a, b), a @ b)
    same(kw.matmul([[1, 2], [3, 4]], [5, 6]), [17, 39])
    close(kw.convolve(a[0], b[0]), np.convolve(a[0], b[0]))


@by_hand
def test_buffers_promote_on_the_device():
    for first, second in [("i1", "u1"), ("f2", "c8"), ("i8", "f4"), ("c8", "f8"), ("?", "u2")]:
        a, b = sample((40, 50), first), sample((50, 60), second)
        close(kw.matmul(kw.Buffer(a), kw.Buffer(b)), a @ b)
    a = sample((40, 40), "f2")
    close(kw.matmul(a, a, dtype="f4"), np.matmul(a, a, dtype="f4"))


@dtypes(["f4"], NUMBERS)
def test_convolve_agrees_with_numpy(dtype):
    for n, m in [(9, 4), (4, 9), (4, 4), (1, 3)]:
        a, b = sample(n, dtype), sample(m, dtype, 1)
        for mode in ("full", "same", "valid"):
            close(kw.convolve(a, b, mode), np.convolve(a, b, mode))
    image, kernel = sample((5, 6), dtype), sample((2, 3), dtype, 1)
    full = np.zeros((6, 8), dtype)
    for i, j in np.ndindex(2, 3):
        full[i : i + 5, j : j + 6] += image * kernel[i, j]
    close(kw.convolve(image, kernel), full)
    close(kw.convolve(image, kernel, "same"), full[:5, 1:7])


@dtypes(["f4"], NUMBERS)
def test_sparse_multiply_agrees_with_the_dense_product(dtype):
    dense, x = sample((9, 12), dtype) * sample((9, 12), "?", 1), sample(12, dtype)
    rows, columns = np.nonzero(dense)
    matrix = kw.CsrMatrix(np.searchsorted(rows, range(10)), columns, dense[rows, columns])
    close(kw.sparse_multiply(matrix, x), dense @ x)
    with pytest.raises(kw.Error, match="the input has 3 elements"):
        kw.sparse_multiply(matrix, x[:3])


@dtypes(["f4"], NUMBERS)
def test_fft_agrees_with_numpy(dtype):
    x = sample((4, 3, 4), dtype)
    cases = [{}, {"axis": 0}, {"n": 4, "axis": 1}]
    if HAS_ALL:
        cases += [{"n": 2}, {"n": 67, "axis": 0}, {"n": 1}, {"norm": "ortho"}, {"norm": "forward"}]
    # NumPy rounds its scale to the precision of 16-bit inputs.
    exact = x.astype("f4") if dtype == "f2" else x.astype("f8") if x.dtype.kind in "biu" else x
    for options in cases:
        close(kw.fft(x, **options), np.fft.fft(exact, **options))
        close(kw.inverse_fft(x, **options), np.fft.ifft(exact, **options))
    for given in forms_of(x):
        close(kw.fft(given), np.fft.fft(x))
    close(kw.fft(x[:0]), np.fft.fft(x[:0]))


@dtypes(["u1"], NUMBERS)
def test_sums_widen_as_numpys_do(dtype):
    x = sample((3, 5, 7), dtype)
    close(kw.reduce(x), x.sum())
    close(kw.reduce(x[:0]), x[:0].sum())
    for axis in (None, 0, 1, -1):
        close(kw.reduce(x, np.add, axis=axis), x.sum(axis))
        close(kw.inclusive_scan(x, axis=axis), x.cumsum(axis))
    close(kw.reduce(x[:0], axis=0), x[:0].sum(0))
    line = x[0, 0]
    totals = line.cumsum()
    close(kw.exclusive_scan(line, initial=1), np.insert(totals[:-1], 0, 0) + 1)
    heads = np.arange(7) == 3
    close(kw.segmented_inclusive_scan(line, heads), np.append(totals[:3], line[3:].cumsum()))
    parts = [np.insert(part[:-1].cumsum(), 0, 0) for part in (line[:3], line[3:])]
    close(kw.segmented_exclusive_scan(line, heads), np.concatenate(parts))


def test_a_reduction_takes_an_axis_of_any_length():
    for shape in [(1, 1), (1, 6), (13, 1), (2, 11, 1, 4)]:
        x = sample(shape, "u1")
        for axis in range(x.ndim):
            same(kw.reduce(x, axis=axis), x.sum(axis))


def test_an_expression_folds_an_axis_in_order():
    x = sample((3, 5, 7), "u8")
    for axis in range(3):
        same(kw.reduce(x, "y", axis=axis), x.take(-1, axis))


def test_a_number_may_be_another_librarys():
    class Tensor:
        ndim = 0
        __dlpack__ = np.array(2, "f4").__dlpack__
        __dlpack_device__ = np.array(2, "f4").__dlpack_device__

    x = sales(3)
    same(kw.transform(x, "abs(x.price) * rate", rate=Tensor()), abs(x["price"]) * 2)
    same(kw.fill(np.zeros(2, "f4"), Tensor()), np.full(2, 2, "f4"))


@by_hand
@dtypes([], ["?", "i1", "u8", "f2", "f8"])
def test_every_operator_agrees_with_numpy(dtype):
    x, y = sample(6, dtype), sample(6, dtype, 1)
    functions = [np.multiply, np.minimum, np.maximum, np.fmin, np.fmax, np.logical_and, np.logical_or]
    if x.dtype.kind == "f":
        x[2] = np.nan
    else:
        functions += [np.bitwise_and, np.bitwise_or, np.bitwise_xor]
    for function in functions:
        close(kw.transform(x, y, function), function(x, y))
        close(kw.reduce(x, function, initial=1), function.reduce(x, initial=1))
        close(kw.inclusive_scan(x, function), function.accumulate(x))
        close(kw.reduce(x.reshape(3, 2), function, axis=0), function.reduce(x.reshape(3, 2)))
        if function.identity is not None:
            close(kw.reduce(x[:0], function), function.reduce(x[:0]))


@dtypes(["f4"], ["f2", "f4", "f8"])
def test_extremes_treat_nan_as_numpy_does(dtype):
    x = sample((4, 9), dtype)
    assert kw.arg_max(x) == x.argmax()
    x[2, 3] = x[3, 1] = np.nan
    assert kw.arg_max(x) == kw.arg_min(x) == x.argmax()
    assert kw.arg_max(x, skip_nan=True) == np.nanargmax(x)
    same(kw.reduce(x, "maximum"), x.max())
    same(kw.reduce(x, "fmax"), np.nanmax(x))
    with pytest.raises(ValueError, match="every element is NaN"):
        kw.arg_max(x[2, 3:4], skip_nan=True)


@dtypes(["f4"], REALS[1:])
def test_histogram_has_numpys_edges_and_counts(dtype):
    on_edges = np.linspace(0, 7, 71).astype(dtype)
    for x in (sample((30, 10), dtype), on_edges, on_edges[:1], on_edges[:0]):
        for options in [
            {},
            {"bins": 70},
            {"bins": 3, "range": (0.5, 2)},
            {"bins": np.array([0, 1, 1, 5], dtype)},
        ]:
            try:
                expected = np.histogram(x, **options)
            except ValueError:
                continue
            for actual, wanted in zip(kw.histogram(x, **options), expected, strict=True):
                same(actual, wanted)


@dtypes(["u1"], ["?", "u1", "i4", "i8"])
def test_bincount(dtype):
    x = (sample(100, "u1") % 100).astype(dtype)
    same(kw.bincount(x), np.bincount(x))
    same(kw.bincount(x[:0], minlength=3), np.zeros(3, "i8"))


@dtypes(["f4"], ["?", "i2", "f4", "c8", "c16"])
def test_moving_elements(dtype):
    x = sample((3, 5, 7), dtype)
    for axes in (None, (1, 2, 0), (0, 1, 2), (0, -1, 1)):
        same(kw.transpose(x, axes), x.transpose(axes))
    same(kw.transpose(x[0].T), x[0])
    same(kw.compact(x, x.real > 0), x[x.real > 0])
    line = x.ravel()
    same(kw.gather(line, [[4, 0], [4, 9]]), line[[[4, 0], [4, 9]]])
    same(kw.gather(line, []), line[:0])
    actual, expected = line.copy(), line.copy()
    expected[::2][[3, 1, 3]] = line[:3]
    kw.scatter(line[:3], [3, 1, 3], actual[::2])
    same(actual, expected)
    with pytest.raises(kw.Error, match=r"indices\[1\] is -1"):
        kw.scatter(line[:2], [0, -1], actual)
    same(actual, expected)
    expected[1::3] = 1
    kw.fill(actual[1::3], 1)
    same(actual, expected)


def test_expressions_take_values_without_compiling_again(monkeypatch, tmp_path):
    x = sales(60)
    same(kw.transform(x, "abs(x.price) * rate", rate=0.1), abs(x["price"]) * 0.1)
    same(kw.compact(x, "x.price > limit", limit=0.5), x[x["price"] > 0.5])
    monkeypatch.setenv("KERNWAY_KERNEL_DIR", str(tmp_path))
    same(kw.transform(x, "abs(x.price) * rate", rate=3), abs(x["price"]) * 3)
    same(kw.compact(x, "x.price > limit", limit=-1), x[x["price"] > -1])
    assert not list(tmp_path.iterdir())


def test_a_product_of_bytes_is_summed_without_wrapping():
    x, y = sample((4, 50), "u1"), sample(50, "u1", 1)
    same(kw.transform_reduce(x, y, "multiplies"), (x.astype("u8") * y).sum())


@by_hand
def test_expressions_have_their_own_types():
    x = sample(9, "i2")
    same(kw.transform(x, "x * 0.5"), x * 0.5)
    same(kw.transform(x, "x > 0"), x > 0)
    same(kw.transform(x, "min(max(x, 0), max_)", max_=9), x.clip(0, 9).astype("i8"))
    same(kw.transform(x, "x + 1", out=x.copy()), x + 1)
    same(kw.transform(x, 3, "plus"), x + 3)
    same(kw.transform(x.astype("f4"), 0.1, "multiplies"), x.astype("f4") * 0.1)
    same(kw.transform_reduce(x, "x > b0", b0=0), np.sum(x > 0))
    assert kw.reduce(x, "y") == x[-1]
    assert kw.reduce(x, "x", initial=5) == 5
    nested = np.zeros(3, [("name", "S3"), ("at", [("v", "f8", (2, 2))])])
    nested["at"]["v"] = sample((3, 2, 2))
    same(kw.transform(nested, "x.at.v[1][0]"), nested["at"]["v"][:, 1, 0])
    with pytest.raises(TypeError, match="say dtype="):
        kw.transform(x, "x * 0.5", out=x)
    with pytest.raises(kw.KernelError, match="zero"):
        kw.transform(x, "x / n", n=0)


def test_a_bad_expression_is_quoted():
    with pytest.raises(kw.CompileError, match=r"'discount'\n.*x \* discount\n.*$"):
        kw.transform([1], "x * discount")


def test_random_numbers_depend_on_the_seed_and_the_index():
    whole = kw.fill_random(np.empty(20_000, "f4"), kw.Normal(3, 2), 42)
    assert whole.mean() == pytest.approx(3, abs=0.05)
    assert whole.std() == pytest.approx(2, abs=0.05)
    same(kw.fill_random(kw.Buffer.zeros(9, "f4"), kw.Normal(3, 2), 42, offset=5), whole[5:14])
    assert not np.array_equal(kw.fill_random(np.empty(9, "f4"), kw.Normal(3, 2), 43), whole[:9])


@by_hand
def test_the_other_distributions():
    assert set(kw.fill_random(np.empty(500, "i1"), kw.UniformInteger(-2, 2), 1)) == {-2, -1, 0, 1, 2}
    assert set(np.floor(kw.fill_random(np.empty(500), kw.UniformReal(1, 3), 1))) == {1, 2}
    # The first known answer of Philox4x32-10.
    same(kw.fill_random(np.empty(2, "u4"), kw.RandomBits(), 0), np.array([0x6627E8D5, 0xE169C58D], "u4"))


def test_explain_tells_what_ran():
    a = sample((5, 7))
    found = kw.explain(lambda target: kw.matmul(a, a.T, device=target), device=kw.without_libraries("cpu"))
    assert {(launch.stage, launch.library) for launch in found.launches} == {("matmul", "")}
    assert found.launches[0].kernel in str(found)
    with pytest.raises(ZeroDivisionError):
        kw.explain(lambda target: 1 / 0)


ONES = np.ones((2, 3), "f4")
bind = functools.partial


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (bind(kw.sort, ONES, 2), ValueError, "no axis 2"),
        (bind(kw.sort, 5), ValueError, "no axis -1"),
        (bind(kw.sort, ["b", "a"]), TypeError, "<U1"),
        (bind(kw.sort, [1j]), TypeError, "real numbers"),
        (bind(kw.sort, [None]), TypeError, "object"),
        (bind(kw.sort, np.ma.array([1], mask=[1])), TypeError, "masked"),
        (bind(kw.sort, ONES, key=abs), TypeError, "expression"),
        (bind(kw.sort, sales(1), key="prise"), ValueError, "'price'"),
        (bind(kw.sort, sales(1), order="price"), ValueError, "key='price'"),
        (bind(kw.sort, ONES, devise="cpu"), TypeError, "'device'"),
        (bind(kw.sort, ONES, out=np.ones((2, 3))), TypeError, "float64"),
        (bind(kw.sort, ONES, out=ONES.T.copy()), ValueError, r"\(3, 2\)"),
        (bind(kw.sort, ONES, out=np.broadcast_to(ONES, (2, 3))), kw.Error, "read-only"),
        (bind(kw.top_k, ONES, 1), ValueError, "one dimension"),
        (bind(kw.top_k, ONES[0], -1), ValueError, "'k' is -1"),
        (bind(kw.matmul, ONES, ONES), ValueError, "3 columns and 'b' 2 rows"),
        (bind(kw.matmul, ONES, 2), ValueError, "vectors or matrices"),
        (bind(kw.fft, []), ValueError, "at least one point"),
        (bind(kw.convolve, [], [1]), ValueError, "empty"),
        (bind(kw.reduce, ONES[:0], "minimum"), ValueError, "initial="),
        (bind(kw.reduce, ONES, "plsu"), ValueError, "'plus'"),
        (bind(kw.reduce, ONES, "bit_or"), TypeError, "integers"),
        (bind(kw.reduce, ONES, axis=(0, 1)), TypeError, "one integer"),
        (bind(kw.arg_min, ONES, axis=0), ValueError, "along an axis"),
        (bind(kw.arg_min, []), ValueError, "empty"),
        (bind(kw.transform, ONES, lambda x: x), TypeError, "cannot call"),
        (bind(kw.transform, ONES, ONES.T, "plus"), ValueError, "broadcast"),
        (bind(kw.compact, ONES, [True]), ValueError, "mask"),
        (bind(kw.gather, ONES, [True]), TypeError, "integers"),
        (bind(kw.scatter, [300], [0], np.ones(1, "u1")), TypeError, "may not hold"),
        (bind(kw.fill, np.ones(1, "i4"), 0.5), ValueError, "cannot hold"),
        (bind(kw.fill, [0], 1), TypeError, "list"),
        (bind(kw.histogram, np.array([np.nan], "f4")), ValueError, "not finite"),
        (bind(kw.fill_random, np.ones(1, "i4"), kw.Normal(), 1), TypeError, "float32"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_reason(call, error, message):
    with pytest.raises(error, match=message) as caught:
        call()
    assert isinstance(caught.value, kw.Error)


@pytest.mark.parametrize("fault", ["cpu:partial:1", "cpu:partial:2,cpu:partial:4"])
def test_a_bridge_repeats_launches_that_fail_halfway(faults, fault):
    bridge = kw.Bridge(default_backend="cpu", retry_backoff=0)
    x = sample((5, 7))
    faults(fault)
    in_place = x.copy()
    kw.sort(in_place, out=in_place, device=bridge)
    same(in_place, np.sort(x))
    assert kw.injected_fault_count() > 0
    faults(fault)
    close(kw.matmul(x, kw.matmul(x.T, x, device=bridge), device=bridge), x @ x.T @ x)


def test_a_result_outlives_its_device_and_a_change_to_the_input(faults, opencl):
    bridge = kw.Bridge(default_backend="opencl", fallback_chain=["cpu"], retry_backoff=0)
    x = sample((5, 7))
    expected = x.T.copy()
    try:
        turned = kw.transpose(x, device=bridge)
        x[:] = 0
        faults("opencl:lost:1")
        same(kw.transpose(turned, device=bridge), expected.T)
        assert kw.injected_fault_count() == 1
        same(turned, expected)
    finally:
        bridge.reset()
