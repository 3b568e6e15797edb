"""`verify`. tests/devices holds the tests of its tolerances."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import KERNELS, kernway


def verify(kernel, *words, items=1, **options):
    return kernway("verify", KERNELS, kernel, "--items", items, *words, **options)


def report(kernel, *words, **options):
    return json.loads(verify(kernel, *words, "--json", **options).stdout)


def verdicts(*words, **options):
    runs = report("increment", "data=zeros:2", *words, **options)["devices"]
    return " ".join(f"{run['device']}={run['verdict']}" for run in runs)


def test_one_device_is_said_plainly():
    assert "Nothing was compared: only cpu:0 ran" in verify("increment", "data=zeros:1").stdout


@pytest.mark.usefixtures("pocl")
def test_pocl_agrees_with_the_cpu():
    x = np.random.default_rng(1).normal(size=10_000).astype("f4")
    np.save("x.npy", x)
    np.save("y.npy", np.float32(-1.1) * x)
    result = report("saxpy", "a=1.1", "x=x.npy", "y=y.npy", "--save", "y=out.npy", items=x.size)
    assert [(run["provider"], run["verdict"]) for run in result["devices"]] == [
        ("cpu", "reference"),
        ("opencl", "agrees"),
    ]
    assert (result["passed"], result["provider"], result["attempts"]) == (True, "cpu", 2)
    assert result["kernel_ms"] > 0
    assert np.abs(np.load("out.npy")).max() < 1e-6


def test_differences_are_placed_in_the_arrays_shape(fake):
    fake("wrong", [(2, 4 * 5, np.float32([2.5, np.nan]).tobytes())])
    np.save("y.npy", np.full((3, 4), 2, "f4"))
    words = ["a=1", "x=zeros:12", "y=y.npy", "--save", "y=out.npy"]
    text = verify("saxpy", *words, items=12, status=1).stdout
    assert "fake:0 (wrong): differs\n  y: 2 of 12 elements differ" in text
    assert "y[1, 1] is 2.5, expected 2\n    y[1, 2] is nan, expected 2\n" in text
    assert not Path("out.npy").exists()

    result = report("saxpy", *words, "--max-differences", 1, items=12, status=1)
    assert not result["passed"]
    assert result["devices"][1]["buffers"] == [
        {
            "name": "y",
            "elements": 12,
            "differing_elements": 2,
            "first_differences": [{"index": [1, 1], "field": "", "expected": 2, "actual": 2.5}],
            "max_absolute_error": "Infinity",
            "max_relative_error": "Infinity",
            "max_ulp_error": "Infinity",
        }
    ]


@pytest.mark.parametrize(
    ("cpp_type", "shape", "offset", "data", "line"),
    [
        ("Particle", "2", 48 + 1, b"padding", None),
        ("Particle", "2", 48 + 28 + 8, np.int16(-7).tobytes(), "to[1].grid[1][1] is -7, expected 0"),
        ("Particle", "2", 20, np.float32(1).tobytes(), "to[0].position.y is 1, expected 0"),
        ("Matrix", "2x2", 3 * 24 + 12, np.float32(1).tobytes(), "to[1, 1][1][0] is 1, expected 0"),
        ("Word", "2", 6, b"\1", "to[1] (byte 2) is 1, expected 0"),
        ("std::uint64_t", "1", 0, b"\xff" * 8, f"to[0] is {2**64 - 1}, expected 0"),
        ("float", "1", 3, b"\x80", "to[0] is -0, expected 0"),
    ],
)
def test_elements_are_compared_field_by_field(fake, cpp_type, shape, offset, data, line):
    fake("wrong", [(1, offset, data)])
    text = verify(f"copy<{cpp_type}>", "from=zeros:1", f"to=zeros:{shape}", status=1 if line else 0).stdout
    assert (line or "to: equal") in text


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--ulp 4194304", 0),
        ("--ulp 4194303", 1),
        ("--rtol 0.5", 0),
        ("--atol 0.5", 1),
        ("--rtol .25 --atol .5", 0),
    ],
)
def test_tolerance_flags(fake, flags, status):
    fake("wrong", [(1, 0, np.float32(3).tobytes())])
    verify("store<float>", "value=2", "to=zeros:1", *flags.split(), status=status)


def test_tolerances_do_not_apply_to_integers(fake):
    fake("wrong", [(0, 0, b"\2")])
    assert verdicts("--atol", 9, status=1) == "cpu:0=reference fake:0=differs"


def test_chosen_devices(fake):
    fake("right unable failing")
    assert verdicts(status=1) == "cpu:0=reference fake:0=agrees fake:1=passed_over fake:2=failed"
    assert verdicts("--device", "fake:0") == "cpu:0=reference fake:0=agrees"
    assert verdicts("--device", "fake:0,cpu", "--device", "cpu:0") == "fake:0=reference cpu:0=agrees"
    assert verdicts("--device", "fake:1", status=1) == "cpu:0=reference fake:1=passed_over"


def test_repeat_finds_a_device_that_is_sometimes_wrong(fake):
    fake("flaky", [(0, 0, b"\7")])
    assert verdicts() == "cpu:0=reference fake:0=agrees"
    assert "differs: in run 2 of 3" in verify("increment", "data=zeros:1", "--repeat", 3, status=1).stdout


def test_a_fault_is_reported(fake):
    fake("right")
    text = verify("increment", "data=zeros:1", items=2, status=1).stdout
    assert text.count("but data has 1 element") == 2


def test_printf_appears_once_and_stays_out_of_the_json(fake):
    fake("right")
    result = verify("say", "data=zeros:1", "--json", "--print", "data")
    assert (json.loads(result.stdout)["values"], result.stderr) == ({"data": [0]}, "item 0\n")


@pytest.mark.parametrize("flag", ["--ulp=-1", "--rtol=nan", "--atol=1x", "--max-differences=1e9"])
def test_wrong_usage(flag):
    assert flag.split("=")[0] in verify("say", flag, status=2).stderr
