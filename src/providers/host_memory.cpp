#include "providers/host_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

#include "platform/descriptor.hpp"
#include "platform/machine.hpp"
#include "providers/cpu/host.hpp"
#include "providers/shared_pages.hpp"

namespace kw::providers {
namespace {

// Below this the heap is quicker, since it reuses pages that are already mapped.
constexpr std::size_t map_from = std::size_t{4} << 20;
// Memory that need not be zeroed pays to take from the heap for as long as glibc keeps freed blocks.
constexpr std::size_t heap_reuses_up_to = std::size_t{32} << 20;
constexpr std::size_t huge_page = std::size_t{2} << 20;

}  // namespace

void HostMemory::check_size(std::size_t size) {
  // The system would promise more than a cgroup allows, and kill the process when it was touched.
  if (size >= map_from && size > cpu::usable_memory()) {
    throw OutOfMemoryError(fmt::format("cannot allocate {} bytes: this process may use {} bytes of memory",
                                       size, cpu::usable_memory()));
  }
}

HostMemory::HostMemory(std::size_t size, std::size_t alignment) : size_(size) {
  if (size == 0) return;
  check_size(size);
  // The system gives huge pages only where a whole, aligned one fits.
  if (size >= map_from) alignment = std::max(alignment, huge_page);
  std::size_t room = size + alignment - 1;
  if (size < map_from) {
    block_ = {std::calloc(room, 1), Release{0}};
  } else if (void* block = ::mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
             block != MAP_FAILED) {
    block_ = {block, Release{room}};
  }
  if (!block_) throw OutOfMemoryError(fmt::format("cannot allocate {} bytes: {}", size, system_message()));
  void* start = block_.get();
  data_ = static_cast<std::byte*>(std::align(alignment, size, start, room));
  if (size >= map_from) platform::prefer_huge_pages(data_, size);
}

HostMemory HostMemory::for_kernels(std::size_t size, std::size_t alignment) {
  if (size == 0 || !SharedPages::are_wanted()) return {size, alignment};
  check_size(size);
  HostMemory memory;
  memory.pages_ = SharedPages::make(size, alignment);
  memory.data_ = memory.pages_->pages().data();
  memory.size_ = size;
  return memory;
}

HostMemory HostMemory::copy_of(std::span<const std::byte> bytes) {
  HostMemory copy;
  if (bytes.size() >= heap_reuses_up_to) {
    copy = HostMemory(bytes.size(), 1);
  } else {
    copy.block_ = {std::malloc(bytes.size()), Release{0}};
    if (!copy.block_)
      throw OutOfMemoryError(fmt::format("cannot allocate {} bytes: {}", bytes.size(), system_message()));
    copy.data_ = static_cast<std::byte*>(copy.block_.get());
    copy.size_ = bytes.size();
  }
  std::memcpy(copy.data_, bytes.data(), bytes.size());
  return copy;
}

HostMemory HostMemory::borrowing(std::span<std::byte> bytes) {
  HostMemory memory;
  memory.data_ = bytes.data();
  memory.size_ = bytes.size();
  return memory;
}

void HostMemory::Release::operator()(void* block) const {
  if (mapped_bytes == 0) {
    std::free(block);
  } else {
    ::munmap(block, mapped_bytes);
  }
}

}  // namespace kw::providers
