#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include <kernway/grains/options.hpp>
#include <kernway/grains/stamp.hpp>

#include "grains/schema.hpp"

namespace kw::detail {

/// Who hears the events of one grain type. Any thread may use it.
class Subscribers {
 public:
  struct Subscriber {
    std::uint32_t kind;
    std::function<void(std::span<const std::byte> key, std::span<const std::byte> event, Stamp)> call;
  };
  using List = std::vector<std::shared_ptr<Subscriber>>;

  void add(Subscriber subscriber) {
    const std::lock_guard lock(mutex_);
    if (is_closed_) return;
    list_.push_back(std::make_shared<Subscriber>(std::move(subscriber)));
    has_any_ = true;
  }
  /// Drops them, and later ones too. One that holds a handle to its own silo would keep that for ever.
  void clear() {
    List dropped;
    const std::lock_guard lock(mutex_);
    dropped.swap(list_);
    is_closed_ = true;
  }

  [[nodiscard]] bool has_any() const { return has_any_; }
  [[nodiscard]] List list() const {
    const std::lock_guard lock(mutex_);
    return list_;
  }

 private:
  mutable std::mutex mutex_;
  List list_;
  bool is_closed_ = false;
  std::atomic<bool> has_any_ = false;
};

/// Passes failures to the user's function, or prints the first few. One thread at a time uses it.
class FailureReporter {
 public:
  explicit FailureReporter(std::function<void(const GrainFailure&)> on_failure)
      : on_failure_(std::move(on_failure)) {}

  void report(const GrainFailure& failure);

 private:
  std::function<void(const GrainFailure&)> on_failure_;
  int printed_ = 0;
};

/// Those that are for this kind of event. What they throw is reported.
void call_each(const Subscribers::List& subscribers, const Schema& schema, std::uint32_t kind,
               std::span<const Word> key, std::span<const Word> event, Stamp stamp,
               FailureReporter& failures);

}  // namespace kw::detail
