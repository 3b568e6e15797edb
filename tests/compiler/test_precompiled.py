"""Precompiled standard headers are used, and never change what a file means."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

COMPILER = Path(os.environ["KERNWAY_COMPILER"]).resolve()
KERNWAY = "#include <kernway/kernel.hpp>\n"
CMATH = "#include <cmath>\n"
KERNEL = "KW_KERNEL void k(std::span<float> x) {{ x[0] = {}; }}\n"
# Any flag but -I, -D and -w rules precompiled headers out.
PLAINLY = "-Wno-unused"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def translate(source, *flags, compiler=COMPILER, options=()):
    Path("k.hpp").write_text(source)
    command = [compiler, "compile", "k.hpp", "--emit", "ir", *options, "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize(
    ("opening", "expression", "flags"),
    [
        (f"#include <algorithm>\n{CMATH}{KERNWAY}", "std::clamp(std::exp(x[1]), 0.f, x[2])", []),
        (f"{KERNWAY}inline float y0(float x) {{ return x; }}\n", "y0(x[1])", []),
        (KERNWAY, "std::sqrt(x[1])", []),
        (f"#define M_PI 3\n{CMATH}{KERNWAY}", "M_PI", []),
        (CMATH + KERNWAY, "M_PI", ["-DM_PI=3"]),
        (CMATH + KERNWAY, "SCALE", ["-DSCALE=3"]),
        (f"{KERNWAY}#ifndef SKIP\n{CMATH}#endif\n", "M_PI", ["-DSKIP"]),
        (f"#ifndef SKIP\n{CMATH}{KERNWAY}#endif\n{KERNWAY}", "M_PI", ["-DSKIP"]),
        (f"/*\n{CMATH}*/ // \\\n{CMATH}{KERNWAY}", "M_PI", []),
        (CMATH + KERNWAY, "FROM_MINE", ["-Imine"]),
    ],
)
def test_the_result_is_that_of_parsing_the_headers(opening, expression, flags):
    Path("mine").mkdir()
    Path("mine/math.h").write_text("#define FROM_MINE 5\n#include_next <math.h>\n")
    source = opening + KERNEL.format(expression)
    assert translate(source, *flags) == translate(source, *flags, PLAINLY)


def test_the_cache_still_depends_on_the_headers():
    assert "/cmath\0" in translate(CMATH + KERNWAY + KERNEL.format(1), options=["--with-inputs"])[1]


def test_a_set_is_read_only_while_its_headers_are_unchanged():
    """A file that is no precompiled header shows whether the compiler went for it."""
    copy = Path(shutil.copy(COMPILER, Path.cwd()))
    Path("precompiled").mkdir()
    Path("precompiled/cmath-span.pch").write_text("junk")
    provenance = Path(shutil.copy(COMPILER.parent / "precompiled/cmath-span.provenance", "precompiled"))
    Path("inner.hpp").write_text(f"\ufeff// A comment.\r\n#pragma once\r\n{KERNWAY}")
    source = f'#ifndef GUARD\n#define GUARD\n{CMATH}#include "inner.hpp"\n{KERNEL.format("SIZE")}#endif\n'
    assert "precompiled" in translate(source, "-DSIZE=4", "-I.", compiler=copy)[2]
    before, name, after = provenance.read_bytes().partition(b"/cmath\0")
    provenance.write_bytes(before + name + b"?" + after[1:])
    assert translate(source, "-DSIZE=4", "-I.", compiler=copy)[0] == 0
