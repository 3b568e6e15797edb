#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/cache.hpp"

namespace kw::detail {

/// Remembers, between processes, which hardware this machine's OpenCL drivers offer, as hardware_of() names
/// it. Loading a driver to find out can take longer than all the rest of a program's start. Any thread may
/// use it.
class OpenClMemo {
 public:
  /// Looks at all that decides what OpenCL offers, without loading it.
  OpenClMemo();

  /// Whether it is known that OpenCL offers nothing but some of this hardware.
  [[nodiscard]] bool offers_only(const std::set<std::string>& hardware) const;

  /// Only the first call has an effect.
  void remember(const std::set<std::string>& hardware);

 private:
  const cache::Key key_;
  const std::optional<std::string> stored_;
  std::once_flag remembered_;
};

}  // namespace kw::detail
