#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <kernway/grains/ring_records.hpp>

#include "grains/ring/ring_letter.hpp"

namespace kw::detail {

/// The host's end of the streams that ring_records.hpp describes. One thread at a time uses it.
class RingMailbox {
 public:
  /// Empties the streams, so no kernel may be running.
  RingMailbox(const RingShape& shape, std::span<Word> memory);

  /// Fewer than `ring_window` results are outstanding.
  void post(const RingLetter& letter);

  /// If the next result has arrived whole, changes the state as its turn did, and returns its actions. They
  /// last until the next call.
  std::optional<std::span<const Word>> fetch(std::span<Word> state);

 private:
  const RingShape shape_;
  const RingStream requests_;
  const RingStream results_;
  const std::span<Word> memory_;
  std::uint64_t next_request_ = 0;
  std::uint64_t next_result_ = 0;
  std::vector<Word> pieces_;
};

}  // namespace kw::detail
