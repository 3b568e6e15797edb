"""kw::half and kw::bfloat16 on the command line. NumPy is the oracle."""

import json

import numpy as np
import pytest
from conftest import KERNELS, kernway, memory_of, refusal, round_trip, run

EVERY_PATTERN = np.arange(65536, dtype="u2")


def printed(cpp_type, array):
    np.save("in.npy", array)
    return json.loads(run(f"leave<{cpp_type}>", "data=in.npy", "--print", "data", "--json").stdout)["values"][
        "data"
    ]


def test_every_half_loads_saves_and_prints_as_in_numpy():
    halves = EVERY_PATTERN.view("f2")
    assert round_trip("kw::half", halves.astype(">f2")).tobytes() == halves.tobytes()
    finite = halves[np.isfinite(halves)]
    assert printed("kw::half", finite) == [float(str(number)) for number in finite]


def test_a_bfloat16_comes_from_a_float32_or_from_its_bits():
    floats = np.array([1, 1 + 2**-8, 1 + 3 * 2**-8, -0.1], ">f4")
    bits = np.array([0x3F80, 0x3F80, 0x3F82, 0xBDCD], "u2")
    assert memory_of("kw::bfloat16", floats, 8) == bits.tobytes()
    assert round_trip("kw::bfloat16", floats).tolist() == (bits.astype("u4") << 16).view("f4").tolist()
    assert round_trip("kw::bfloat16", bits.view("V2")).tobytes() == bits.tobytes()
    assert printed("kw::bfloat16", floats) == printed("kw::bfloat16", bits.view("V2")) == [1, 1, 1.016, -0.1]
    np.save("in.npy", bits)
    assert "array.view('V2') if it holds the bits" in refusal("leave<kw::bfloat16>", "data=in.npy")


def test_a_struct_holds_both():
    run("leave<Narrow>", "data=zeros:2", "--save", "data=out.npy")
    array = np.load("out.npy")
    array[1] = ([1.5, -2], 0.25, 7)
    assert round_trip("Narrow", array).tobytes() == array.tobytes()
    assert memory_of("Narrow", array[1:], 12) == bytes.fromhex("c03f 00c0 0034 0000 07000000")


@pytest.mark.parametrize(
    ("cpp_type", "nearest"), [("kw::half", 0.0999755859375), ("kw::bfloat16", 0.10009765625)]
)
def test_a_value_is_rounded_unless_it_is_out_of_range(cpp_type, nearest):
    run(f"store<{cpp_type}>", "value=0.1", "to=zeros:1", "--save", "to=out.npy")
    assert np.load("out.npy").tolist() == [nearest]
    for value in ("1e39", "1e-50"):
        assert "out of range" in refusal(f"store<{cpp_type}>", f"value={value}", "to=zeros:1", status=2)


def test_verify_counts_the_steps_of_a_half(fake):
    def verify(steps, status):
        fake("wrong", [(1, 0, (np.float16([6]).view("u2") + steps).tobytes())])
        words = ["verify", KERNELS, "triple<kw::half>", "--items", 1, "value=2", "to=zeros:1", "--json"]
        return json.loads(kernway(*words, status=status).stdout)["devices"][1]["buffers"][0]

    assert verify(1, 0)["max_ulp_error"] == 1
    assert verify(64, 1)["first_differences"] == [{"index": [0], "field": "", "expected": 6, "actual": 6.25}]
