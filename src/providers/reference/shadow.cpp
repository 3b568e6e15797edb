#include "providers/reference/shadow.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace kw::providers::reference {

void Shadow::Page::reshape(std::size_t plane, unsigned width, unsigned shift) {
  const std::size_t cells = page_bytes >> shift;
  auto bytes = std::make_unique<std::uint8_t[]>(cells * width);  // NOLINT(*-avoid-c-arrays)
  const unsigned old_width = widths_.at(plane);
  for (std::size_t cell = 0; old_width != 0 && cell < cells; ++cell)
    std::copy_n(&planes_.at(plane)[(cell >> (shift_ - shift)) * old_width], old_width, &bytes[cell * width]);
  planes_.at(plane) = std::move(bytes);
  widths_.at(plane) = static_cast<std::uint8_t>(width);
}

void Shadow::refine(Page& page, unsigned shift) {
  for (std::size_t plane = 0; plane < slots; ++plane) {
    if (const unsigned width = page.widths_.at(plane); width != 0) page.reshape(plane, width, shift);
  }
  page.shift_ = static_cast<std::uint8_t>(shift);
}

void Shadow::make_room(Page& page, std::size_t plane, std::uint64_t word) {
  static_assert(std::endian::native == std::endian::little);
  const auto needed = static_cast<unsigned>(std::bit_width(word) + 7) / 8;
  // Four bytes are the quickest, and cells of that size can afford them.
  page.reshape(plane, std::max(needed, page.shift_ >= 2 ? 4U : 1U), page.shift_);
  if (plane >= first_passing_slot && !is_shared && !std::exchange(page.has_passing_slots_, true))
    with_passing_slots_.push_back(&page);
}

void Shadow::drop_passing_slots() {
  for (Page* page : with_passing_slots_) {
    for (std::size_t plane = first_passing_slot; plane < slots; ++plane) {
      page->planes_.at(plane).reset();
      page->widths_.at(plane) = 0;
    }
    page->has_passing_slots_ = false;
  }
  with_passing_slots_.clear();
}

}  // namespace kw::providers::reference
