import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import KERNWAY, kernway

CASES = Path(__file__).parents[1] / "check/cases"
RACES = 20
SOURCE = """#include <cstdio>
#include <span>
#include <kernway/kernel.hpp>
KW_KERNEL void swap_pairs(std::span<int> data, bool waits) {
  const int other = data[kw::global_id() ^ 1];
  if (waits) kw::barrier();
  data[kw::global_id()] = other;
}
KW_KERNEL void endless(std::span<int> flag) {
  while (kw::atomic_load(flag[0]) == 0) std::printf("waiting\\n");
}
KW_KERNEL void many(std::span<int> data) {
"""
SOURCE += "".join(f"  data[{i}] += 1;\n" * RACES for i in range(RACES // 2)) + "}\n"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("check") / "k.hpp"
    path.write_text(SOURCE)
    return path


def swap_pairs(source, *words, status):
    np.save("in.npy", np.arange(4, dtype="int32"))
    return kernway("check", source, "swap_pairs", "--items", 4, "data=in.npy", *words, status=status)


def test_a_clean_kernel_gives_its_results(source):
    result = swap_pairs(source, "waits=1", "--json", "--print", "data", "--save", "data=out.npy", status=0)
    report = json.loads(result.stdout)
    assert (report["provider"], report["passed"], report["findings"]) == ("reference", True, [])
    assert report["values"]["data"] == np.load("out.npy").tolist() == [1, 0, 3, 2]


def test_a_race_names_both_lines_and_items(source):
    result = swap_pairs(source, "waits=0", "--save", "data=out.npy", status=1)
    assert not result.stdout
    assert not Path("out.npy").exists()
    assert result.stderr.splitlines() == [
        f"{source}:7:25: error: kernel 'swap_pairs' has a data race: it wrote data[0] (item 0)",
        "    7 |   data[kw::global_id()] = other;",
        f"{source}:5:21: note: item 1 read it here; it is in the same subgroup, "
        "and no barrier lies between the two",
        "    5 |   const int other = data[kw::global_id() ^ 1];",
    ]
    report = json.loads(swap_pairs(source, "waits=0", "--json", status=1).stdout)
    (race,) = report["findings"]
    assert (report["passed"], report["complete"], race["kind"]) == (False, True, "race")
    assert race["message"] + "\n" == result.stderr
    assert [(site["line"], site["item"]) for site in race["sites"]] == [(7, [0, 0, 0]), (5, [1, 0, 0])]


def test_findings_are_distinct_and_bounded(source):
    result = kernway("check", source, "many", "--items", 500, "data=zeros:10", "--json", status=1)
    report = json.loads(result.stdout)
    pairs = {frozenset(site["line"] for site in race["sites"]) for race in report["findings"]}
    assert len(pairs) == len(report["findings"]) == 100
    assert not report["complete"]
    assert "more findings" in result.stderr


def test_other_devices_are_refused(source):
    assert "'cpu'" in swap_pairs(source, "waits=1", "--device", "cpu", status=2).stderr


def test_a_timeout_and_an_interrupt_stop_it(source):
    words = ["check", source, "endless", "--items", "3", "flag=zeros:1"]
    assert "timed out" in kernway(*words, "--timeout", "50ms", status=1).stderr
    with subprocess.Popen([KERNWAY, *words], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "waiting\n"
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == -signal.SIGINT


# A sample of what tests/check runs in full, for the sanitizers' sake.
@pytest.mark.parametrize(
    ("file", "kernel", "kinds"),
    [
        ("language.hpp", "byte_within_a_word", ["race"]),
        ("language.hpp", "last_item_reads_the_count", ["race"]),
        ("language.hpp", "locked", []),
        ("language.hpp", "waits_for_a_later_subgroup", []),
        ("language.hpp", "unset_copy_in_a_later_pass", ["uninitialised_read"]),
        ("language.hpp", "past_the_end", ["bad_index"]),
        ("language.hpp", "divides_by_zero", ["failed_check"]),
        ("cuda.cu", "tiles", []),
        ("cuda.cu", "source_has_returned", ["wrong_mask"]),
        ("cuda.cu", "barrier_in_a_shrinking_branch", ["divergent_barrier"]),
        ("cuda.cu", "last_block_sums", []),
        ("cuda.cu", "misaligned_vector", ["misaligned_access"]),
    ],
)
def test_each_kind_of_finding(file, kernel, kinds):
    np.save("in.npy", np.arange(1, 257, dtype="int32"))
    shape = ["--items", 192 if file == "cuda.cu" else 200, "--group", 64]
    words = [CASES / file, kernel, *shape, "in=in.npy", "out=zeros:256", "--json"]
    report = json.loads(kernway("check", *words, status=int(bool(kinds))).stdout)
    assert [finding["kind"] for finding in report["findings"]] == kinds
