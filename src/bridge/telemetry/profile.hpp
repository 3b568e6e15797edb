#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>

namespace kw::detail {

/// Keeps the latest launches and incidents.
class Profile {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// Its strings must outlive the profile.
  struct Record {
    std::string_view name;
    std::string_view device;
    Time finished;
    /// Null for an incident, which has none of the fields below.
    const char* outcome = nullptr;
    Time submitted{};
    std::chrono::nanoseconds duration{};
    std::uint64_t attempts = 0;
  };

  explicit Profile(std::size_t capacity) : capacity_(capacity) {}

  void add(const Record& record);
  /// In Chrome's trace event format.
  [[nodiscard]] std::string to_json() const;

 private:
  const std::size_t capacity_;
  const Time origin_ = std::chrono::steady_clock::now();
  mutable std::mutex mutex_;
  std::deque<Record> records_;
  std::uint64_t dropped_ = 0;
};

}  // namespace kw::detail
