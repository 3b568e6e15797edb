#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/shared_library.hpp"
#include "providers/cuda/context.hpp"
#include "providers/cuda/cufile_api.hpp"

namespace kw::providers::cuda {

/// GPUDirect Storage. It is never closed, since other libraries in the process share it. Any thread may use
/// it.
class CuFile {
 public:
  /// Throws kw::UnsupportedError, saying why, if the bytes cannot go that way. Some may have been written.
  void read(const Context& context, const std::string& path, std::uint64_t offset, api::Address to,
            std::uint64_t bytes);

 private:
  void start(const Context& context);
  void open_library();

  std::mutex mutex_;
  std::optional<SharedLibrary> library_;
  /// Why it did not start; empty if it did. Starting is too slow to be tried for each file.
  std::optional<std::string> defect_;
  std::set<api::Device> retained_;
  cufile_api::HandleRegister* register_ = nullptr;
  cufile_api::HandleDeregister* deregister_ = nullptr;
  cufile_api::Read* read_ = nullptr;
};

}  // namespace kw::providers::cuda
