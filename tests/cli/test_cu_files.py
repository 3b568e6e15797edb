"""The language of .cu files. The device library has tests of its own."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, IS_MACOS, kernway

FILES = Path(__file__).parents[1] / "cu_files"
PROGRAM = FILES / "program.cu"
REFUSED = FILES / "refused.cu"


def launch(kernel, items, *words, file=PROGRAM, group=None, show=(), **arrays):
    """The buffers named in `show`, after a run in one group unless `group` is given."""
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
    shape = ["--items", items, "--group", group or items]
    prints = [word for name in show for word in ("--print", name)]
    words = [*words, *(f"{name}={name}.npy" for name in arrays), *prints]
    values = json.loads(kernway("run", file, kernel, *shape, *words, "--json").stdout)["values"]
    return [values[name] for name in show]


def source(text, name="own.cu"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def listed(*words, **options):
    return json.loads(kernway("list", *words, "--json", **options).stdout)


@pytest.fixture(params=["cpu", "opencl", "cuda", "metal"])
def device(request, monkeypatch):
    if request.param == "opencl":
        request.getfixturevalue("pocl")
    elif request.param != "cpu":
        if IS_MACOS:
            pytest.skip("the test driver and the test runtime are built for Linux")
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
        monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "tests/cuda/driver/lib"))
        monkeypatch.setenv(
            "KERNWAY_METAL_RUNTIME", str(BUILD / "tests/metal/runtime/libkernway_test_metal.so")
        )
    return "--device", request.param


def test_warps_variables_and_null_on_each_provider(device):
    values = np.arange(256, dtype="int32") ** 2
    words = "sums=zeros:2", "bias=null", *device
    sums, rotated, calls = launch(
        "all_at_once", 256, *words, group=128, show=["sums", "values", "calls"], values=values
    )
    assert sums == (3 * values.reshape(2, -1).sum(axis=1)).tolist()
    assert rotated == np.roll(values.reshape(-1, 32), -1, axis=1).ravel().tolist()
    assert calls == [12]


def test_positions():
    (out,) = launch("positions", "4,6,2", "out=zeros:2x6x4x4", group="2,3,1", show=["out"])
    for z, y, x in np.ndindex(2, 6, 4):
        assert out[z][y][x] == [x % 2 + 10 * (y % 3), x // 2 + 10 * (y // 3) + 100 * z, 132, 222]


def test_a_global_index_needs_no_groups():
    text = kernway("compile", PROGRAM, "saxpy", "--emit", "ir").stdout
    assert "global_id" in text
    assert "group_id" not in text


def test_templates_are_made_by_launches_or_by_name():
    names = [kernel["name"] for kernel in listed(PROGRAM)[0]["kernels"]]
    assert {"scale<float, 2>", "scale<int, 3>", "never_launched"} <= set(names)
    assert launch("never_launched<short>", 1, "values=zeros:1", show=["values"]) == [[7]]
    assert "scale<int, 3>" in kernway("compile", PROGRAM, "scale", "--emit", "ir", status=1).stderr
    once = source(
        "template <int n> __global__ void k(int* out) { *out = n; }\nvoid f() { k<9><<<1, 1>>>(0); }"
    )
    assert launch("k", 1, "out=zeros:1", file=once, show=["out"]) == [[9]]


def test_every_extern_shared_array_is_the_same_memory():
    values = np.arange(5, dtype="int32")
    assert launch("reverse", 5, "--shared", 20, show=["values"], values=values) == [[4, 3, 2, 1, 0]]
    words = "run", PROGRAM, "reverse", "--items", 5, "values=values.npy", "--shared", 16
    assert "wrote dynamic_shared[4], but dynamic_shared has 4 elements" in kernway(*words, status=1).stderr


def test_variables_keep_their_initialisers_where_they_are_not_given():
    given = {
        "values": np.full(4, 10, "float32"),
        "limits": np.array([-99, 99], "float32"),
        "weights": np.array([5], "float32"),
    }
    shown = launch("weigh", 4, "calls=1", "--repeat", 2, show=["values", "calls"], **given)
    assert shown == [[50, 20, 30, 0], [5]]
    assert launch("tally", 1, "last=zeros:1", show=["last", "table"]) == [[100], [0, 0, 0, 0, 0, 5]]
    words = "run", PROGRAM, "weigh", "--items", 1, "values=zeros:1"
    assert "the variable has only 4" in kernway(*words, "weights=zeros:5", status=1).stderr
    assert "optional: a variable of 4 float" in kernway(*words, "table=zeros:1", status=2).stderr


def test_a_null_buffer_cannot_be_read():
    words = "run", PROGRAM, "saxpy", "--items", 1, "n=1", "a=1", "x=null", "y=zeros:1"
    assert "x has 0 elements" in kernway(*words, status=1).stderr


def test_void_pointers_take_any_array():
    arrays = {"from": np.array([3, -4], ">i4"), "to": np.zeros(2, "int32")}
    assert launch("double_words", 2, show=["to"], **arrays) == [[6, -8]]


def test_a_struct_of_pointers_is_given_member_by_member():
    arrays = {"from.elements": np.arange(6, dtype="float32")}
    words = "from.width=3", "to.width=2", "to.elements=zeros:3x2"
    assert launch("transpose", "3,2", *words, show=["to.elements"], **arrays) == [[[0, 3], [1, 4], [2, 5]]]


def test_a_function_may_be_passed_by_name():
    text = """__device__ int twice(int x) { return 2 * x; }
        __device__ int next(int x) { return x + 1; }
        __device__ int once(int (*f)(int), int x) { return (*f)(x); }
        template <class F, class G> __device__ int both(F&& f, int x, const G& g) {
          return once(std::forward<F>(f), g(x));
        }
        __global__ void k(int* out) { out[0] = both(twice, 5, next); out[1] = both(next, 5, &twice); }
        __device__ int change(int (*f)(int)) { f = next; return f(1); }
        __global__ void changes(int* out) { *out = change(twice); }"""
    assert launch("k", 1, "out=zeros:2", file=source(text), show=["out"]) == [[12, 11]]
    assert "function pointers" in kernway("compile", "own.cu", "changes", "--emit", "ir", status=1).stderr


def test_a_long_shift_leaves_no_bits():
    file = source(
        "__global__ void k(int n, int* out) { out[0] = 1u << n; out[1] = ~0u >> n; out[2] = -8 >> n; }"
    )
    assert launch("k", 1, "n=32", "out=zeros:3", file=file, show=["out"]) == [[0, 0, -1]]
    assert launch("k", 1, "n=2", "out=zeros:3", file=file, show=["out"]) == [[4, 2**30 - 1, -2]]


@pytest.mark.parametrize("kind", ["float", "double"])
def test_casts_to_integers_saturate(kind):
    """As the PTX manual has it for cvt."""
    x = np.array([0.5, 300.75, 2**31 - 128, 2**31, 2**32, 2**63, 2**64, np.inf], kind[0])
    x = np.concatenate([x, -x, np.array([np.nan], x.dtype)])
    types = {"int": "i4", "unsigned": "u4", "long": "i8", "size_t": "u8", "short": "i2", "uint8_t": "u1"}
    stores = "".join(f"*out++ = ({name})x[threadIdx.x];" for name in types)
    file = source(f"__global__ void k({kind}* x, long* out) {{ out += 6 * threadIdx.x; {stores} }}")
    (out,) = launch("k", len(x), f"out=zeros:{len(x)}x6", file=file, show=["out"], x=x)
    for column, (name, code) in enumerate(types.items()):
        wide = np.iinfo(code[0] + max(code[1], "4"))
        of_nan = 2 ** (wide.bits - 1) if kind == "double" or wide.bits == 64 else 0
        exact = [int(min(max(v, wide.min), wide.max)) for v in x[:-1].tolist()] + [of_nan]
        expected = np.array([v % 2**64 for v in exact], "u8").astype(code).astype("i8")
        assert [row[column] for row in out] == expected.tolist(), name


def test_overloads_are_named_with_their_parameters():
    file = source("""namespace n {
        __global__ void k(int* out) { *out = 1; }
        __global__ void k(float* out, const unsigned by) { *out = by; }
    }""")
    names = [kernel["name"] for kernel in listed(file)[0]["kernels"]]
    assert names == ["n::k(int *)", "n::k(float *, unsigned int)"]
    assert names[1] in kernway("compile", file, "k", "--emit", "ir", status=1).stderr
    assert launch("k(int*)", 1, "out=zeros:1", file=file, show=["out"]) == [[1]]
    assert launch(names[1], 1, "out=zeros:1", "by=2", file=file, show=["out"]) == [[2]]


def test_sync_calls_that_would_have_to_meet_are_an_error(device):
    file = source("""__device__ int across(int x) { return __shfl_xor_sync(~0u, x, 16); }
        __global__ void k(int way, int* out) {
          const int i = threadIdx.x;
          if (way == 0) out[i] = i < 16 ? across(i) : across(-i);
          for (int pass = 0; way == 1 && pass < 2; ++pass)
            if (i / 16 == pass) out[i] = across(i);
          if (way == 2 && i < 16) { out[i] = across(i); return; }
          if (way == 2) out[i] = across(-i);
          if (way != 3 || i >= 24) return;
          out[i] = i < 16 ? __shfl_sync(0xffff, i, 1) : __shfl_sync(0xffff0000, i, 17);
        }""")
    for way in range(3):
        words = "run", file, "k", "--items", 32, "--group", 32, f"way={way}", "out=zeros:32", *device
        assert "cannot meet here" in kernway(*words, status=1).stderr
    (out,) = launch("k", 32, "way=3", "out=zeros:32", *device, file=file, show=["out"])
    assert out == [1] * 16 + [17] * 8 + [0] * 8


def test_what_a_missing_header_breaks_is_not_replaced_by_an_overload():
    cases = {
        "template <class T> struct A { enum { v = 1 }; }; template <> struct A<real> { enum { v = 2 }; };": (
            "A<float>::v"
        ),
        "template <class T> int b(T) { return 1; } template <> int b<real>(real) { return 2; }": "b(1.f)",
        "struct C { int v; C(int) : v(1) {} __device__ C(real x) : v(2) {} };": "C(1.f).v",
        "struct D { int d(int) { return 1; } __device__ int d(real x) { return 2; } };": "D().d(1.f)",
        "int e(int) { return 1; } HOST_DEVICE inline int e(float) { return 2; }": "e(1.f)",
        "int f(int) { return 1; } HOST_DEVICE int f(float) { return 2; }": "f(1.f)",
        "struct G { int v; __device__ G& operator=(const Other& g) { return *this; } };": "(G() = G()).v",
        "struct H {}; int operator*(H, double); __device__ int operator*(H, real x);": "H() * 1.f",
    }
    text = "".join(
        f"{before}\n__global__ void k{n}(int* out) {{ *out = {use}; }}\n"
        for n, (before, use) in enumerate(cases.items())
    )
    host = """int scale(int x) { return x; } Image scale(Image& image);
        struct One { __device__ Pixel pixel() const; __device__ int one() const { return 1; } };
        template <class T> __global__ void sound(T* out) { *out = scale(One().one()); }
        template __global__ void sound<Pixel>(Pixel*);
        template __global__ void sound<int>(int*);"""
    *broken, sound = listed(source('#include "types.h"\n' + text + host))[0]["kernels"]
    assert [(kernel["obstacle"] or {}).get("line") for kernel in broken] == list(range(2, 18, 2))
    assert (sound["name"], sound["status"]) == ("sound<int>", "ready")


def test_extern_c_needs_no_space_after_it():
    assert listed(source('extern "C"__global__ void k() {}'))[0]["kernels"][0]["status"] == "ready"


def test_a_copy_of_thrust_hides_no_header_beside_it():
    source("#error the real one", "include/thrust/version.h")
    source("constexpr int seven = 7;", "include/cuda_helpers.cuh")
    text = (
        "#include <thrust/version.h>\n#include <cuda_helpers.cuh>\n__global__ void k(int* p) { *p = seven; }"
    )
    assert launch("k", 1, "p=zeros:1", "-Iinclude", file=source(text), show=["p"]) == [[7]]


def test_clock_printf_and_assert():
    words = "run", PROGRAM, "report", "--items", 1
    done = kernway(*words, "limit=2")
    assert (done.stdout, done.stderr) == ("thread 0 of 2\n", "")
    assert "failed the assertion 'limit > 0'" in kernway(*words, "limit=0", status=1).stderr
    assert kernway(*words, "limit=0", "-DNDEBUG", "-D__CUDA_ARCH__=700").stdout == ""


def test_each_kernel_is_refused_at_its_own_line():
    expected = {
        match[1]: (number, match[2])
        for number, line in enumerate(REFUSED.read_text().splitlines(), 1)
        if (match := re.search(r"// stops (.*?): (.*)", line))
    }
    kernels = listed(REFUSED)[0]["kernels"]
    ready = {kernel["name"] for kernel in kernels if kernel["status"] == "ready"}
    assert ready == {"sound", "sometimes<int>", "beside_host_code"}
    obstacles = {kernel["name"]: kernel["obstacle"] for kernel in kernels if kernel["status"] == "refused"}
    assert obstacles.keys() == expected.keys()
    for name, (line, part) in expected.items():
        assert (obstacles[name]["line"], part in obstacles[name]["message"]) == (line, True), name


def test_a_refused_kernel_is_an_error_only_when_it_is_asked_for():
    message = kernway("compile", REFUSED, "asks_lane", "--emit", "ir", status=1).stderr
    assert "in 'lane', called from kernel 'asks_lane'" in message
    everything = kernway("compile", REFUSED, "--emit", "opencl")
    assert "refused.cu:7: warning: kernel 'samples' is passed over: textures" in everything.stderr
    assert "sound" in everything.stdout
    alone = source('__global__ void k() { asm("exit;"); }')
    assert "error: inline PTX" in kernway("compile", alone, "--emit", "ir", status=1).stderr


def test_list_goes_on_after_a_file_that_it_cannot_read():
    broken = source("#error needs a newer toolkit\n__global__ void k() {}", "broken.cu")
    plain = source("#include <kernway/kernel.hpp>\nKW_KERNEL void k(int* p) { delete p; }", "plain.hpp")
    first, second, third = listed(broken, "absent.cu", plain, status=1)
    assert "needs a newer toolkit" in first["error"]
    assert "absent.cu" in second["error"]
    assert "allocation" in third["kernels"][0]["obstacle"]["message"]
    assert kernway("list", source("__global__ void k(int n) {}")).stdout == "ready    own.cu:1: k(int n)\n"


def test_a_directive_that_fails_for_want_of_a_header_only_warns():
    file = source("#include <cudnn.h>\n#if CUDNN_MAJOR < 8\n#error too old\n#endif\n__global__ void k() {}")
    done = kernway("list", file)
    assert (done.stdout.split()[0], done.stderr.split(" (")[0]) == ("ready", "own.cu:3: warning: too old")


def test_range_guards_and_lane_numbers_cost_the_fast_body_nothing():
    kernels = Path(__file__).parents[2] / "benchmarks/cuda_style/kernels.cu"
    assert "rows run in one step" in kernway("compile", kernels, "plain_matmul<int>", "--explain").stdout
    lanes = source("""__global__ void k(unsigned* out) {
        out[threadIdx.y * blockDim.x + threadIdx.x] = __ballot(threadIdx.x % 32 < 3);
    }""")
    for width, ballot in (32, 0x7), (16, 0x70007):
        assert launch("k", f"{width},2", f"out=zeros:{2 * width}", file=lanes, show=["out"]) == [
            [ballot] * 2 * width
        ]


def test_headers_and_macros():
    """A missing header is told and later found, an installed toolkit is not read, and N spoils nothing."""
    source("", "toolkit/crt/host_defines.h")
    source("#error the real one", "toolkit/cublas_v2.h")
    text = """#include <cublas_v2.h>
        #include "extra.cuh"
        #ifndef EXTRA
        #define EXTRA 0
        #endif
        __global__ void k(int* out) { *out = N + T + EXTRA; }"""
    words = (
        "run",
        source(text),
        "k",
        "--items",
        1,
        "out=zeros:1",
        "--print",
        "out",
        "-DN=4",
        "-DT",
        "-Itoolkit",
    )
    done = kernway(*words)
    assert done.stdout == "out = [5]\n"
    assert done.stderr.startswith("own.cu:2: warning: 'extra.cuh' is not found")
    source(
        "#define EXTRA 10\n__global__ void other();\ninline void start() { other<<<1, 1>>>(); }", "extra.cuh"
    )
    done = kernway(*words)
    assert (done.stdout, done.stderr) == ("out = [15]\n", "")
