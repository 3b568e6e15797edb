// Hand-written CUDA, launched by bare driver calls.
#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "providers/cuda/context.hpp"
#include "workloads.hpp"

namespace bench {

namespace cuda = kw::providers::cuda;

/// Throws if the program fails.
std::string output_of(const std::vector<std::string>& command);

/// Among the driver's devices.
std::size_t index_of(const kw::Device& device);

/// peer.cu, built by nvcc for one device.
class NativeModule {
 public:
  NativeModule(const std::filesystem::path& source, std::size_t device_index);

  /// The line in which nvcc gives its version.
  [[nodiscard]] const std::string& compiler() const { return compiler_; }

 private:
  friend class NativeLaunch;

  cuda::Driver driver_;
  cuda::Context context_;
  std::string compiler_;
  cuda::Owned<cuda::api::Stream> stream_;
  cuda::Owned<cuda::api::Module> module_;
};

/// One workload, with its own copies of the buffers as they are now.
class NativeLaunch {
 public:
  NativeLaunch(const NativeModule& module, const Workload& workload, const Contest& contest);

  /// These return when the device has finished.
  void run(std::size_t launches);
  /// Overwrites the output with the first buffer, which is as long.
  void copy_first_buffer(std::size_t copies) const;

  /// Gives the contest's output what this one holds.
  void fetch_output();

  /// Of the next runs, in one group.
  void set_items(unsigned items);

 private:
  const NativeModule& module_;
  std::vector<Operand> operands_;
  cuda::api::Function function_ = nullptr;
  std::array<unsigned, 2> grid_{};
  std::array<unsigned, 2> block_{};
  int items_along_x_ = 0;
  std::vector<cuda::Owned<cuda::api::Address>> buffers_;
  std::vector<cuda::api::Address> addresses_;
  std::vector<void*> parameters_;
};

}  // namespace bench
