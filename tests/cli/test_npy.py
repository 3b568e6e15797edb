"""Plain arrays, and files that are not what they should be."""

import gzip
import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import memory_of, refusal, round_trip, run

TYPES = {
    "bool": "?",
    "std::int8_t": "i1",
    "std::uint16_t": "u2",
    "int": "i4",
    "long long": "i8",
    "std::uint64_t": "u8",
    "float": "f4",
    "double": "f8",
}


def write_npy(header, data=b"", version=b"\1\0"):
    text = header.encode("latin1")
    length = len(text).to_bytes(2 if version[0] == 1 else 4, "little")
    Path("in.npy").write_bytes(b"\x93NUMPY" + version + length + text + data)


def header_of(descr="'<f4'", order="False", shape="(1,)"):
    return f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}}}"


@pytest.mark.parametrize(("cpp_type", "code"), TYPES.items())
def test_big_endian_fortran_array_reaches_the_kernel_in_c_order(cpp_type, code):
    clean = np.random.default_rng(1).integers(-2, 99999, (3, 1, 4, 5)).astype(code)
    awkward = np.asfortranarray(clean.astype(clean.dtype.newbyteorder(">")))
    assert memory_of(cpp_type, awkward, clean.nbytes) == clean.tobytes()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("code", ["<f8", ">f8"])
def test_array_of_many_chunks_is_saved_as_numpy_saves_the_clean_one(order, code):
    clean = np.random.default_rng(2).random((701, 13, 37))
    saved = round_trip("double", clean.astype(code, order=order))
    assert (saved.dtype, saved.shape, saved.tobytes()) == (clean.dtype, clean.shape, clean.tobytes())
    assert (Path("out.npy").stat().st_size - clean.nbytes) % 64 == 0


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_format_versions(version):
    array = np.arange(6, dtype="f4").reshape(2, 3)
    with Path("in.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version)
    assert memory_of("float", "in.npy", array.nbytes) == array.tobytes()


def test_header_from_python_2():
    write_npy("{'shape': (2L,), \"fortran_order\": False, u'descr': u'<i4'}  \n", np.int32([4, 5]).tobytes())
    assert memory_of("int", "in.npy", 8) == np.load("in.npy").tobytes()


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (10**12, 0), (1,) * 32])
def test_degenerate_shapes_are_kept(shape):
    array = np.full(shape, 7, "i4")
    saved = round_trip("int", array)
    assert (saved.shape, saved.tobytes()) == (shape, array.tobytes())


def test_any_byte_but_zero_is_true():
    assert memory_of("bool", np.uint8([0, 1, 2, 255]).view("?"), 4) == bytes([0, 1, 1, 1])


@pytest.mark.parametrize("code", ["i1", "u1", "S1", "S3"])
def test_char_takes_any_bytes(code):
    assert memory_of("char", np.frombuffer(b"ab\xffdef", code), 6) == b"ab\xffdef"


@pytest.mark.parametrize(
    ("cpp_type", "code", "found", "wanted"),
    [
        ("float", "f8", "float64", "astype('float32')"),
        ("float", "i4", "int32", "astype('float32')"),
        ("float", "f2", "float16", "astype('float32')"),
        ("double", "c8", "complex64", "astype('float64')"),
        ("int", "u4", "uint32", "astype('int32')"),
        ("bool", "u1", "uint8", "astype('bool')"),
        ("float", [("x", "f4")], "[('x', 'float32')]", "[FIELD]"),
        ("int", "U1", "Unicode", "numbers"),
        ("long", "M8[s]", "dates", "astype('int64')"),
        ("float", "O", "pickled", "numbers"),
    ],
)
def test_dtype_that_does_not_fit(cpp_type, code, found, wanted):
    np.save("in.npy", np.zeros(4, code))
    message = refusal(f"leave<{cpp_type}>", "data=in.npy", "--save", "data=out.npy")
    assert all(part in message for part in ["'data'", "in.npy", found, wanted])


