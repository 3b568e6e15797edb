import sys

import pytest
from conftest import KERNWAY, execute, linux_only

SOURCE = """#include <span>
#include <kernway/kernel.hpp>
using Bytes = std::span<unsigned char>;
KW_KERNEL void smooth(Bytes data) {
  for (std::size_t i = kw::global_id(); i < data.size(); i += kw::global_size()) {
    const int sum = data[i] + data[i ^ 1];
    kw::barrier();
    data[i] = sum / 2 + 1;
  }
}
KW_KERNEL void every_kind_of_access(Bytes data) {
  unsigned char& own = data[kw::global_id()];
  own = data[kw::global_id()] + 1;
  kw::barrier();
  kw::atomic_add(own, kw::atomic_load(data[kw::global_id() ^ 1]));
}
KW_KERNEL void read_all_then_write(Bytes data) {
  int sum = 0;
  for (std::size_t i = kw::local_id(); i < data.size(); i += kw::group_size()) data[i] = 1;
  kw::barrier();
  for (std::size_t i = kw::local_id(); i < data.size(); i += kw::group_size()) sum += data[i] + data[i ^ 1];
  kw::barrier();
  data[kw::local_id()] = sum;
}
"""
SIZE = 4 << 20
# A child's peak starts at its parent's size, so the parent must be small.
MEASURE = """import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("check") / "k.hpp"
    path.write_text(SOURCE)
    return path


@linux_only("ru_maxrss has another unit")
@pytest.mark.parametrize(
    ("kernel", "items"), [("smooth", SIZE), ("every_kind_of_access", SIZE), ("read_all_then_write", 256)]
)
def test_memory_for_bytes_is_within_20_times_the_buffer(source, kernel, items):
    def peak_bytes(size):
        shape = ["--items", str(min(items, size)), "--group", "256"]
        words = [KERNWAY, "check", source, kernel, *shape, f"data=zeros:{size}"]
        return int(execute(sys.executable, "-S", "-c", MEASURE, *words).stdout)

    # This fills the cache, or the compiler's memory would count.
    peak_bytes(256)
    assert peak_bytes(SIZE) - peak_bytes(256) < 20 * SIZE
