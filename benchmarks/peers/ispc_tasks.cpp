// ISPC leaves its tasks to the application. These run on OpenMP's threads, one launch at a time.
#include <omp.h>

#include <cstdint>
#include <cstdlib>

using Task = void (*)(void* data, int thread, int threads, int task, int tasks, int x, int y, int z,
                      int count_x, int count_y, int count_z);

extern "C" void* ISPCAlloc(void** handle, std::int64_t size, std::int32_t alignment) {
  return *handle = std::aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
}

extern "C" void ISPCLaunch(void** /*handle*/, void* function, void* data, int count, int /*one*/,
                           int /*one*/) {
#pragma omp parallel for schedule(dynamic)
  for (int task = 0; task < count; ++task) {
    reinterpret_cast<Task>(function)(data, omp_get_thread_num(), omp_get_num_threads(), task, count, task, 0,
                                     0, count, 1, 1);
  }
}

extern "C" void ISPCSync(void* handle) { std::free(handle); }
