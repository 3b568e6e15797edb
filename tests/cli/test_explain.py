"""`compile --explain`."""

import json
import re
from pathlib import Path

import pytest
from conftest import kernway

SOURCE = """#include <kernway/kernel.hpp>
#include "helper.hpp"
KW_KERNEL void k(std::span<const int> keys, std::span<const float> table, std::span<float> out) {
  const std::size_t i = kw::global_id();
  const int key = keys[i];
  float sum = table[key];
  sum += table[kw::global_size()];
  sum += table[i * 100];
  out[key] = sum + fetch(table, key + 1) + fetch(table, key + 2);
}
KW_KERNEL void rows(const int* starts, const float* values, float* out) {
  float sum = 0;
  for (int j = starts[kw::global_id()]; j < starts[kw::global_id() + 1]; ++j) sum += values[j];
  out[kw::global_id()] = sum;
}
"""


@pytest.fixture(autouse=True)
def _source(_in_empty_folder_with_the_cpu_alone):
    Path("k.hpp").write_text(SOURCE)
    Path("helper.hpp").write_bytes(
        b"inline float fetch(std::span<const float> from, int at) {\n  return from[at];  // \xe9\n}"
    )


def explain(*words):
    return json.loads(kernway("compile", "k.hpp", *words, "--explain", "--json").stdout)["kernels"]


def kinds_on(kernel, line, file="k.hpp"):
    return [note["kind"] for note in kernel["notes"] if (note.get("file"), note.get("line")) == (file, line)]


def test_each_access_is_named_on_its_line():
    (kernel,) = explain("k")
    for line, kind in {5: "contiguous", 6: "gather", 7: "uniform", 8: "strided", 9: "scatter"}.items():
        assert kind in kinds_on(kernel, line)
    assert "check_per_lane" in kinds_on(kernel, 6)
    assert "check_per_lane" not in kinds_on(kernel, 5)
    assert {note["source"] for note in kernel["notes"] if note.get("line") == 6} == {SOURCE.splitlines()[5]}


def test_a_helper_is_reported_once_for_each_line_that_calls_it():
    (gather,) = [
        n for n in explain("k")[0]["notes"] if (n["kind"], n.get("file")) == ("gather", "helper.hpp")
    ]
    assert gather["message"] == "load of table: gather (called from line 9)"


def test_subgroups_keep_the_proof_and_a_group_needs_no_lock():
    Path("k.hpp").write_text("""#include <kernway/kernel.hpp>
KW_KERNEL void k(std::span<const int> in, std::span<int> bins) {
  const int rank = kw::subgroup_scan(in[kw::group_id() * 32 + kw::subgroup_lane()]);
  kw::atomic_add(bins[rank], 1, kw::MemoryOrder::relaxed, kw::MemoryScope::group);
}
""")
    (kernel,) = explain("k")
    assert "check_proven" in kinds_on(kernel, 3)
    assert "lane_by_lane" in kinds_on(kernel, 4)
    assert not [note for note in kernel["notes"] if re.search("masked|locked", note["message"])]


def test_only_a_loop_that_sweeps_its_output_bypasses_the_caches():
    Path("k.hpp").write_text("""#include <kernway/kernel.hpp>
KW_KERNEL void k(std::size_t steps, std::span<float> swept, std::span<float> striped) {
  const std::size_t first = kw::group_id() * steps * 64 + kw::subgroup_lane();
  for (std::size_t step = 0; step < steps; ++step) {
    swept[first + step * 32] = 1;
    striped[first + step * 64] = 1;
  }
}
""")
    (kernel,) = explain("k")
    assert "streamed" in kinds_on(kernel, 5)
    assert "streamed" not in kinds_on(kernel, 6)


def test_a_clamped_index_needs_no_check():
    Path("k.hpp").write_text("""#include <kernway/kernel.hpp>
KW_KERNEL void k(std::span<const int> table, std::span<std::size_t> keys) {
  keys[kw::global_id()] = table[std::min(keys[kw::global_id()], table.size() - 1)];
}
""")
    assert "check_per_lane" not in kinds_on(explain("k")[0], 3)


def test_an_unchecked_kernel_has_no_checks():
    assert not [note for note in explain("k", "--unchecked")[0]["notes"] if "check" in note["kind"]]


def test_the_width_follows_the_kernel_and_the_instruction_set():
    wide, narrow = explain("--arch", "avx2"), explain("--arch", "neon")
    assert wide[0]["width"] > narrow[0]["width"] > 1
    assert wide[1]["width"] == 1
    assert "own stretch" in wide[1]["width_reason"]


def test_a_kernel_that_knows_only_its_group_is_scalar():
    Path("k.hpp").write_text(
        "#include <kernway/kernel.hpp>\n"
        "KW_KERNEL void alone(int* out) { out[kw::group_id()] = 1; }\n"
        "KW_KERNEL void together(int* out) { out[kw::group_id() + kw::local_id()] = 1; }\n"
    )
    alone, together = explain()
    assert alone["width"] == 1 < together["width"]


def test_the_text_quotes_the_line_and_can_go_with_the_code():
    Path("helper.hpp").write_text("inline float fetch(std::span<const float>, int) { return 0; }")
    text = kernway("compile", "k.hpp", "k", "--explain").stdout
    assert re.search(r" 6 \|   float sum = table\[key\];\n( +=.*\n)* +=.*load of table: gather", text)
    assert kernway("compile", "k.hpp", "k", "--explain", "--emit", "ir", "-o", "k.ir").stdout == text
    both = kernway("compile", "k.hpp", "k", "--explain", "--emit", "ir")
    assert (both.stdout, both.stderr) == (Path("k.ir").read_text(), text)


@pytest.mark.parametrize(
    ("words", "message"), [("--emit ir --json", "--explain"), ("--explain --arch sm_90", "avx2")]
)
def test_wrong_usage(words, message):
    assert message in kernway("compile", "k.hpp", *words.split(), status=2).stderr
