"""How the kernels of grain types get into a program, in the steps that kernway_add_kernels takes."""

import os
import re
import subprocess
from pathlib import Path

import pytest

SOURCES = Path(__file__).resolve().parent / "grains"
FLAGS = ["-std=c++20", f"-I{SOURCES.parents[2] / 'include'}"]


def run(*command, succeeds=True):
    result = subprocess.run(command, cwd=SOURCES, capture_output=True, text=True, check=False)
    assert (result.returncode == 0) == succeeds, result.stderr
    return result


def compiler(*arguments, flags=(), succeeds=True):
    return run(os.environ["KERNWAY_COMPILER"], *arguments, "--", *FLAGS, *flags, succeeds=succeeds)


@pytest.fixture(scope="module")
def instances(tmp_path_factory):
    found = tmp_path_factory.mktemp("grains") / "instances.txt"
    sources = ["--source", "unlisted.cpp", "--source", "listed.cpp", "--listed", "listed.cpp"]
    compiler("scan", "types.hpp", *sources, "-o", found, flags=["-DFORGETS"])
    return found


def test_the_scan_finds_what_a_file_defines_and_what_others_need_of_it(instances):
    assert instances.read_text().split() == [
        "kw::detail::show_layout<plant::OldSum>",
        "kw::detail::take_turns<plant::Sum<int>>",
        "kw::detail::take_turns<plant::Unused::Hidden>",
    ]


def test_a_source_without_grains_is_scanned_again_when_its_headers_change(tmp_path):
    (tmp_path / "later.hpp").write_text("")
    (tmp_path / "plain.cpp").write_text('#include "later.hpp"\n')
    depfile = tmp_path / "scan.d"
    compiler(
        "scan",
        "types.hpp",
        "--source",
        tmp_path / "plain.cpp",
        "-o",
        tmp_path / "found",
        "--depfile",
        depfile,
    )
    assert "later.hpp" in depfile.read_text()


def test_a_header_and_a_source_link_with_their_kernels(instances, tmp_path):
    generated = [tmp_path / "types.cpp", tmp_path / "listed.cpp"]
    compiler("compile", "types.hpp", "--emit", "cpp", "--instances", instances, "-o", generated[0])
    assert not compiler("compile", "listed.cpp", "--emit", "cpp", "-o", generated[1]).stderr
    program = tmp_path / "program"
    run(os.environ["CXX"], *FLAGS, "-Wall", "-Wextra", "-Werror", "unlisted.cpp", *generated, "-o", program)
    run(program)


def test_a_type_inside_a_function_is_refused_with_advice():
    refusal = compiler("compile", "listed.cpp", "--emit", "cpp", flags=["-DHIDES"], succeeds=False).stderr
    assert re.search(r"listed.cpp:\d+:\d+: error: .*define it outside any function", refusal)


def test_turns_are_scalar_code_that_copies_states_in_whole_registers():
    kernel = "kw::detail::take_turns<plant::Meter<double>>"
    code = compiler("compile", "types.hpp", "--kernel", kernel, "--emit", "asm", "--isa", "avx2").stdout
    assert re.search(r"vmovup[sd].*%ymm", code)
    assert not re.search(r"gather|maskmov|callq", code)
