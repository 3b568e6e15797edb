#include "providers/reference/storage.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "ir/traits.hpp"

namespace kw::providers::reference {
namespace {

template <class T>
T load_as(const std::byte* from) {
  T value = 0;
  std::memcpy(&value, from, sizeof value);
  return value;
}

Area read_only(const void* data, std::uint64_t size) {
  // NOLINTNEXTLINE(*-const-cast): it is not writable.
  return {.data = static_cast<std::byte*>(const_cast<void*>(data)), .size = size};
}

}  // namespace

std::uint64_t load_word(const std::byte* from, unsigned size) {
  if (size == 4) return load_as<std::uint32_t>(from);
  if (size == 8) return load_as<std::uint64_t>(from);
  return size == 1 ? load_as<std::uint8_t>(from) : load_as<std::uint16_t>(from);
}

void store_word(std::byte* to, unsigned size, std::uint64_t word) {
  static_assert(std::endian::native == std::endian::little);
  // Each size that is known here becomes one instruction.
  if (size == 4) {
    std::memcpy(to, &word, 4);
  } else if (size == 8) {
    std::memcpy(to, &word, 8);
  } else {
    to[0] = static_cast<std::byte>(word);
    if (size == 2) to[1] = static_cast<std::byte>(word >> 8U);
  }
}

void Scratch::forget(std::uint64_t at, std::uint64_t size) {
  std::memset(data() + size_ + at, 0, size);
  if (!sources_.empty()) std::fill_n(sources_.data() + at, size, Source{});
}

Doubt Scratch::doubt_at(std::uint64_t at, unsigned size) const {
  const std::uint64_t bits = ~load_word(data() + size_ + at, size) & ~std::uint64_t{0} >> (64 - 8 * size);
  if (bits == 0 || sources_.empty()) return {bits};
  return {bits, sources_[at + static_cast<unsigned>(std::countr_zero(bits)) / 8]};
}

void Scratch::set_doubt(std::uint64_t at, unsigned size, Doubt doubt) {
  store_word(data() + size_ + at, size, ~doubt.bits);
  if (!doubt) return;
  sources_.resize(size_);
  std::fill_n(sources_.data() + at, size, doubt.source);
}

Storage::Storage(const Program& program, const Dispatch& dispatch, std::size_t lanes) {
  std::optional<Area> dynamic_shared;
  for (const ir::Object& object : program.kernel.objects) {
    Area& area = areas_.emplace_back();
    if (object.space == ir::Space::buffer) {
      const Binding& binding = dispatch.arguments[object.parameter];
      area.address = binding.place.memory + binding.place.offset;
      area.data =
          reinterpret_cast<std::byte*>(area.address);  // NOLINT(*-no-int-to-ptr): here it is an address.
      area.size = binding.length * program.kernel.parameters[object.parameter].layout.size;
    } else if (object.space == ir::Space::argument) {
      const std::span<const std::byte> value = dispatch.arguments[object.parameter].value;
      area = read_only(value.data(), value.size());
    } else if (object.space == ir::Space::constant) {
      area = read_only(object.bytes.data(), object.bytes.size());
    } else if (object.space == ir::Space::dynamic_shared) {
      if (!dynamic_shared) dynamic_shared = new_scratch(dispatch.dynamic_shared_bytes, 1, true);
      area = *dynamic_shared;
    } else {
      const bool is_shared = object.space == ir::Space::shared;
      area = new_scratch(object.size, is_shared ? 1 : lanes, is_shared);
    }
    area.length = area.size / object.element_size;
  }
  for (const AccessSite& site : program.accesses)
    areas_[site.op->object].is_writable |= ir::writes_memory(*site.op);
  shadow_buffers(program);
  for (const Instruction& instruction : program.code) {
    if (!instruction.polls) continue;
    if (Shadow* shadow = areas_[instruction.op->object].shadow) shadow->is_polled = true;
  }
}

Area Storage::new_scratch(std::uint64_t size, std::size_t copies, bool is_shared) {
  Scratch& scratch = scratches_.emplace_back(size * copies);
  return {.data = scratch.data(),
          .size = size,
          .stride = is_shared ? 0 : size,
          .is_writable = true,
          .scratch = &scratch,
          .shadow = is_shared ? &shadows_.emplace_back(size, true) : nullptr};
}

void Storage::shadow_buffers(const Program& program) {
  std::vector<Area*> buffers;
  for (std::size_t i = 0; i < areas_.size(); ++i) {
    if (program.kernel.objects[i].space == ir::Space::buffer && areas_[i].size != 0)
      buffers.push_back(&areas_[i]);
  }
  std::ranges::sort(buffers, {}, &Area::address);
  for (auto first = buffers.begin(); first != buffers.end();) {
    const std::uint64_t start = (*first)->address / sizeof(std::uint64_t) * sizeof(std::uint64_t);
    std::uint64_t end = (*first)->address + 1;
    auto last = first;
    for (; last != buffers.end() && (*last)->address < end; ++last)
      end = std::max(end, (*last)->address + (*last)->size);
    if (std::any_of(first, last, [](const Area* area) { return area->is_writable; })) {
      Shadow& shadow = shadows_.emplace_back(end - start, false);
      std::for_each(first, last, [&](Area* area) {
        area->shadow = &shadow;
        area->shadow_start = area->address - start;
      });
    }
    first = last;
  }
}

void Storage::begin_group() {
  for (Scratch& scratch : scratches_) scratch.forget();
  drop_passing_slots();
}

void Storage::drop_passing_slots() {
  for (Shadow& shadow : shadows_) shadow.drop_passing_slots();
}

}  // namespace kw::providers::reference
