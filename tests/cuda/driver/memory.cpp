#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "machine.hpp"

namespace test_driver::calls {
namespace {

/// Fresh memory holds rubbish. Past this much it is left untouched, so that a huge block costs nothing.
constexpr std::uint64_t most_rubbish = 16 << 20;

char* allocate_block(const Block& block) {
  wait_for_resident_kernels();
  require(block.size != 0, invalid_value, "a block cannot be empty");
  void* place =
      ::mmap(nullptr, block.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (place == MAP_FAILED) throw Refusal{out_of_memory};
  std::memset(place, 0xcd, std::min(block.size, most_rubbish));
  machine().blocks[reinterpret_cast<std::uintptr_t>(place)] = block;
  return static_cast<char*>(place);
}

/// Work that is still queued finds the block gone.
void free_block(std::uintptr_t place, bool is_pinned) {
  wait_for_resident_kernels();
  const auto found = machine().blocks.find(place);
  require(found != machine().blocks.end() && found->second.is_pinned == is_pinned, invalid_value,
          "that is no live block");
  require(!machine().contexts().empty() && machine().contexts().back() == found->second.card, invalid_context,
          "the block's context is not current");
  if (!is_pinned) found->second.card->used_bytes -= found->second.size;
  ::munmap(reinterpret_cast<void*>(place), found->second.size);
  machine().blocks.erase(found);
}

bool is_pinned(const void* place, std::size_t size) {
  const auto* block = machine().block_of(reinterpret_cast<std::uintptr_t>(place), size);
  return block != nullptr && block->second.is_pinned;
}

void enqueue(Stream stream, std::function<void()> work) {
  machine().get<test_driver::Stream>(stream)->operations.push_back({nullptr, std::move(work)});
}

void copy_between(Address to, const Card& to_card, Address from, const Card& from_card, std::size_t size,
                  Stream stream) {
  const char* target = on_card(to, size, to_card);
  const char* source = on_card(from, size, from_card);
  require(target >= source + size || source >= target + size, invalid_value, "the ranges overlap");
  enqueue(stream, [=, &to_card, &from_card] {
    std::memcpy(on_card(to, size, to_card), on_card(from, size, from_card), size);
  });
}

}  // namespace

void mem_get_info(std::size_t* free, std::size_t* total) {
  *total = machine().settings.memory_bytes;
  *free = *total - machine().current().used_bytes;
}

void mem_alloc(Address* address, std::size_t size) {
  Card& card = machine().current();
  if (size > machine().settings.memory_bytes - card.used_bytes) throw Refusal{out_of_memory};
  *address = reinterpret_cast<Address>(allocate_block({size, &card})) | device_tag;
  card.used_bytes += size;
}

void mem_free(Address address) { free_block(address ^ device_tag, false); }

void mem_host_alloc(void** place, std::size_t size, unsigned flags) {
  *place = allocate_block({size, &machine().current(), true, (flags & 2) != 0});
}

void mem_free_host(void* place) { free_block(reinterpret_cast<std::uintptr_t>(place), true); }

void mem_host_get_device_pointer(Address* address, void* place, unsigned flags) {
  machine().current();
  const auto* block = machine().block_of(reinterpret_cast<std::uintptr_t>(place), 1);
  require(flags == 0 && block != nullptr && block->second.is_mapped, invalid_value,
          "that memory is not mapped");
  *address = reinterpret_cast<Address>(place) | device_tag;
}

void memcpy_to_device(Address to, const void* from, std::size_t size, Stream stream) {
  const Card& card = machine().current();
  on_card(to, size, card);
  if (is_pinned(from, size)) {
    enqueue(stream, [=, &card] {
      require(is_pinned(from, size), illegal_address, "pinned memory was freed under a copy");
      std::memcpy(on_card(to, size, card), from, size);
    });
    return;
  }
  // From pageable memory CUDA takes the bytes at once, but delivers them in the stream's order.
  enqueue(stream, [=, &card, bytes = std::string(static_cast<const char*>(from), size)] {
    bytes.copy(on_card(to, size, card), size);
  });
}

void memcpy_to_host(void* to, Address from, std::size_t size, Stream stream) {
  const Card& card = machine().current();
  on_card(from, size, card);
  const bool was_pinned = is_pinned(to, size);
  enqueue(stream, [=, &card] {
    require(was_pinned == is_pinned(to, size), illegal_address, "pinned memory was freed under a copy");
    std::memcpy(to, on_card(from, size, card), size);
  });
}

void memcpy_on_device(Address to, Address from, std::size_t size, Stream stream) {
  copy_between(to, machine().current(), from, machine().current(), size, stream);
}

void memcpy_peer(Address to, Context to_context, Address from, Context from_context, std::size_t size,
                 Stream stream) {
  machine().current();
  copy_between(to, machine().card(to_context), from, machine().card(from_context), size, stream);
}

void memset(Address place, unsigned char value, std::size_t size, Stream stream) {
  const Card& card = machine().current();
  on_card(place, size, card);
  enqueue(stream, [=, &card] { std::memset(on_card(place, size, card), value, size); });
}

}  // namespace test_driver::calls
