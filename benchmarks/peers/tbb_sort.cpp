#include <cstddef>
#include <cstdint>

#include <tbb/parallel_sort.h>
#include <tbb/task_arena.h>

namespace {

template <class T>
void sort_keys(T* keys, std::size_t count, int threads) {
  tbb::task_arena(threads).execute([&] { tbb::parallel_sort(keys, keys + count); });
}

}  // namespace

extern "C" {
void sort_int32(std::int32_t* keys, std::size_t count, int threads) { sort_keys(keys, count, threads); }
void sort_int64(std::int64_t* keys, std::size_t count, int threads) { sort_keys(keys, count, threads); }
void sort_float32(float* keys, std::size_t count, int threads) { sort_keys(keys, count, threads); }
const char* version() { return TBB_runtime_version(); }
}
