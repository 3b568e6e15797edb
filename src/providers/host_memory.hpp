#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace kw::providers {

class SharedPages;

/// Owns zeroed, aligned bytes. A large block takes physical memory only where it is touched.
class HostMemory {
 public:
  HostMemory() = default;
  /// `alignment` is a power of two. Throws kw::OutOfMemoryError if the machine cannot give that much.
  HostMemory(std::size_t size, std::size_t alignment);

  /// For bytes that kernels work on. Where a GPU may map them, they take whole pages.
  static HostMemory for_kernels(std::size_t size, std::size_t alignment);
  static HostMemory copy_of(std::span<const std::byte> bytes);
  /// Owns nothing.
  static HostMemory borrowing(std::span<std::byte> bytes);

  /// Throws kw::OutOfMemoryError if the size is more than this process could ever use.
  static void check_size(std::size_t size);

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct Release {
    std::size_t mapped_bytes;  ///< 0 for a block from the heap.
    void operator()(void* block) const;
  };

  std::unique_ptr<void, Release> block_;
  /// In the place of `block_`.
  std::shared_ptr<SharedPages> pages_;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace kw::providers
