#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>

#include "grains/directory.hpp"
#include "grains/population.hpp"
#include "grains/ring/ring_letter.hpp"

namespace kw::detail {

/// A ring's way through the silo's inbox, and what it knows of messages for its grains that are there. The
/// loop gets no letter that could overtake one of those. One thread at a time uses it.
class RingDetour {
 public:
  RingDetour(Population& population, const Directory& keys) : population_(population), keys_(keys) {}

  /// Something has gone into the inbox that no marker follows. At first anything may have.
  bool is_unmarked = true;
  std::uint64_t letters_so_far = 0;

  /// It does not wait. If the silo has ended, an ask fails.
  void send(const RingLetter& letter);

  /// Has `passed` called on the silo's thread once all that is in the inbox has run. That must call unmark().
  void mark(std::function<void()> passed);
  void unmark() { marked_.reset(); }
  [[nodiscard]] bool is_marked() const { return marked_.has_value(); }

  /// Of the letters that are not known to have run.
  [[nodiscard]] std::size_t size() const { return (marked_ ? marked_->count : 0) + unmarked_.count; }
  [[nodiscard]] bool has_unmarked_letters() const { return unmarked_.count > 0; }
  /// The lowest of theirs, or the highest there is.
  [[nodiscard]] std::uint64_t first_number() const {
    return std::min(marked_.value_or(Letters()).first_number, unmarked_.first_number);
  }

 private:
  struct Letters {
    std::size_t count = 0;
    std::uint64_t first_number = ~std::uint64_t{0};
  };

  Population& population_;
  const Directory& keys_;
  std::optional<Letters> marked_;
  Letters unmarked_;
};

}  // namespace kw::detail
