#include <kernway/providers/capabilities.hpp>

namespace kw {

std::string_view to_string(DeviceType type) {
  constexpr std::array names{"cpu", "gpu", "accelerator"};
  return names.at(static_cast<std::size_t>(type));
}

std::string_view to_string(Feature feature) {
  constexpr std::array names{"double_precision", "half_precision", "atomics",        "local_memory",
                             "images",           "images_3d",      "unified_memory", "dynamic_parallelism",
                             "tensor_cores"};
  return names.at(static_cast<std::size_t>(feature));
}

std::string_view to_string(DataType type) {
  constexpr std::array names{"int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"};
  return names.at(static_cast<std::size_t>(type));
}

}  // namespace kw
