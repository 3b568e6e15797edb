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
  static constexpr std::size_t capacity = 100'000;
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

  void add(const Record& record);
  /// In Chrome's trace event format.
  [[nodiscard]] std::string to_json() const;

 private:
  const Time origin_ = std::chrono::steady_clock::now();
  mutable std::mutex mutex_;
  std::deque<Record> records_;
  std::uint64_t dropped_ = 0;
};

}  // namespace kw::detail
