"""Arrays and values as kernels' arguments."""

import array
import collections
import dataclasses
import enum
import pickle
from pathlib import Path

import kernway as kw
import numpy as np
import pytest

PARTICLE = [("kind", "u1"), ("mass", "f8"), ("place", "f4", 3)]


@pytest.fixture(scope="module")
def m():
    return kw.load(Path(__file__).with_name("arrays.hpp"))


@pytest.fixture(params=["cpu", "opencl", "bridge"])
def device(request):
    if request.param == "bridge":
        return kw.Bridge()
    return request.getfixturevalue("opencl") if request.param == "opencl" else "cpu"


def floats(*shape):
    return np.random.default_rng(1).integers(0, 100, shape).astype(np.float32)


def unaligned(values):
    room = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    room[...] = values
    return room


VIEWS = {
    "whole": lambda a: a,
    "rows": lambda a: a[1:3],
    "columns": lambda a: a[:, 1::2],
    "backwards": lambda a: a[::-1, ::-1],
    "fortran": lambda a: a.T,
    "one": lambda a: a[2, 3, ...],
    "none": lambda a: a[:0],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_view_is_its_elements_in_c_order(m, device, view):
    y, expected = floats(4, 6), floats(4, 6)
    x = np.arange(view(y).size, dtype=np.float32)
    view(expected)[...] += 2 * x.reshape(view(y).shape)
    m.saxpy(2, x, view(y), items=x.size, device=device)
    assert np.array_equal(y, expected)


@pytest.mark.parametrize("store", [unaligned, lambda a: a.astype(">f4")], ids=["unaligned", "big-endian"])
def test_other_storage_of_the_same_values_works(m, store):
    y = store(floats(9))
    m.saxpy(2, store(floats(9)), y, items=9)
    assert np.array_equal(y, 3 * floats(9))


def test_a_file_is_updated_in_place(m, tmp_path):
    floats(5).tofile(tmp_path / "y")
    m.saxpy(1, floats(5), np.memmap(tmp_path / "y", np.float32), items=5)
    assert np.array_equal(np.fromfile(tmp_path / "y", np.float32), 2 * floats(5))


def test_whatever_can_be_read_is_an_input(m):
    frozen = np.full(3, 2, np.float32)
    frozen.flags.writeable = False
    y = np.zeros(3, np.float32)
    for x in [
        frozen,
        np.broadcast_to(np.float32(2), 3),
        [2, 2.0, 2],
        [[2], [2], [2]],
        array.array("f", [2] * 3),
    ]:
        m.saxpy(1, x, y, items=3)
    assert y.tolist() == [10] * 3
    m.only_look(frozen, y, items=1)  # Its parameter is not const, but it never writes.
    assert y[0] == 2


def test_bytes(m):
    data = bytearray(b"abc")
    m.bump_bytes(data, items=3)
    assert data == b"bcd"
    with pytest.raises(ValueError, match="read-only"):
        m.bump_bytes(b"abc", items=3)


@pytest.mark.parametrize(
    ("y", "kind", "reason"),
    [
        (np.zeros(4), TypeError, "must hold float, .* has the dtype float64"),
        (np.zeros(4, np.int32), TypeError, "has the dtype int32"),
        (np.zeros(4, object), TypeError, "dtype object"),
        (kw.Buffer.zeros(4, "f8"), TypeError, "has the dtype float64"),
        ([0.0] * 4, TypeError, "not a list"),
        (np.ma.zeros(4, np.float32), TypeError, "masked"),
        (np.frombuffer(bytes(16), np.float32), ValueError, "read-only"),
        (np.lib.stride_tricks.as_strided(floats(1), (4,), (0,)), ValueError, "share memory"),
        (np.float32(1), TypeError, "must be an array"),
        ("text", TypeError, "must be an array"),
        (3, TypeError, "must be an array"),
    ],
)
def test_an_output_is_refused_with_the_reason(m, y, kind, reason):
    with pytest.raises(kind, match=f"argument 'y' of kernel 'saxpy'.*{reason}") as caught:
        m.saxpy(1, floats(4), y, items=4)
    assert isinstance(caught.value, kw.Error)


def test_overlapping_arrays_alias(m, device):
    values = np.zeros(8, np.int32)
    m.add_to_both(values, values, items=8, device=device)
    m.add_to_both(values[::2], values[::2], items=4, device=device)
    m.add_to_both(values[::2], values[1::2], items=4, device=device)
    m.add_to_both(values[:6], values[3:], items=3, device=device)
    assert values.tolist() == [24, 22, 24, 31, 33, 31, 23, 21]


def test_overlapping_arrays_of_other_alignments(m, device):
    words = np.array([0, 0, 0, 0], np.int32)
    words.view(np.uint8)[4] = 9
    m.count_bytes(words.view(np.uint8)[1:10], words[2:], items=1, device=device)
    assert words.tolist() == [0, 9, 9, 9]


def test_a_copy_never_overwrites_another_output(m):
    values = np.zeros(8, np.int32)
    with pytest.raises(ValueError, match="would be lost"):
        m.add_to_both(values[::2], values, items=4)


@pytest.mark.parametrize(
    "dtype",
    [np.dtype(PARTICLE, align=True), np.dtype(PARTICLE), np.dtype(PARTICLE[::-1]).newbyteorder()],
    ids=["padded", "packed", "reversed"],
)
def test_structs_are_structured_dtypes(m, dtype):
    assert m.move.dtypes["particles"] == np.dtype(PARTICLE, align=True)
    particles = np.zeros(3, dtype)
    particles["kind"], particles["mass"], particles["place"] = [1, 2, 3], 1.5, 1
    m.move(particles, items=3)
    assert particles["place"].tolist() == [[1, 1, 2.5], [1, 1, 4], [1, 1, 5.5]]
    assert particles["kind"].tolist() == [1, 2, 3]


def test_other_fields_are_refused(m):
    for dtype in [PARTICLE[:2], [*PARTICLE[:2], ("where", "f4", 3)], [("kind", "u2"), *PARTICLE[1:]]]:
        with pytest.raises(TypeError, match="must hold Particle"):
            m.move(np.zeros(3, dtype), items=3)


def test_vectors_are_also_rows_or_complex_numbers(m):
    quads = floats(21)[1:].reshape(5, 4)  # Aligned for a float, but not for a Quad.
    m.sum_quads(quads, items=5)
    assert np.array_equal(quads[:, 3], quads[:, :3].sum(1))
    with pytest.raises(TypeError, match=r"\(n, 4\)"):
        m.sum_quads(floats(4, 3), items=3)
    pairs = np.array([1 + 2j, 3 + 4j], np.complex64)
    m.swap_pairs(pairs, items=2)
    assert pairs.tolist() == [2 + 1j, 4 + 3j]


def test_short_floats_and_bools(m):
    brains = (np.array([1.5, 256], np.float32).view(np.uint32) >> 16).astype(np.uint16)
    sums = np.zeros(2, np.float32)
    halves = np.array([0.25, 3], np.float16)
    m.widen(halves, brains.view(m.widen.dtypes["brains"]), np.array([True, False]), sums, items=2)
    assert sums.tolist() == [1.75, -1]


def test_numbers_and_enums(m):
    out = np.zeros(5)
    m.numbers(-128, 2**64 - 1, True, 0.5, "off", out, items=1)
    assert out.tolist() == [-128, 2.0**64, 1, 0.5, -1]
    fast = enum.Enum("Mode", ["fast"]).fast
    m.numbers(np.int64(5), np.array(6), np.False_, np.float32(2), fast, out, items=1)
    assert out.tolist() == [5, 6, 0, 2, 7]


@pytest.mark.parametrize(
    ("name", "value", "kind"),
    [
        ("small", 128, ValueError),
        ("small", -129, ValueError),
        ("small", 1.0, TypeError),
        ("small", None, TypeError),
        ("small", np.array([1]), TypeError),
        ("large", -1, ValueError),
        ("large", 2**64, ValueError),
        pytest.param("large", 10**5000, ValueError, id="huge"),
        ("flag", 2, ValueError),
        ("half", 1e5, ValueError),
        ("half", 1j, TypeError),
        ("half", "1", TypeError),
        ("mode", "quick", ValueError),
    ],
)
def test_a_value_must_fit(m, name, value, kind):
    given = {"small": 0, "large": 0, "flag": 0, "half": 0, "mode": 0, name: value}
    with pytest.raises(kind, match=f"argument '{name}'"):
        m.numbers(**given, out=np.zeros(5), items=1)


def test_the_forms_of_a_struct(m):
    fields = {"is_on": True, "mode": "fast", "pair": {"first": 1, "second": 2}, "name": "ab"}
    record = np.array([(7, (1, 2), [97, 98, 0, 0], True)], m.keep.dtypes["settings"])
    forms = [
        fields,
        (7, 1 + 2j, b"ab", 1),
        record[0],
        collections.namedtuple("Settings", fields)(**fields),
        dataclasses.make_dataclass("Settings", fields)(**fields),
    ]
    for form in forms:
        out = np.zeros_like(record)
        m.keep(form, out, items=1)
        assert out == record
    for wrong, reason in [
        ({**fields, "extra": 1}, "has the field 'extra'"),
        ({"mode": 0}, "lacks the field 'pair'"),
        ({**fields, "pair": (1, "2")}, "field 'second' of field 'pair' of argument 'settings'"),
        ({**fields, "name": "abcde"}, "does not fit"),
        ((1, 2), "has 4 fields"),
    ]:
        with pytest.raises(kw.Error, match=reason):
            m.keep(wrong, record, items=1)


def test_none_is_the_null_pointer_and_a_taken_name_goes_by_position(m):
    out = np.zeros(1, np.int32)
    m.is_null(None, 5, out=out, items=1)
    assert out[0] == 5


def test_items_and_groups(m):
    out = np.zeros((4, 6), np.int32)
    m.places(out, items=(6, 4), group=[3, 2])
    assert np.array_equal(out, np.tile([[0, 1, 2], [10, 11, 12]], (2, 2)))


@pytest.mark.parametrize(
    ("arguments", "keywords", "reason"),
    [
        ((), {"items": 1}, "lacks argument 1"),
        ((None, None), {"items": 1}, "takes 1 arguments, but got 2"),
        ((None,), {"out": None, "items": 1}, "twice"),
        ((None,), {"itmes": 1}, "did you mean 'items'"),
        ((None,), {}, "needs items="),
        ((None,), {"items": -1}, "items must be from 0"),
        ((None,), {"items": 1.0}, "items must be an integer"),
        ((None,), {"items": (1, 1, 1, 1)}, "1, 2 or 3 dimensions"),
    ],
)
def test_a_wrong_call(m, arguments, keywords, reason):
    with pytest.raises(kw.Error, match=reason):
        m.places(*arguments, **keywords)


def test_a_failed_kernel_leaves_the_arrays_usable(m, device):
    y = floats(4)
    with pytest.raises(kw.KernelError, match="has 4 elements"):
        m.saxpy(0, floats(5), y, items=5, device=device)
    m.saxpy(1, floats(4), y, items=4, device=device)
    assert np.array_equal(y, 2 * floats(4))


def test_a_bridge_writes_exactly_once(m, faults):
    y = floats(1000)
    faults("cpu:partial:1")
    m.saxpy(1, floats(1000), y, items=1000, device=kw.Bridge(default_backend="cpu"))
    assert kw.injected_fault_count() == 1
    assert np.array_equal(y, 2 * floats(1000))


@pytest.mark.parametrize("inputs", [100, 1000])
def test_a_bridge_replays_from_what_an_array_held(m, opencl, faults, inputs):
    bridge = kw.Bridge(default_backend="opencl")
    x, y = floats(inputs), kw.Buffer.zeros(200, "f4")
    m.saxpy(1, x, y, items=100, device=bridge)
    x[:] = -1
    faults("opencl:partial:1")
    m.saxpy(0, x, y, items=100, device=bridge)
    assert kw.injected_fault_count() == 1
    assert np.array_equal(y[:100], floats(100))


def test_a_large_array_is_not_copied(run_python):
    run_python(
        """
        import resource, sys
        import kernway as kw, numpy as np

        m = kw.load(sys.argv[1])
        x, y = np.ones(1 << 25, np.float32), np.zeros(4, np.float32)
        bridge = kw.Bridge(default_backend="cpu")
        calls = [(x, x, "cpu"), (x, y, bridge), (x, kw.Buffer(y), bridge)]
        peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        before = peak()
        for one, other, device in calls:
            m.saxpy(1, one, other, items=4, device=device)
        assert peak() < 1.2 * before
        """,
        Path(__file__).with_name("arrays.hpp"),
    )


def test_a_buffer_keeps_its_data_between_devices(m, device):
    y = kw.Buffer(floats(4, 3))
    m.saxpy(1, floats(12), y, items=12, device=device)
    m.saxpy(1, y[0], y[3:], items=3, device="cpu")
    expected = 2 * floats(4, 3)
    expected[3] += expected[0]
    assert (y.shape, y.dtype, y.size, len(y), y.nbytes) == ((4, 3), np.float32, 12, 4, 48)
    assert np.array_equal(y, expected)
    assert np.array_equal(pickle.loads(pickle.dumps(y)).reshape(-1), expected.ravel())


def test_a_buffer_checks_its_values():
    buffer = kw.Buffer([1, 2, 3], "u1")
    buffer[-1] = 9
    buffer[:2] = [7, 8]
    assert (list(buffer), buffer[1]) == ([7, 8, 9], 8)
    for wrong in [
        lambda: buffer.write([1, 2, 300]),
        lambda: buffer.write([1.5, 2, 3]),
        lambda: buffer.write([1]),
        lambda: buffer.reshape(2, -1),
        lambda: buffer[::2],
        lambda: np.asarray(buffer, copy=False),
        lambda: kw.Buffer(5),
        lambda: kw.Buffer([None]),
        lambda: kw.Buffer.zeros(-1, "f4"),
        lambda: kw.Buffer.zeros(2**70, "f4"),
        lambda: kw.Buffer.zeros(2**50, "f4"),
    ]:
        with pytest.raises(kw.Error):
            wrong()
    assert buffer.read().tolist() == [7, 8, 9]


def test_a_buffer_is_indexed_and_compared_as_an_array_is():
    actual, expected = kw.Buffer(floats(4, 3)), floats(4, 3)
    for key, values in [(np.s_[2:], 0), (np.s_[:2], [1, 2, 3]), (np.s_[1, -1], 7), (np.s_[3, 1:], 5)]:
        actual[key] = expected[key] = values
        assert (actual[key] == expected[key]).all()
    assert (actual.tolist(), str(actual)) == (expected.tolist(), str(expected))
    assert (actual == kw.Buffer(expected)).all()
    assert (actual != 0).tolist() == (expected != 0).tolist()
    assert not kw.Buffer([0])
    for key in (np.s_[:, 0], True, np.arange(2), "x"):
        with pytest.raises(kw.ArgumentTypeError, match="indices are integers"):
            actual[key]
    with pytest.raises(IndexError, match="length is 4"):
        actual[4]
    with pytest.raises(ValueError, match="neither true nor false"):
        bool(actual)


def test_a_write_to_a_buffers_record_is_not_lost():
    particles = kw.Buffer.zeros(2, PARTICLE)
    for record in (particles[0], next(iter(particles))):
        with pytest.raises(ValueError, match="read-only"):
            record["mass"] = 1
    particles[1] = (1, 2, (3, 4, 5))
    particles[0] = particles[1]
    assert particles.read()["mass"].tolist() == [2, 2]


def test_a_list_of_arrays_is_an_input(m):
    y = np.zeros(6, "f4")
    m.saxpy(1, list(floats(2, 3)), y, items=6)
    assert np.array_equal(y, floats(6))


def test_a_fixed_length_is_checked(m):
    pair = np.array([1, 2], np.float32)
    m.sum_pair(pair, items=1, device="cpu")
    assert pair.tolist() == [3, 2]
    with pytest.raises(kw.Error, match="exactly 2"):
        m.sum_pair(pair[:1], items=1, device="cpu")


def test_grid_and_block_are_explained(m):
    with pytest.raises(TypeError, match="grid times block"):
        m.bump_bytes(bytearray(4), grid=1, block=4)