@pytest.mark.parametrize(
    ("keep", "cause"),
    [(0, "empty"), (3, "truncated"), (9, "truncated"), (60, "truncated"), (-1, "truncated")],
)
def test_truncated_file(keep, cause):
    np.save("in.npy", np.ones(9, "f4"))
    Path("in.npy").write_bytes(Path("in.npy").read_bytes()[:keep])
    assert cause in refusal("leave<float>", "data=in.npy")


def test_two_arrays_in_one_file():
    with Path("in.npy").open("wb") as file:
        np.save(file, np.ones(2, "f4"))
        np.save(file, np.ones(2, "f4"))
    assert "too long" in refusal("leave<float>", "data=in.npy")


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (header_of(shape="(1000000000000000,)"), "truncated"),
        (header_of(shape="(4611686018427387905, 4)"), "too large"),
        (header_of(shape="(99999999999999999999999,)"), "damaged"),
        (header_of(shape="(-1,)"), "damaged"),
        (header_of(shape="1"), "not a tuple"),
        (header_of(shape=str((1,) * 65)), "64 dimensions"),
        (header_of(order="'no'"), "fortran_order"),
        (header_of(descr="'<f5'"), "'<f5'"),
        (header_of(descr="''"), "dtype ''"),
        (header_of(descr="[('x',)]"), "malformed field"),
        (header_of(descr="[('x', '<f4', (999999999,))]"), "limit of 4 MiB"),
        ("[" * 60000, "nests deeper"),
        ("{'descr': '<f4", "ends too early"),
        ("{}", "no 'descr'"),
    ],
    ids=range(14),
)
def test_damaged_header(header, cause):
    write_npy(header, bytes(4))
    assert cause in refusal("leave<float>", "data=in.npy")


def test_newer_version_and_oversized_header():
    write_npy(header_of(), bytes(4), version=b"\4\0")
    assert "version 4.0" in refusal("leave<float>", "data=in.npy")
    write_npy(header_of() + " " * 2**20, bytes(4), version=b"\2\0")
    assert "limit" in refusal("leave<float>", "data=in.npy")


@pytest.mark.parametrize(
    ("name", "create", "cause"),
    [
        ("a.npz", lambda path: np.savez(path, np.ones(2)), "unzip"),
        ("a.csv", lambda path: np.savetxt(path, np.ones(2)), "numpy.loadtxt"),
        ("a.pkl", lambda path: path.write_bytes(pickle.dumps([1])), "pickle"),
        ("a.npy.gz", lambda path: path.write_bytes(gzip.compress(b"1")), "gzip"),
        ("a.bin", lambda path: np.ones(2).tofile(path), "not a .npy file"),
        ("folder", Path.mkdir, "directory"),
        ("absent.npy", lambda path: None, "No such file"),
    ],
)
def test_other_kinds_of_file(name, create, cause):
    create(Path(name))
    message = refusal("leave<float>", f"data={name}")
    assert name in message
    assert cause in message


def piped(content):
    reader, writer = os.pipe()
    os.write(writer, content)
    os.close(writer)
    return os.fdopen(reader)


def test_pipe():
    np.save("in.npy", np.asfortranarray(np.int32([[1, 2], [3, 4]])))
    content = Path("in.npy").read_bytes()
    run("increment", "data=/dev/stdin", "--save", "data=out.npy", items=4, stdin=piped(content))
    assert np.load("out.npy").tolist() == [[2, 3], [4, 5]]
    assert "truncated" in refusal("increment", "data=/dev/stdin", stdin=piped(content[:-1]))
    assert "too long" in refusal("increment", "data=/dev/stdin", stdin=piped(content * 2))
    assert "empty" in refusal("increment", "data=/dev/stdin", stdin=subprocess.DEVNULL)
    assert "pipe" in refusal("increment", "data=/dev/stdin", "--repeat", 2, stdin=piped(content), status=2)
