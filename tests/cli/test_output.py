"""--save, --print, --json and --repeat."""

import ast
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import KERNELS, kernway, refusal, run, run_words


def printed(cpp_type, array, *words):
    np.save("in.npy", array)
    return run(f"leave<{cpp_type}>", "data=in.npy", "--print", "data", *words).stdout


def test_saxpy_saved_onto_its_own_input_through_a_link():
    x, y = np.arange(1000, dtype="f4"), np.ones((10, 100), "f4")
    np.save("x.npy", x)
    np.save("y.npy", y)
    Path("y.npy").chmod(0o640)
    Path("link.npy").symlink_to("y.npy")
    result = run("saxpy", "a=2", "x=x.npy", "y=y.npy", "--save", "y=link.npy", items=1000)
    assert (result.stdout, result.stderr) == ("", "")
    assert np.array_equal(np.load("y.npy"), y + 2 * x.reshape(y.shape))
    assert Path("y.npy").stat().st_mode & 0o777 == 0o640
    assert sorted(path.name for path in Path().iterdir()) == ["link.npy", "x.npy", "y.npy"]


def test_failed_kernel_is_located_and_writes_nothing():
    np.save("y.npy", np.ones(5, "f4"))
    words = [
        "a=2",
        "x=zeros:4",
        "y=y.npy",
        "--save",
        "y=y.npy",
        "--save",
        "x=new.npy",
        "--print",
        "y",
        "--json",
    ]
    message = refusal("saxpy", *words, items=5)
    assert "kernels.hpp:11:" in message
    assert "kernel 'saxpy' read x[4], but x has 4 elements (item 4)" in message
    assert np.load("y.npy").tolist() == [1] * 5


@pytest.mark.parametrize(("path", "cause"), [("absent/out.npy", "No such file"), (".", "directory")])
def test_output_path_is_checked_before_the_kernel_runs(path, cause):
    assert cause in refusal("say", "data=zeros:1", "--save", f"data={path}")


def test_source_is_not_overwritten():
    Path("k.hpp").write_bytes(KERNELS.read_bytes())
    result = kernway("run", "k.hpp", "say", "--items", 1, "data=zeros:1", "--save", "data=./k.hpp", status=2)
    assert "source file" in result.stderr


def test_save_to_a_pipe():
    os.mkfifo("pipe")
    with subprocess.Popen(run_words("increment", "data=zeros:2", "--save", "data=pipe")) as process:
        Path("out.npy").write_bytes(Path("pipe").read_bytes())
    assert process.returncode == 0
    assert np.load("out.npy").tolist() == [1, 0]


@pytest.mark.parametrize(
    ("cpp_type", "array", "text"),
    [
        ("int", np.int32(-4), "data = -4\n"),
        ("int", np.zeros((10**12, 0), "i4"), "data = []\n"),
        ("bool", np.array([True, False]), "data = [true, false]\n"),
        ("float", np.float32([0.1, np.nan, -np.inf, -0.0]), "data = [0.1, nan, -inf, -0.0]\n"),
        ("std::int8_t", np.int8([[1, -2], [3, 4]]), "data =\n  [[1, -2],\n   [3, 4]]\n"),
        (
            "Entry",
            np.array([(1, 2.5), (3, 4)], "i2,f4"),
            "data =\n  [{f0: 1, f1: 2.5},\n   {f0: 3, f1: 4}]\n",
        ),
    ],
)
def test_print(cpp_type, array, text):
    assert printed(cpp_type, array) == text


@pytest.mark.parametrize(("cpp_type", "code"), [("float", "f4"), ("double", "f8"), ("std::uint64_t", "u8")])
def test_print_is_whole_and_exact(cpp_type, code):
    array = np.frombuffer(np.random.default_rng(6).bytes(80000), code)
    array = array[np.isfinite(array)][:9000].reshape(2, 3, -1)
    text = printed(cpp_type, array)
    assert max(map(len, text.splitlines())) < 130
    assert np.array(ast.literal_eval(text.removeprefix("data =").strip()), code).tobytes() == array.tobytes()


def test_json_is_one_object_and_printf_stays_out_of_it():
    np.save("in.npy", np.int32([[7], [8]]))
    result = run("say", "data=in.npy", "--json", "--print", "data", "--print", "data")
    report = json.loads(result.stdout)
    assert report.pop("kernel_ms") > 0
    assert report == {
        "kernel": "say",
        "provider": "cpu",
        "device": "cpu:0",
        "attempts": 1,
        "detours": [],
        "repeat": 1,
        "values": {"data": [[7], [8]]},
    }
    assert result.stderr == "item 7\n"
    assert run("say", "data=in.npy", "--print", "data").stdout.startswith("item 7\ndata =")


@pytest.mark.parametrize(
    ("cpp_type", "array", "values"),
    [
        ("double", np.array([np.nan, np.inf, 1e300]), ["NaN", "Infinity", 1e300]),
        ("Phasor", np.array([1 - 2j]), [[1, -2]]),
        (
            "Tag",
            np.array((b'"\xff', True), [("label", "S3"), ("alive", "?")]),
            {"label": '"ÿ', "alive": True},
        ),
        ("Word", np.frombuffer(b"\1\2\3\xff", "V4"), ["010203ff"]),
    ],
)
def test_json_values(cpp_type, array, values):
    assert json.loads(printed(cpp_type, array, "--json"))["values"] == {"data": values}


@pytest.mark.parametrize(("value", "expected"), [("in.npy", [6, 7]), ("zeros:2", [1, 1])])
def test_repeat_gives_the_result_of_one_run(value, expected):
    np.save("in.npy", np.int32([5, 6]))
    result = run("increment", f"data={value}", "--repeat", 4, "--save", "data=in.npy", items=2)
    assert np.load("in.npy").tolist() == expected
    assert "median of 4 runs" in result.stderr


def test_repeat_runs_that_often():
    assert run("say", "data=zeros:1", "--repeat", 3).stdout == "item 0\n" * 3
