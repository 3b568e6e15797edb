#pragma once

#include <vector>

#include <kernway/providers/provider.hpp>

namespace kw::detail {

class QueueState;

/// A command's place in its queue.
struct Fence {
  QueueState* queue = nullptr;
  providers::Ticket ticket = 0;

  /// Whether the command has retired, so that its outcome is known. The device is not asked.
  [[nodiscard]] bool passed() const;
  /// Call it without the runtime's lock.
  void wait() const;

  friend bool operator==(const Fence&, const Fence&) = default;
};

/// The latest fence of each queue, in an order that makes equal sets compare equal.
class Fences {
 public:
  void add(const Fence& fence);
  void add(const Fences& fences);
  void drop_passed();
  void clear() { fences_.clear(); }

  [[nodiscard]] bool covers(const Fence& fence) const;
  [[nodiscard]] bool passed() const;
  /// Call it without the runtime's lock.
  void wait() const;

  [[nodiscard]] auto begin() const { return fences_.begin(); }
  [[nodiscard]] auto end() const { return fences_.end(); }

  friend bool operator==(const Fences&, const Fences&) = default;

 private:
  std::vector<Fence> fences_;
};

}  // namespace kw::detail
