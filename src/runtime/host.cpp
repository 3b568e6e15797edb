#include <kernway/host.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ir/groups.hpp"
#include "runtime/fiber.hpp"
#include "runtime/host_subgroups.hpp"

namespace kw {
namespace {

using Position = std::array<std::size_t, 3>;

Extent group_of(const LaunchShape& shape) {
  const Extent& group = shape.group;
  if (shape.items.dimensions() == 0) throw Error("the launch gives no number of items");
  if (group[0] == 0 || group[1] == 0 || group[2] == 0) throw Error("a group cannot have a size of 0");
  if (group.dimensions() != 0) return group;
  const auto [x, y, z] = ir::default_group(shape.items.dimensions());
  return {x, y, z};
}

/// Steps x first. Returns false after the last position.
bool advance(Position& position, const Position& limits) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (++position[axis] < limits[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

/// Items run on the caller's stack until one of them has to wait. That one stays there and drives the
/// rest of its group on fibers, so a kernel that never waits needs none.
class HostLaunch {
 public:
  HostLaunch(const LaunchShape& shape, const std::function<void()>& item)
      : item_(item),
        items_(shape.items),
        group_(group_of(shape)),
        shared_(shape.shared_bytes / sizeof(SharedBlock) + 1),
        outer_item_(detail::host_item),
        outer_launch_(std::exchange(current, this)) {
    detail::host_item = {.group_size = {group_[0], group_[1], group_[2]},
                         .global_size = {items_[0], items_[1], items_[2]},
                         .dynamic_shared = shared_.data(),
                         .dynamic_shared_bytes = shape.shared_bytes,
                         .wait_at_barrier = [] { current->wait(); },
                         .exchange = [](detail::HostExchange& part) { current->exchange(part); }};
  }
  HostLaunch(const HostLaunch&) = delete;
  HostLaunch& operator=(const HostLaunch&) = delete;
  ~HostLaunch() {
    detail::host_item = outer_item_;
    current = outer_launch_;
  }

  void run() {
    if (items_[0] == 0 || items_[1] == 0 || items_[2] == 0) return;
    const Position groups = {group_count(0), group_count(1), group_count(2)};
    Position group{};
    do run_group(group);
    while (advance(group, groups));
  }

 private:
  struct alignas(detail::dynamic_shared_alignment) SharedBlock {
    std::array<std::byte, detail::dynamic_shared_alignment> bytes;
  };
  struct WaitingItem {
    Position local;
    /// Null for the item on the caller's stack.
    std::unique_ptr<detail::Fiber> fiber;
    bool is_at_barrier = false;
  };

  static void become(const Position& local) { std::ranges::copy(local, detail::host_item.local_id); }
  static Position current_position() { return {local_id(0), local_id(1), local_id(2)}; }

  [[nodiscard]] std::size_t index_of(const Position& local) const {
    return local[0] + group_[0] * (local[1] + group_[1] * local[2]);
  }

  void run_group(const Position& group) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      detail::host_item.group_id[axis] = group[axis];
      present_[axis] = std::min(group_[axis], items_[axis] - group[axis] * group_[axis]);
    }
    lanes_.clear();
    has_next_ = true;
    while (has_next_) {
      become(take_next());
      item_();
    }
    run_others();
  }

  Position take_next() {
    const Position local = next_;
    has_next_ = advance(next_, present_);
    return local;
  }

  void exchange(detail::HostExchange& part) {
    const std::size_t index = index_of(current_position());
    if (index >= lanes_.size()) lanes_.resize((index / subgroup_size() + 1) * subgroup_size());
    lanes_[index].exchange = &part;
    wait();
  }

  void wait() {
    if (running_ != nullptr) {
      running_->suspend();
      return;
    }
    const Position local = current_position();
    park({local});
    run_others();
    become(local);
  }

  [[nodiscard]] bool is_exchanging(const WaitingItem& item) const {
    const std::size_t index = index_of(item.local);
    return index < lanes_.size() && lanes_[index].exchange != nullptr;
  }

  void park(WaitingItem item) {
    item.is_at_barrier = !is_exchanging(item);
    waiting_.push_back(std::move(item));
  }

  /// Returns when it is the turn of the item on the caller's stack, or the group is done.
  void run_others() {
    while (!ready_.empty() || has_next_ || !waiting_.empty()) {
      if (!ready_.empty()) {
        WaitingItem item = std::move(ready_.front());
        ready_.pop_front();
        if (!item.fiber) return;
        resume(std::move(item));
      } else if (has_next_) {
        start_next();
      } else {
        release();
      }
    }
  }

  void start_next() {
    if (idle_.empty()) idle_.push_back(std::make_unique<detail::Fiber>());
    WaitingItem item{take_next(), std::move(idle_.back())};
    idle_.pop_back();
    item.fiber->assign(item_);
    resume(std::move(item));
  }

  /// Every item waits. A barrier opens only when no subgroup has anything left to do.
  void release() {
    const bool opens_barrier = std::ranges::all_of(waiting_, &WaitingItem::is_at_barrier);
    for (std::size_t first = 0; first < lanes_.size(); first += subgroup_size())
      detail::complete_first_call(std::span(lanes_).subspan(first, subgroup_size()));
    std::ranges::sort(waiting_, {}, [&](const WaitingItem& item) { return index_of(item.local); });
    for (WaitingItem& item : std::exchange(waiting_, {})) {
      if (item.is_at_barrier ? opens_barrier : !is_exchanging(item)) {
        ready_.push_back(std::move(item));
      } else {
        waiting_.push_back(std::move(item));
      }
    }
  }

  void resume(WaitingItem item) {
    become(item.local);
    running_ = item.fiber.get();
    running_->resume();
    running_ = nullptr;
    if (item.fiber->idle()) {
      idle_.push_back(std::move(item.fiber));
    } else {
      park(std::move(item));
    }
  }

  static inline thread_local HostLaunch* current = nullptr;

  const std::function<void()>& item_;
  Extent items_;
  Extent group_;
  std::vector<SharedBlock> shared_;
  detail::HostItem outer_item_;
  HostLaunch* outer_launch_;

  Position present_{};  ///< The size of the current group, which may be ragged.
  Position next_{};     ///< Its first item that has not started.
  bool has_next_ = false;
  detail::Fiber* running_ = nullptr;
  std::vector<WaitingItem> waiting_;
  std::deque<WaitingItem> ready_;
  std::vector<detail::HostLane> lanes_;  ///< By index in the group.
  std::vector<std::unique_ptr<detail::Fiber>> idle_;
};

}  // namespace

void for_each_host_item(const LaunchShape& shape, const std::function<void()>& item) {
  HostLaunch(shape, item).run();
}

}  // namespace kw
