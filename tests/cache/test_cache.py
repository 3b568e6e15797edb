"""The cache as users meet it, through the kernway command."""

import json
import os
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ.get("KERNWAY_BUILD", Path(__file__).parents[2] / "build/release")).resolve()
KERNEL = (
    "#include <kernway/kernel.hpp>\nKW_KERNEL void k(std::span<int> out) { out[kw::global_id()] = VALUE; }\n"
)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.fixture(autouse=True)
def _own_cache_and_watched_compiler(tmp_path, monkeypatch):
    """The compiler logs its runs, and runs the scripts `before` and `after` if they are there."""
    monkeypatch.chdir(tmp_path)
    compiler = shlex.quote(str(BUILD / "libexec/kernway/kernway-compiler"))
    write(
        "compiler",
        f'#!/bin/sh\necho >> runs\n[ ! -e before ] || sh before\n{compiler} "$@" || exit\n'
        "[ ! -e after ] || sh after\n",
    )
    Path("compiler").chmod(0o755)
    write("runs", "")
    monkeypatch.setenv("KERNWAY_COMPILER", str(tmp_path / "compiler"))
    monkeypatch.setenv("KERNWAY_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("KERNWAY_CACHE_SIZE", raising=False)


def compilations():
    return len(Path("runs").read_text())


def kernway(*words, status=0):
    result = subprocess.run(
        [BUILD / "bin/kernway", *words], capture_output=True, text=True, check=False, timeout=300
    )
    assert result.returncode == status, result.stderr
    return result


def run(*words, file="k.hpp", kernel="k", items="1", status=0):
    return kernway(
        "run",
        file,
        kernel,
        "--items",
        items,
        "out=zeros:1",
        "--print",
        "out",
        "--device",
        "cpu",
        *words,
        status=status,
    )


def value(*words, **options):
    return json.loads(run(*words, **options).stdout.removeprefix("out = "))[0]


def test_a_second_run_needs_no_compiler_and_shows_the_same_warnings():
    write("k.hpp", "#warning look here\n#define VALUE 1\n" + KERNEL)
    first = run()
    os.utime("k.hpp", (0, 0))
    second = run()
    assert compilations() == 1
    assert (second.stdout, second.stderr) == (first.stdout, first.stderr)
    assert "look here" in second.stderr


def test_an_edit_that_keeps_size_and_time_is_seen_and_so_is_its_undoing():
    write("k.hpp", '#include "outer.hpp"\n' + KERNEL)
    write("outer.hpp", '#include "inner.hpp"\n')
    for number in (1, 2, 1):
        write("inner.hpp", f"#define VALUE {number}\n")
        os.utime("inner.hpp", (1000, 1000))
        assert value() == number
    assert compilations() == 2
    Path("inner.hpp").unlink()
    assert "'inner.hpp' file not found" in run(status=1).stderr


def test_a_header_that_newly_shadows_another_is_seen():
    write("k.hpp", '#include "lib/value.hpp"\n' + KERNEL)
    for number, folder in enumerate(["far", "near", "."]):
        write(f"{folder}/lib/value.hpp", f"#define VALUE {number}\n")
        assert value("-I", "near", "-I", "far") == number


def test_has_include_and_the_include_path_of_the_environment_are_seen(monkeypatch):
    write(
        "k.hpp", "#if __has_include(<extra.hpp>)\n#define VALUE 1\n#else\n#define VALUE 0\n#endif\n" + KERNEL
    )
    Path("folder").mkdir()
    monkeypatch.setenv("CPATH", "folder")
    assert value() == 0
    write("folder/extra.hpp", "")
    assert value() == 1
    monkeypatch.delenv("CPATH")
    assert value() == 0


@pytest.mark.parametrize(("moment", "changed"), [("before", "k.hpp"), ("after", "value.hpp")])
def test_a_file_that_changes_during_the_compilation_leaves_nothing_stale(moment, changed):
    files = {
        "k.hpp": '#include "value.hpp"\n#define VALUE BASE + 1\n' + KERNEL,
        "value.hpp": "#define BASE 10\n",
    }
    for name, text in files.items():
        write(name, text)
    write(moment, f"sed -i s/1/2/ {changed}")
    assert value() == (12 if moment == "before" else 11)
    Path(moment).unlink()
    if moment == "before":
        write(changed, files[changed])
    assert value() == (11 if moment == "before" else 21)


def test_each_option_has_its_own_entry():
    write("k.hpp", KERNEL + "KW_KERNEL void other(std::span<int> out) { out[0] = 7; }\n")
    assert value("-DVALUE=1", "--unchecked", items="2") == 1
    assert "out has 1 element" in run("-DVALUE=1", items="2", status=1).stderr
    assert value("-DVALUE=2") == 2
    assert value("-DVALUE=2", kernel="other") == 7


def test_a_fast_build_is_not_taken_for_a_precise_one():
    write(
        "k.hpp",
        "#include <cmath>\n#include <kernway/kernel.hpp>\n"
        "KW_KERNEL void k(std::span<const float> x, std::span<int> out) {\n"
        "  for (float each : x) out[0] += std::isnan(each);\n}\n",
    )
    np.save("x.npy", np.array([1, np.nan, np.inf], np.float32))
    run("x=x.npy", "--math", "fast")
    assert value("x=x.npy") == 1
    assert compilations() == 2


def test_another_compiler_starts_afresh():
    write("k.hpp", KERNEL)
    run("-DVALUE=1")
    write("compiler", Path("compiler").read_text() + "# a new version\n")
    run("-DVALUE=1")
    assert compilations() == 2


def test_messages_name_the_right_copy_of_a_file():
    for file in ("one/k.hpp", "two/k.hpp"):
        write(file, KERNEL)
        assert run("-DVALUE=1", file=file, items="2", status=1).stderr.startswith(f"{file}:2:")


def test_a_kernel_that_reads_the_clock_is_not_kept():
    write("k.hpp", "#define VALUE __TIME__[7]\n" + KERNEL)
    run()
    assert json.loads(kernway("cache", "--json").stdout)["entries"] == 0


def test_a_damaged_or_unusable_cache_costs_only_time():
    write("k.hpp", "#define VALUE 5\n" + KERNEL)
    run()
    for file in Path("cache").rglob("module-*"):
        file.write_bytes(file.read_bytes()[:-50] + bytes(50))
    assert value() == 5
    assert value() == 5
    assert compilations() == 2

    shutil.rmtree("cache")
    write("cache", "a file in the way")
    result = run()
    assert (result.stdout, result.stderr) == ("out = [5]\n", "")
    assert "Not a directory" in kernway("cache").stdout
    assert Path("cache").read_text() == "a file in the way"


def test_processes_fill_one_cache_at_once():
    write("k.hpp", KERNEL)
    numbers = [1, 2, 1, 2]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda number: value(f"-DVALUE={number}"), numbers)) == numbers
    write("runs", "")
    assert [value("-DVALUE=1"), value("-DVALUE=2")] == [1, 2]
    assert compilations() == 0


def test_the_command_shows_trims_and_clears(monkeypatch):
    def status():
        return json.loads(kernway("cache", "--json").stdout)

    empty = {"directory": str(Path("cache").absolute()), "limit_bytes": 2**30, "entries": 0, "bytes": 0}
    assert status() == empty | {"kinds": {}, "problem": None}
    assert "removed 0 entries" in kernway("cache", "clear").stdout

    write("k.hpp", KERNEL)
    run("-DVALUE=1")
    size = status()["bytes"]
    run("-DVALUE=2")
    assert status()["kinds"]["module"]["entries"] == 2
    assert str(Path("cache").absolute()) in kernway("cache", "show").stdout

    assert json.loads(kernway("cache", "trim", str(size), "--json").stdout)["removed_entries"] == 2
    run("-DVALUE=2")
    assert compilations() == 2
    assert "removed 2 entries" in kernway("cache", "clear").stdout
    assert status()["entries"] == 0

    for words in (["shrink"], ["trim", "lots"], ["clear", "5M"]):
        kernway("cache", *words, status=2)
    monkeypatch.setenv("KERNWAY_CACHE_SIZE", "lots")
    assert "KERNWAY_CACHE_SIZE is 'lots'" in kernway("cache", status=1).stderr
