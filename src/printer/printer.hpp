// Prints lowered kernels as source for a GPU's own compiler. It needs no LLVM, so providers call it at run
// time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/module.hpp"

namespace kw::printer {

enum class Dialect : std::uint8_t { cuda, opencl };

/// One parameter of a printed kernel. device_abi.hpp has the structs.
struct Slot {
  enum class Kind : std::uint8_t {
    buffer,         ///< In CUDA the first element's address; in OpenCL the block. May be null if it is empty.
    buffer_offset,  ///< OpenCL only: 8 bytes, the first element's place in the block, in bytes.
    buffer_length,  ///< 8 bytes, in elements.
    value,          ///< The argument's bytes.
    spilled_values,  ///< Device memory that holds PrintedKernel::spills.
    constants,       ///< Device memory that holds PrintedKernel::constants.
    dynamic_shared,  ///< OpenCL only: local memory of the launch's size, rounded up to 64 and at least 64.
    launch,          ///< An abi::Launch, by value.
    reports,         ///< Device memory: an array of abi::Report, of which Launch::report picks one.
    alarms,          ///< CUDA only: mapped host memory, a 32-bit word for each report. A fault sets it to 1.
    print_log,       ///< Device memory: an abi::PrintLog and its words.
  };

  Kind kind;
  std::uint32_t parameter = ir::none;  ///< Of the first four kinds.
};

/// A value that does not fit among the parameters.
struct Spill {
  std::uint32_t parameter;
  std::uint64_t offset;
};

struct PrintedKernel {
  std::string entry;  ///< The function's name, which is also its symbol.
  std::vector<Slot> slots;
  std::vector<Spill> spills;
  std::uint64_t spilled_bytes = 0;
  /// Tables too large for constant memory.
  std::string constants;
  /// CUDA only: to be added to the launch's dynamic shared memory, for arrays past the limit on static ones.
  std::uint64_t extra_shared_bytes = 0;
  /// What the printed code has room for; the device may allow fewer.
  std::uint64_t max_group_items = 0;
  /// If not 0, one item of the device runs a whole group, which may have up to this many.
  std::uint64_t serial_items = 0;
};

struct Source {
  std::string text;
  /// For NVRTC or clBuildProgram. They follow the math mode, and name no architecture.
  std::vector<std::string> options;
  std::vector<PrintedKernel> kernels;  ///< In the order asked for.
};

/// The most shared memory that printed code uses beyond ir::Requirements::shared_bytes and the launch's,
/// unless it emulates subgroups.
inline constexpr std::uint64_t reserved_shared_bytes = 256;

/// `kernels` are places in the module. The text includes no header, and depends on nothing but the arguments.
///
/// `serial_stack_bytes` is for an OpenCL driver whose barriers cannot be trusted. If it is not 0, a kernel
/// with barriers loops over its group's items, and keeps their variables in up to so much private memory.
Source print(const ir::Module& module, std::span<const std::size_t> kernels, Dialect dialect,
             std::uint64_t serial_stack_bytes = 0);

}  // namespace kw::printer
