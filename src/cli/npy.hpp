// NumPy's .npy format, versions 1.0 to 3.0.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>

#include "cli/mapping.hpp"
#include "cli/repack.hpp"

namespace kw::cli {

/// Its errors speak of the file as "it", for the caller to put a name in front.
class NpyReader {
 public:
  /// Reads the header and, unless the file is a pipe, checks that its size agrees.
  explicit NpyReader(const std::filesystem::path& path);

  [[nodiscard]] const ArrayType& type() const { return type_; }
  [[nodiscard]] bool can_read_again() const { return is_seekable_; }

  void read(const Mapping& mapping, std::span<std::byte> memory);

 private:
  std::string read_up_to(std::size_t size);
  void read_header();
  void check_data_size(std::uint64_t found) const;

  std::ifstream file_;
  bool is_seekable_ = false;
  ArrayType type_;
  Order order_ = Order::c;
  std::uint64_t data_offset_ = 0;
};

/// What precedes the items that `pack` gives.
std::string npy_header(const ArrayType& type);

}  // namespace kw::cli
