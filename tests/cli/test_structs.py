"""Structured arrays, and plain ones given to aggregates. NumPy's aligned dtypes stand for C++'s layout."""

import numpy as np
import pytest
from conftest import memory_of, refusal, round_trip, run

VEC3 = [("x", "f4"), ("y", "f4"), ("z", "f4")]
TAG = [("label", "S3"), ("alive", "?")]
FIELDS = [("kind", "u1"), ("mass", "f8"), ("position", VEC3), ("grid", "i2", (2, 3)), ("tag", TAG)]
PARTICLE = np.dtype(FIELDS, align=True)

FORMS = {
    "aligned": PARTICLE,
    "packed": np.dtype(FIELDS),
    "big-endian": np.dtype(FIELDS).newbyteorder(">"),
    "reordered": np.dtype(FIELDS[::-1]),
    "titled": np.dtype([((f'it\'s the "{name}"\n\\é', name), *rest) for name, *rest in FIELDS]),
    "spaced": np.dtype(
        {
            "names": PARTICLE.names,
            "formats": [PARTICLE[name] for name in PARTICLE.names],
            "offsets": [3, 5, 20, 41, 60],
            "itemsize": 77,
        }
    ),
}


def particles(shape, dtype=PARTICLE):
    random = np.random.default_rng(3)
    array = np.zeros(shape, dtype)
    for view in [array["kind"], array["mass"], array["grid"], *(array["position"][axis] for axis in "xyz")]:
        view[...] = random.integers(0, 100, view.shape)
    array["tag"]["label"] = b"abc"
    array["tag"]["alive"] = random.integers(0, 2, shape)
    return array


def with_field(name, *form):
    return [(name, *form) if field[0] == name else field for field in FIELDS]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_repacked_and_saved_in_its_own_dtype(form):
    array = np.asfortranarray(particles((5, 7), FORMS[form]))
    np.save("in.npy", array)
    run("grow", "particles=in.npy", "--save", "particles=out.npy", items=array.size)

    array["mass"] += array["kind"] + array["position"]["z"]
    array["grid"][..., 1, 0] = ord("b")
    saved = np.load("out.npy")
    assert saved.dtype == array.dtype.newbyteorder("<")
    assert np.array_equal(saved, array)


def test_packed_array_of_many_chunks_gets_the_cpp_layout():
    clean = particles((300, 200))
    awkward = np.asfortranarray(particles(clean.shape, FORMS["big-endian"]))
    assert memory_of("Particle", awkward, clean.nbytes) == clean.data.tobytes()


@pytest.mark.parametrize("shape", [(), (1,)])
def test_struct_by_value(shape):
    np.save("in.npy", particles(shape, FORMS["reordered"]))
    run("store<Particle>", "value=in.npy", "to=zeros:1", "--save", "to=out.npy")
    saved, expected = np.load("out.npy"), particles(1)
    assert saved.itemsize == PARTICLE.itemsize
    assert [saved.dtype.fields[name][1] for name in saved.dtype.names] == [0, 8, 16, 28, 40]
    for name in ["kind", "mass", "position", "grid"]:
        assert np.array_equal(saved[name], expected[name])


def test_struct_by_value_needs_one_value():
    np.save("in.npy", particles(2))
    assert "has 2 elements" in refusal("store<Particle>", "value=in.npy", "to=zeros:1")
    assert ".npy file" in refusal("store<Particle>", "value=3", "to=zeros:1", status=2)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (FIELDS[1:], "field 'kind' is missing"),
        ([*FIELDS, ("spin", "f4")], "field 'spin' is not a member of Particle"),
        (with_field("mass", "f4"), "field 'mass' is float32, not float64"),
        (with_field("position", [("x", "f4"), ("y", "i4"), ("z", "f4")]), "field 'position.y' is int32"),
        (
            with_field("grid", "i2", (3, 2)),
            "field 'grid' is int16 of shape (3, 2), not int16 of shape (2, 3)",
        ),
        (with_field("tag", [("label", "S4"), ("alive", "?")]), "field 'tag.label' is S4"),
        ("f8", "its dtype is float64"),
    ],
)
def test_mismatch_names_the_field_and_the_dtype_that_would_fit(fields, cause):
    np.save("in.npy", np.zeros(2, fields))
    message = refusal("grow", "particles=in.npy")
    assert cause in message
    assert "Particle needs the dtype [('kind', 'uint8'), ('mass', 'float64')" in message


