#pragma once

#include <array>
#include <mutex>
#include <set>
#include <vector>

#include "providers/isolation/worker.hpp"

namespace kw::providers::isolation {

/// A module that is loaded in a worker.
class RemoteCode final : public Code {
 public:
  RemoteCode(Worker& worker, const Module& module);
  RemoteCode(const RemoteCode&) = delete;
  RemoteCode& operator=(const RemoteCode&) = delete;
  ~RemoteCode() override;

  static const RemoteCode& of(const Dispatch& dispatch) {
    return static_cast<const RemoteCode&>(*dispatch.code);
  }

  [[nodiscard]] Handle handle() const { return handle_; }
  [[nodiscard]] const Sites& sites(std::size_t kernel) const { return sites_.at(kernel); }

  /// Asks the worker only about a dispatch unlike those that it has accepted. It prepares each launch again,
  /// so a refusal that is missed here still ends that launch.
  void prepare(const Dispatch& dispatch) const;

 private:
  /// The kernel, the shared bytes, the group size, the magnitude of each count of items, and the same of a
  /// window's start and size.
  using Likeness = std::array<std::uint64_t, 10>;

  Worker& worker_;
  const std::vector<Sites> sites_;
  const Handle handle_;
  mutable std::mutex mutex_;
  mutable std::set<Likeness> accepted_;
};

}  // namespace kw::providers::isolation
