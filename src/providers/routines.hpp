// The launches that a vendor's library may run in a kernel's place. Each kernel's own body computes the same,
// so a provider is free to run that instead, even after the library has failed midway.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include <kernway/providers/provider.hpp>

#include "ir/module.hpp"

namespace kw::providers {

/// The libraries count in an int.
inline constexpr std::uint64_t largest_library_size = INT32_MAX;

/// `c = a * b`, all row-major, with no size of 0.
struct MatrixProduct {
  /// Empty unless the dispatch is a whole launch of matmul_by_library that fits a library's sizes.
  static std::optional<MatrixProduct> of(const ir::Function& kernel, const Dispatch& dispatch);

  [[nodiscard]] int a_stride() const { return transpose_a ? rows : depth; }
  [[nodiscard]] int b_stride() const { return transpose_b ? depth : columns; }

  DataType input;
  DataType output;
  Place a, b, c;
  int rows, columns, depth;
  bool transpose_a, transpose_b;
};

/// Of consecutive runs of complex numbers, out of place and unscaled.
struct FourierTransform {
  /// Empty unless the dispatch is a whole launch of fft_by_library that fits a library's sizes.
  static std::optional<FourierTransform> of(const ir::Function& kernel, const Dispatch& dispatch);

  /// Of a real or an imaginary part.
  DataType type;
  Place input, output;
  int length, count;
  bool is_inverse;
};

enum class LibraryUse : std::uint8_t { never, where_better, wherever_possible };

/// What KERNWAY_LIBRARIES says of the library. Throws kw::Error if the variable is malformed.
LibraryUse use_of_library(std::string_view name);

/// Opens a library once. It has no lock, since one held around the dynamic loader could deadlock with it, or
/// with fork, and no destructor, since a launch may come at exit.
template <class Library>
class OnDemand {
 public:
  /// Null if the library's constructor throws kw::Error.
  template <class... Arguments>
  const Library* get(const Arguments&... arguments) {
    const std::optional<Library>* known = known_;
    if (known == nullptr) {
      auto fresh = std::make_unique<std::optional<Library>>();
      try {
        fresh->emplace(arguments...);
      } catch (const Error&) {  // NOLINT(*-empty-catch): Kernway's own kernels do the work.
      }
      if (known_.compare_exchange_strong(known, fresh.get())) known = fresh.release();
    }
    return *known ? &**known : nullptr;
  }

 private:
  std::atomic<const std::optional<Library>*> known_ = nullptr;
};

}  // namespace kw::providers
