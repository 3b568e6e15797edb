#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "grains/post/letter.hpp"

namespace kw::detail {

struct ProducerState {
  ProducerState(const void* owner, std::string name, std::uint64_t last)
      : owner(owner), name(std::move(name)), admitted(last), durable(last), begun(last) {}

  /// A silo's engine, or a cluster's client.
  const void* const owner;
  const std::string name;
  std::atomic<std::uint64_t> admitted;
  std::atomic<std::uint64_t> durable;
  /// The last number that a checkpoint would account for. For the silo's thread.
  std::uint64_t begun;
};

struct ProducerMark {
  ProducerState* producer;
  std::uint64_t number;
};

/// Letters in order, either all from callers or all from the silo itself.
struct Parcel {
  /// It holds the longest letter, and is small enough for the heap to reuse.
  static constexpr std::size_t usual_words = 8192;

  std::vector<Word> words;
  /// Where the first letter that still waits begins.
  std::size_t next = 0;
  bool is_from_callers = false;

  /// The rest is for callers' parcels.
  std::int64_t letters = 0;
  std::uint16_t wave = 0;
  std::vector<ProducerMark> marks;
  std::vector<std::shared_ptr<Promise>> promises;
  /// From then on its marks count, so a checkpoint must store the letters that wait.
  bool is_begun = false;

  [[nodiscard]] std::span<const Word> waiting() const { return std::span(words).subspan(next); }
};

}  // namespace kw::detail
