"""What `kernway compile` prints for GPUs, judged by other compilers. The conformance suite runs it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

KERNELS = Path(__file__).parent.parent / "conformance" / "kernels"
DIALECTS = ["cuda", "opencl"]

SAXPY = """KW_KERNEL void saxpy(float scale, std::span<const float> x, std::span<float> y) {
  const std::size_t i = kw::global_id();
  y[i] += scale * x[i];
}"""

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no CUDA toolkit")


def succeed(*command, given=None):
    result = subprocess.run(command, input=given, capture_output=True, check=False)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout


@pytest.fixture
def emit(tmp_path):
    def compile_source(source, kind, *options, name="k.hpp"):
        path = tmp_path / name
        path.write_bytes(b"#include <kernway/kernel.hpp>\n" + source.encode(errors="surrogateescape"))
        return succeed(os.environ["KERNWAY"], "compile", path, "--emit", kind, *options)

    return compile_source


def check_opencl(text, *flags):
    """Holds it to OpenCL C 1.2, which has no generic pointers."""
    language = ["-x", "cl", "-cl-std=CL1.2", "-target", "spir64", "-Werror", "-fsyntax-only"]
    succeed("clang-19", *language, *flags, "-", given=text)


@pytest.mark.parametrize("name", ["cases", "groups", "memory", "portability"])
def test_opencl_is_standard(name):
    check_opencl(succeed(os.environ["KERNWAY"], "compile", KERNELS / f"{name}.hpp", "--emit", "opencl"))


def test_opencl_needs_no_extension_that_the_kernel_does_not_use(emit):
    source = (
        "KW_KERNEL void k(double, std::span<float> x) { kw::atomic_add(x[0], 1); kw::barrier(); x[1] = 2; }"
    )
    check_opencl(emit(source, "opencl"), "-Xclang", "-cl-ext=-all")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_it_reads_like_the_source(emit, dialect):
    text = emit(SAXPY, dialect, "--unchecked").decode()
    assert "// k.hpp:4: y[i] += scale * x[i];" in text
    assert re.search(r"y_\[global_x\] = y_\d \+ scale_ \* x_\d;", text)
    assert "KW_CHECK" not in text
    assert len(text.splitlines()) < 60
    assert b"KW_CHECK_INDEX(0, global_x, x_length)" in emit(SAXPY, dialect)


@pytest.mark.parametrize("ending", ["\\ ", "??/", "\x0c}", "\udce9 é", "*/ }"])
def test_quoted_source_stays_a_comment(emit, ending):
    source = f'KW_KERNEL void k(std::span<int> x) {{\n  x[0] = 7;  // {ending}\n\n  printf("a\\n}}\\\\");\n}}'
    text = emit("#include <cstdio>\n" + source, "opencl", name="two\nlines\\.hpp")
    check_opencl(text, "-ftrigraphs")
    assert text.isascii()
    assert b"x_[0] = 7;" in succeed("clang-19", "-x", "c", "-ftrigraphs", "-E", "-", given=text)


def test_a_long_chain_of_branches_is_printed_flat(emit):
    links = "".join(f"else if (x == {n}) out[0] = {n * n};\n" for n in range(1, 400))
    check_opencl(
        emit(
            f"KW_KERNEL void k(int x, std::span<int> out) {{ if (x < out[0]) return;\n{links}out[1] = 2; }}",
            "opencl",
        )
    )


@pytest.mark.parametrize(
    ("condition", "waits"),
    [
        ("is_on && kw::atomic_exchange(a[0], 1) != 0", True),
        ("(is_on ? kw::atomic_load(a[0]) : kw::atomic_load(b[0])) == 0", True),
        ("kw::atomic_load(a[0]) % b[0] == 0", True),
        ("kw::atomic_add(a[0], 1), b[0]-- != 0", False),
    ],
)
def test_a_loop_that_may_wait_watches_for_faults(emit, condition, waits):
    source = f"KW_KERNEL void k(bool is_on, int* a, int* b) {{ while ({condition}) {{}} }}"
    assert (b"fault_count != 0" in emit(source, "cuda")) == waits


@pytest.mark.parametrize(("index", "stops"), [("own", False), ("cells[own]", True)])
def test_a_failed_assert_stops_a_loop_before_it_reads_an_address(emit, index, stops):
    source = f"""#include <cassert>
KW_KERNEL void k(int rounds, int* cells, int* out) {{
  const std::size_t own = kw::local_id();
  assert(out[own] == 0);
  cells[own ^ 1] = 0;
  for (int round = 0; round < rounds; ++round) {{ kw::barrier(); out[{index}] = round; }}
}}"""
    assert (b"if (failed_after < ++barriers) return;" in emit(source, "cuda", "--unchecked")) == stops


@needs_nvcc
def test_nvcc_lets_buffers_of_two_types_overlap(emit, tmp_path):
    source = "KW_KERNEL void k(int* a, float* b) { a[0] = 1; b[0] = 2; a[1] = a[0]; }"
    (tmp_path / "k.cu").write_bytes(emit(source, "cuda", "--unchecked"))
    assert b"ld.global" in succeed("nvcc", "-ptx", tmp_path / "k.cu", "-o", "-")


def test_kernels_whose_names_differ_only_in_punctuation(emit):
    source = (
        "namespace a { KW_KERNEL void b(int* x) { x[0] = 1; } }\nKW_KERNEL void a_b(int* x) { x[0] = 2; }"
    )
    check_opencl(emit(source, "opencl"))


@pytest.mark.parametrize(("math", "fuses"), [("strict", False), ("precise", True)])
def test_only_strict_opencl_never_fuses(emit, math, fuses):
    command = ["clang-19", "-x", "cl", "-target", "spir64", "-O0", "-S", "-emit-llvm", "-o", "-", "-"]
    assert (b"fmuladd" in succeed(*command, given=emit(SAXPY, "opencl", "--math", math))) == fuses


@needs_nvcc
def test_nvcc_takes_the_cuda_with_the_flags_that_it_names(emit, tmp_path):
    text = emit(SAXPY, "cuda", "--math", "strict")
    (tmp_path / "k.cu").write_bytes(text)
    flags = re.search(r"Compile it with (.*)\.", text.decode())[1].split()
    ptx = succeed("nvcc", "-ptx", "-Werror=all-warnings", *flags, tmp_path / "k.cu", "-o", "-")
    assert b".entry saxpy_kernel" in ptx
    assert b"mul.rn.f32" in ptx


@needs_nvcc
@pytest.mark.parametrize(("options", "number"), [((), 75), (("--arch", "sm_90"), 90)])
def test_a_cubin_is_for_its_architecture(emit, options, number):
    cubin = emit(SAXPY, "cubin", *options)
    assert cubin.startswith(b"\x7fELF")
    assert f"sm_{number}".encode() in cubin


def test_source_grows_in_step_with_the_number_of_barriers(emit):
    def lines(barriers):
        step = "x = x * 3 + tile[x & 63]; kw::barrier();\n"
        head = "KW_SHARED int tile[64]; int x = out[kw::local_id()]; if (x) kw::barrier(); tile[x] = x;"
        source = f"KW_KERNEL void k(std::span<int> out) {{ {head}\n{step * barriers} out[0] = x; }}"
        return emit(source, "opencl").count(b"\n")

    assert lines(160) < 4.5 * lines(40)
