#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <vector>

#include <kernway/grains/options.hpp>
#include <kernway/grains/records.hpp>

#include "grains/promise.hpp"

namespace kw::detail {

class Population;

/// What turns have left for the host, in order.
struct Outputs {
  struct Event {
    Population* source;
    Stamp stamp;
    std::uint32_t kind;
    /// Of its key and its value, in `event_words`.
    std::uint32_t words;
  };

  /// Each has its outcome, and only has to be released.
  std::vector<std::shared_ptr<Promise>> replies;
  std::vector<Event> events;
  std::vector<Word> event_words;
  std::vector<GrainFailure> failures;
  /// Released after all the rest.
  std::vector<std::shared_ptr<Promise>> flushes;

  [[nodiscard]] std::int64_t size() const {
    return static_cast<std::int64_t>(replies.size() + events.size() + failures.size() + flushes.size());
  }
  [[nodiscard]] bool is_awaited() const { return !replies.empty() || !flushes.empty(); }

  /// Fails the replies and the flushes.
  void fail_waiters(const std::exception_ptr& error) {
    for (auto* promises : {&replies, &flushes}) {
      for (const std::shared_ptr<Promise>& promise : *promises) promise->fail(error);
      promises->clear();
    }
  }
};

}  // namespace kw::detail
