#pragma once

#include <memory>

#include "providers/cpu/thread_pool.hpp"
#include "providers/routines.hpp"

namespace kw::providers::cpu {

/// Whether OpenBLAS is to multiply matrices of that type. The first call may open it.
bool uses_openblas(DataType type);

/// Runs the product on up to `threads` of the pool's. Null unless OpenBLAS is to do it.
std::unique_ptr<Job> openblas_job(const MatrixProduct& product, Observer& observer, unsigned threads,
                                  bool timed);

}  // namespace kw::providers::cpu
