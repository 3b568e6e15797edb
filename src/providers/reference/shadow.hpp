#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

namespace kw::providers::reference {

/// Slots of one word for each cell of some memory. A page of it has cells as wide as its narrowest access so
/// far, and only the slots that it has needed. It does not keep the high bytes that are zero in a whole
/// plane.
class Shadow {
 public:
  static constexpr std::uint64_t page_bytes = 1024;
  static constexpr std::size_t slots = 8;
  /// Those from here on are kept only while a group runs.
  static constexpr std::size_t first_passing_slot = 5;

  class Page {
   public:
    /// The logarithm of a cell's bytes.
    [[nodiscard]] unsigned shift() const { return shift_; }

    /// 0 until it is set.
    [[nodiscard]] std::uint64_t get(std::size_t plane, std::size_t cell) const {
      const unsigned width = widths_[plane];
      if (width == 0) return 0;
      const std::uint8_t* from = &planes_[plane][cell * width];
      std::uint64_t word = 0;
      if (width == 4) {
        std::memcpy(&word, from, 4);
      } else {
        for (unsigned i = 0; i < width; ++i) word |= std::uint64_t{from[i]} << (8 * i);
      }
      return word;
    }

   private:
    friend Shadow;

    void put(std::size_t plane, std::size_t cell, std::uint64_t word) {
      const unsigned width = widths_[plane];
      std::uint8_t* to = &planes_[plane][cell * width];
      if (width == 4) {
        std::memcpy(to, &word, 4);
      } else {
        for (unsigned i = 0; i < width; ++i) to[i] = static_cast<std::uint8_t>(word >> (8 * i));
      }
    }
    /// Lays a plane out anew, for slots that are no narrower and cells that are no wider.
    void reshape(std::size_t plane, unsigned width, unsigned shift);

    // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would triple the size of a page that is never touched.
    std::array<std::unique_ptr<std::uint8_t[]>, slots> planes_;
    /// The bytes of a slot; 0 if there is no plane.
    std::array<std::uint8_t, slots> widths_{};
    std::uint8_t shift_ = 3;
    bool has_passing_slots_ = false;
  };

  Shadow(std::uint64_t bytes, bool is_shared) : is_shared(is_shared), pages_(bytes / page_bytes + 1) {}

  /// The page of that offset, with cells of at most 2^shift bytes.
  Page& page_at(std::uint64_t offset, unsigned shift) {
    Page& page = pages_[offset / page_bytes];
    if (page.shift_ > shift) refine(page, shift);
    return page;
  }

  /// The word is not 0.
  void set(Page& page, std::size_t plane, std::size_t cell, std::uint64_t word) {
    const unsigned width = page.widths_[plane];
    if (width < sizeof word && word >> (8 * width) != 0) make_room(page, plane, word);
    page.put(plane, cell, word);
  }

  void drop_passing_slots();

  /// Each group has this memory to itself.
  const bool is_shared;
  /// Some item acts on what an atomic or a volatile load finds in it.
  bool is_polled = false;

 private:
  static void refine(Page& page, unsigned shift);
  void make_room(Page& page, std::size_t plane, std::uint64_t word);

  std::vector<Page> pages_;
  std::vector<Page*> with_passing_slots_;
};

}  // namespace kw::providers::reference
