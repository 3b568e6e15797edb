// What OpenCL's error codes mean.
#pragma once

#include <string>

#include "providers/opencl/api.hpp"

namespace kw::providers::opencl {

enum class Meaning : std::uint8_t {
  out_of_memory,
  out_of_resources,
  unsupported,  ///< The device cannot do this, but another may.
  transient,
  misuse,  ///< The call was wrong, so a retry is of no use.
  lost,
};

/// A vendor's own code counts as transient. Whether the device survived it is a matter for a test.
Meaning meaning_of(cl_int status);

/// Such as "CL_OUT_OF_RESOURCES (-5)".
std::string spell(cl_int status);

}  // namespace kw::providers::opencl