def test_sub_array_stands_for_a_struct_of_like_members():
    clean = particles(4)
    array = np.zeros(4, with_field("position", ">f4", (3,)))
    for name in ["kind", "mass", "grid", "tag"]:
        array[name] = clean[name]
    array["position"] = clean["position"].tolist()
    assert memory_of("Particle", array, clean.nbytes) == clean.data.tobytes()


@pytest.mark.parametrize(
    ("cpp_type", "shape"),
    [("Vec3", (4, 3)), ("Float3", (2, 5, 3)), ("Matrix", (4, 2, 3)), ("Matrix", (4, 6))],
)
def test_last_dimensions_fill_one_element(cpp_type, shape):
    array = np.random.default_rng(4).random(shape, "f4")
    assert memory_of(cpp_type, np.asfortranarray(array), array.nbytes) == array.tobytes()


def test_rows_are_spread_over_a_padded_struct():
    array = np.asfortranarray(np.random.default_rng(5).random((5, 3), "f4"))
    assert memory_of("PaddedVec3", array, 80) == np.pad(array, [(0, 0), (0, 1)]).tobytes()
    assert np.array_equal(round_trip("PaddedVec3", array), array)


@pytest.mark.parametrize(
    ("cpp_type", "shape", "ending"),
    [("Vec3", (12,), "3"), ("Float3", (3, 4), "3"), ("Matrix", (4, 3, 2), "2, 3")],
)
def test_other_shapes_are_not_guessed_at(cpp_type, shape, ending):
    np.save("in.npy", np.zeros(shape, "f4"))
    assert f"shape must end in {ending}" in refusal(f"leave<{cpp_type}>", "data=in.npy")


def test_complex_numbers_fill_a_pair_of_floats():
    array = np.array([1 + 2j, -3.5j])
    assert memory_of("Phasor", array.astype(">c16"), 32) == array.tobytes()
    assert round_trip("Phasor", array).tolist() == array.tolist()


def test_default_field_names_go_by_position():
    array = np.array([(1, 2.5), (-3, 4)], "i2,f4")
    assert (
        np.frombuffer(memory_of("Entry", array, 16), np.dtype("i2,f4", align=True)).tolist() == array.tolist()
    )


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
@pytest.mark.parametrize("title", ["latin-1 only", "величина"])
def test_base_classes_empty_members_and_names_beyond_ascii(title):
    array = np.array([(9, 1, 2, 3)], [((title, "größe"), "i4"), *VEC3])
    assert memory_of("Derived", array, 20) == np.float32([1, 2, 3, 0]).tobytes() + np.int32(9).tobytes()
    saved = round_trip("Derived", array)
    assert (saved.dtype, saved.tolist()) == (array.dtype, array.tolist())


def test_union_takes_any_dtype_of_its_size():
    assert memory_of("Word", np.array([1.5, 2], ">f4"), 8) == np.float32([1.5, 2]).tobytes()
    np.save("in.npy", np.zeros(2))
    assert "any dtype of 4 bytes" in refusal("leave<Word>", "data=in.npy")


@pytest.mark.parametrize(
    ("cpp_type", "expected"),
    [
        ("Vec3", np.zeros((2, 5), VEC3)),
        ("Matrix", np.zeros((2, 5, 2, 3), "f4")),
        ("Word", np.zeros((2, 5), "V4")),
    ],
)
def test_zeros_take_the_dtype_of_the_parameter(cpp_type, expected):
    run(f"leave<{cpp_type}>", "data=zeros:2x5", "--save", "data=out.npy")
    saved = np.load("out.npy")
    assert (saved.dtype, saved.shape, saved.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())
