#include "cli/repack.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include <kernway/kernel/half.hpp>

namespace kw::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint64_t chunk_bytes = 1 << 20;

/// Tells where in memory each successive item of the file belongs.
class ItemCursor {
 public:
  ItemCursor(const Mapping& mapping, Order order) : mapping_(mapping) {
    std::uint64_t stride = product(mapping.type.shape);
    if (order == Order::c) {
      axes_.push_back({stride, 1});
      return;
    }
    for (const std::uint64_t extent : mapping.type.shape) {
      stride /= std::max<std::uint64_t>(extent, 1);
      if (extent > 1) axes_.push_back({extent, stride});
    }
  }

  std::uint64_t next() {
    const std::uint64_t per_block = mapping_.item_offsets.size();
    const std::uint64_t offset =
        per_block == 1 ? index_ * mapping_.block_size + mapping_.item_offsets[0]
                       : index_ / per_block * mapping_.block_size + mapping_.item_offsets[index_ % per_block];
    for (Axis& axis : axes_) {
      index_ += axis.stride;
      if (++axis.position < axis.extent) break;
      axis.position = 0;
      index_ -= axis.stride * axis.extent;
    }
    return offset;
  }

 private:
  struct Axis {
    std::uint64_t extent;
    std::uint64_t stride;
    std::uint64_t position = 0;
  };

  const Mapping& mapping_;
  std::vector<Axis> axes_;   ///< The one that varies fastest in the file comes first.
  std::uint64_t index_ = 0;  ///< In C order.
};

/// Whether the items, in C order, are one long piece.
bool is_contiguous(const Mapping& mapping) {
  const std::uint64_t item_size = mapping.type.dtype.size;
  return mapping.pieces.size() == 1 && mapping.pieces[0].size == item_size &&
         mapping.pieces[0].form != Piece::Form::bfloat16_as_float &&
         mapping.item_offsets.size() * item_size == mapping.block_size;
}

template <class Visit>
void for_each_chunk(const Mapping& mapping, Visit visit) {
  const std::uint64_t item_size = mapping.type.dtype.size;
  const std::uint64_t total = product(mapping.type.shape, item_size);
  if (total == 0) return;
  std::vector<std::byte> chunk(std::min(total, std::max(item_size, chunk_bytes / item_size * item_size)));
  for (std::uint64_t done = 0; done < total; done += chunk.size()) {
    visit(std::span(chunk).first(std::min<std::uint64_t>(chunk.size(), total - done)), done);
  }
}

void copy_in(const Piece& piece, const std::byte* from, std::byte* to, std::size_t size) {
  if (piece.form == Piece::Form::bfloat16_as_float) {
    std::array<std::byte, sizeof(float)> wide{};
    copy_in({.swap_width = piece.swap_width}, from, wide.data(), wide.size());
    const std::uint16_t bits = bfloat16(std::bit_cast<float>(wide)).bits();
    std::memcpy(to, &bits, sizeof bits);
  } else if (piece.form == Piece::Form::boolean) {
    // NumPy takes any byte but 0 for true; C++ knows only 1.
    std::transform(from, from + size, to, [](std::byte byte) { return std::byte{byte != std::byte{0}}; });
  } else if (piece.swap_width == 1) {
    std::memcpy(to, from, size);
  } else {
    for (std::size_t at = 0; at < size; at += piece.swap_width) {
      std::reverse_copy(from + at, from + at + piece.swap_width, to + at);
    }
  }
}

void copy_out(const Piece& piece, const std::byte* from, std::byte* to) {
  // A bfloat16 is the upper half of its float.
  const std::size_t skipped = piece.form == Piece::Form::bfloat16_as_float ? piece.size / 2 : 0;
  std::memcpy(to + skipped, from, piece.size - skipped);
}

}  // namespace

void unpack(const Mapping& mapping, Order order, const std::function<void(std::span<std::byte>)>& read,
            std::span<std::byte> memory) {
  ItemCursor cursor(mapping, order);
  for_each_chunk(mapping, [&](std::span<std::byte> chunk, std::uint64_t position) {
    read(chunk);
    if (order == Order::c && is_contiguous(mapping)) {
      copy_in(mapping.pieces[0], chunk.data(), &memory[position], chunk.size());
      return;
    }
    for (std::size_t item = 0; item < chunk.size(); item += mapping.type.dtype.size) {
      std::byte* target = memory.data() + cursor.next();
      for (const Piece& piece : mapping.pieces) {
        copy_in(piece, chunk.data() + item + piece.file_offset, target + piece.memory_offset, piece.size);
      }
    }
  });
}

void pack(const Mapping& mapping, std::span<const std::byte> memory,
          const std::function<void(std::span<const std::byte>)>& write) {
  ItemCursor cursor(mapping, Order::c);
  for_each_chunk(mapping, [&](std::span<std::byte> chunk, std::uint64_t position) {
    if (is_contiguous(mapping)) {
      write(memory.subspan(position, chunk.size()));
      return;
    }
    for (std::size_t item = 0; item < chunk.size(); item += mapping.type.dtype.size) {
      const std::byte* source = memory.data() + cursor.next();
      for (const Piece& piece : mapping.pieces) {
        copy_out(piece, source + piece.memory_offset, chunk.data() + item + piece.file_offset);
      }
    }
    write(chunk);
  });
}

}  // namespace kw::cli
