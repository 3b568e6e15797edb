"""Numbers, names and options of `kernway run`."""

from pathlib import Path

import numpy as np
import pytest
from conftest import KERNELS, kernway, refusal, run


@pytest.mark.parametrize(
    ("cpp_type", "text", "expected"),
    [
        ("std::uint64_t", "18446744073709551615", np.uint64(2**64 - 1)),
        ("std::int64_t", "-9223372036854775808", np.int64(-(2**63))),
        ("std::int64_t", "9.007199254740993e15", np.int64(2**53 + 1)),
        ("short", "-0x8000", np.int16(-32768)),
        ("int", "+010", np.int32(10)),
        ("int", "4.0", np.int32(4)),
        ("bool", "True", np.bool_(True)),
        ("bool", "0", np.bool_(False)),
        ("Mode", "slow", np.int8(-3)),
        ("Mode", "Mode::quick", np.int8(4)),
        ("Mode", "9", np.int8(9)),
        ("float", "-2.5e-3f", np.float32(-2.5e-3)),
        ("float", "1e-45", np.float32(1e-45)),
        ("float", "-inf", np.float32("-inf")),
        # Just above a tie, which a detour through double would round down.
        ("float", "16777217.0000000001", np.float32(16777218)),
        ("double", "nan", np.float64("nan")),
        ("double", "0x1.8p1", np.float64(3)),
        ("double", "-0", np.float64(-0.0)),
    ],
)
def test_number(cpp_type, text, expected):
    run(f"store<{cpp_type}>", f"value={text}", "to=zeros:1", "--save", "to=out.npy")
    saved = np.load("out.npy")
    assert (saved.dtype, saved.tobytes()) == (expected.dtype, expected.tobytes())


@pytest.mark.parametrize(
    ("cpp_type", "text", "cause"),
    [
        ("std::uint8_t", "256", "0 to 255"),
        ("unsigned", "-1", "0 to 4294967295"),
        ("int", "0x80000000", "-2147483648 to 2147483647"),
        ("std::uint64_t", "18446744073709551616", "out of range"),
        ("long", "1e999999999999", "out of range"),
        ("int", "2.5", "whole number"),
        ("int", "12abc", "whole number"),
        ("bool", "2", "true, false"),
        ("Mode", "fast", "slow, quick"),
        ("float", "1e39", "out of range"),
        ("float", "1,5", "needs a number"),
    ],
)
def test_bad_number(cpp_type, text, cause):
    message = refusal(f"store<{cpp_type}>", f"value={text}", "to=zeros:1", status=2)
    assert f"value={text}" in message
    assert cause in message


def test_scalar_from_a_file():
    np.save("a=b c.npy", np.array(2.5, ">f4"))
    assert run("store<float>", "value=a=b c.npy", "to=zeros:1", "--print", "to").stdout == "to = [2.5]\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a=1 x=zeros:1", "missing argument 'y'"),
        ("x=zeros:1", "missing arguments 'a', 'y'"),
        ("a=1 x=zeros:1 y=zeros:1 z=1", "unknown argument 'z'"),
        ("a=1 a=2", "'a' is given twice"),
        ("a=1 x.npy", "'x.npy' is not of the form NAME=VALUE"),
        ("a=", "'a=' is not of the form NAME=VALUE"),
        ("a=1 x=3 y=zeros:1", "needs a .npy file or zeros:N"),
        ("a=1 x=zeros: y=zeros:1", "zeros:RxC"),
        ("a=1 x=zeros:2x y=zeros:1", "zeros:RxC"),
        ("a=1 x=zeros:-1 y=zeros:1", "zeros:RxC"),
        ("a=1 x=zeros:1 y=zeros:1 --print z", "no buffer 'z'; it has x, y"),
        ("a=1 x=zeros:1 y=zeros:1 --save a=a.npy", "no buffer 'a'"),
        ("--save y", "NAME=OUT.npy"),
        ("--save x=a.npy --save y=./a.npy", "twice"),
        ("--items 2", "--items"),
        ("--group 0", "--group"),
        ("--group 1,1,1,1", "three dimensions"),
        ("--shared -4", "--shared"),
        ("--repeat 0", "--repeat"),
        ("--math sloppy", "strict, precise, fast"),
        ("--device gpu", "auto, cpu"),
        ("--group 4x4", "write X, X,Y"),
        ("--save y=-", "/dev/stdout"),
        ("--device cpu:first", "--device"),
        ("--timeout 0", "--timeout"),
    ],
)
def test_wrong_usage(words, cause):
    assert cause in refusal("saxpy", *words.split(), status=2)


@pytest.mark.parametrize(
    ("text", "shape"), [("0", (0,)), ("0x10", (0, 10)), ("2x3x4", (2, 3, 4)), ("1e3", (1000,))]
)
def test_zeros(text, shape):
    run("leave<int>", f"data=zeros:{text}", "--save", "data=out.npy")
    assert np.array_equal(np.load("out.npy"), np.zeros(shape))


def test_span_of_fixed_length():
    assert run("three", "data=zeros:3", "--print", "data").stdout == "data = [0, 0, 7]\n"
    assert "exactly 3" in refusal("three", "data=zeros:4")


def test_unnamed_parameter_goes_by_position():
    assert run("unnamed", "arg0=0", "data=zeros:1", "--print", "data").stdout == "data = [1]\n"
    assert (
        run("subtract<int, int>", "to=zeros:1", "terms2=3", "terms=5", "--print", "to").stdout == "to = [2]\n"
    )


def test_options_and_arguments_mix_and_may_be_named_like_commands():
    result = kernway("run", "--print", "devices", "-DX", KERNELS, "--items=1", "run", "devices=zeros:1")
    assert result.stdout == "devices = [5]\n"


def test_launch_shape():
    words = ["--group", "4, 3, 2", "--shared", "100", "--device", "cpu:0", "--print", "sizes"]
    result = run("positions", "sizes=zeros:7", *words, items="9,7,5")
    assert result.stdout == "sizes = [9, 7, 5, 4, 3, 2, 100]\n"


def test_zero_items():
    assert run("increment", "data=zeros:2", "--print", "data", items=0).stdout == "data = [0, 0]\n"


@pytest.mark.parametrize("device", ["metal", "cpu:7"])
def test_named_device_is_never_replaced(device):
    assert device in refusal("increment", "data=zeros:1", "--device", device)


def test_strict_math_does_not_fuse():
    result = run("square_minus", "a=4097", "b=16785408", "to=zeros:1", "--math", "strict", "--print", "to")
    assert result.stdout == "to = [0]\n"


def test_includes_and_definitions():
    Path("my headers").mkdir()
    Path("my headers/base.hpp").write_text("constexpr int base = 40;")
    Path("k.hpp").write_text(
        '#include <kernway/kernel.hpp>\n#include "base.hpp"\n'
        "KW_KERNEL void f(int* out) { *out = base + ONE + SUM; }"
    )
    flags = ["-I", "my headers", "-DONE", "-D", "SUM=(3, 0) + 1"]
    assert (
        kernway("run", "k.hpp", "f", *flags, "out=zeros:1", "--items", 1, "--print", "out").stdout
        == "out = [42]\n"
    )
