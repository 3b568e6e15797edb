#include "runtime/claim.hpp"

#include <algorithm>

#include "runtime/scheduler.hpp"

namespace kw::detail {
namespace {

constexpr const char* lent_buffer_message =
    "a buffer that is lent in place to a function cannot be used until that function returns";

}  // namespace

Claim::Claim(Lock& lock, Kind kind, std::span<const BufferUse> uses, const DeviceState* device)
    : table_(Scheduler::instance().claims), kind_(kind), uses_(uses), device_(device) {
  table_.claims.push_back(this);
  try {
    if (table_.claims.size() > 1) wait_for_turn(lock);
  } catch (...) {
    leave();
    throw;
  }
  is_granted_ = true;
}

Claim::Claim(Kind kind, std::span<const BufferUse> uses, const DeviceState& device)
    : table_(Scheduler::instance().claims), kind_(kind), uses_(uses), device_(&device) {
  table_.claims.push_back(this);
}

bool Claim::try_to_take() {
  if (is_granted_) return true;
  for (const Claim* other : table_.claims) {
    if (other->thread_ == thread_ && other->is_loan_ && excludes(*other)) throw Error(lent_buffer_message);
  }
  return is_granted_ = !is_blocked(false);
}

Claim::~Claim() { leave(); }

void Claim::leave() {
  std::erase(table_.claims, this);
  if (!table_.claims.empty()) table_.changed.notify_all();
}

void Claim::begin_loan() {
  is_loan_ = true;
  if (table_.claims.size() > 1) table_.changed.notify_all();
}

void Claim::wait_for_turn(Lock& lock) {
  bool holds_another = false;
  for (const Claim* other : table_.claims) {
    if (other == this || other->thread_ != thread_) continue;
    holds_another = true;
    if (other->is_loan_ && kind_ != Kind::move && overlaps(*other)) {
      throw Error(lent_buffer_message);
    }
  }
  // First come, first served, so that readers cannot starve a writer. A thread that already holds a claim
  // goes ahead of those in line, since they may be waiting for it.
  const bool waits_in_line = !holds_another && kind_ != Kind::upkeep && kind_ != Kind::pause;
  while (is_blocked(waits_in_line)) {
    if (holds_another && kind_ != Kind::pause && waits_for(thread_, table_.claims.size())) {
      throw Error(
          "two threads that have each been lent a buffer in place need each other's; use one buffer at a "
          "time, or nest the loans in the same order");
    }
    table_.changed.wait(lock);
  }
}

bool Claim::is_blocked(bool waits_in_line) const {
  for (const Claim* other : table_.claims) {
    if (other == this) {
      waits_in_line = false;
    } else if (other->thread_ != thread_ && (other->is_granted_ || waits_in_line) && excludes(*other)) {
      return true;
    }
  }
  return false;
}

bool Claim::waits_for(std::thread::id thread, std::size_t depth) const {
  return depth > 0 && std::ranges::any_of(table_.claims, [&](const Claim* holder) {
           if (!holder->is_loan_ || holder->thread_ == thread_ || !excludes(*holder)) return false;
           return holder->thread_ == thread || std::ranges::any_of(table_.claims, [&](const Claim* wish) {
                    return !wish->is_granted_ && wish->thread_ == holder->thread_ &&
                           wish->waits_for(thread, depth - 1);
                  });
         });
}

bool Claim::excludes(const Claim& other) const {
  if (kind_ == Kind::pause || other.kind_ == Kind::pause) return !other.is_loan_;
  if (kind_ == Kind::halt || other.kind_ == Kind::halt) return device_ == other.device_;
  if (kind_ == Kind::vacate && other.is_loan_) {
    // A loan that reads has already brought its bytes to the host.
    return !device_->is_lost() && overlaps(other) && !std::ranges::all_of(other.uses_, &BufferUse::reads);
  }
  if ((kind_ == Kind::move) != (other.kind_ == Kind::move)) return false;
  return overlaps(other) || would_evict_from(other) || other.would_evict_from(*this);
}

bool Claim::overlaps(const Claim& other) const {
  return std::ranges::any_of(uses_, [&](const BufferUse& mine) {
    return std::ranges::any_of(other.uses_, [&](const BufferUse& theirs) {
      return mine.buffer == theirs.buffer && (mine.writes || theirs.writes) &&
             mine.range.overlaps(theirs.range);
    });
  });
}

bool Claim::would_evict_from(const Claim& other) const {
  if (kind_ != Kind::use_and_evict) return false;
  return other.kind_ == Kind::use_and_evict || other.device_ == device_ ||
         std::ranges::any_of(
             other.uses_, [&](const BufferUse& use) { return use.buffer->site_for(*device_).has_value(); });
}

bool Claim::is_free(const BufferState& buffer) {
  return std::ranges::none_of(Scheduler::instance().claims.claims, [&](const Claim* claim) {
    if (!claim->is_granted_) return false;
    const bool is_another_threads = claim->thread_ != std::this_thread::get_id();
    if (is_another_threads && claim->kind_ == Kind::use_and_evict && buffer.site_for(*claim->device_))
      return true;
    return std::ranges::find(claim->uses_, &buffer, &BufferUse::buffer) != claim->uses_.end();
  });
}

void Claim::after_fork() {
  ClaimTable& table = Scheduler::instance().claims;
  std::erase_if(table.claims,
                [](const Claim* claim) { return claim->thread_ != std::this_thread::get_id(); });
  std::construct_at(&table.changed);  // It still counts the parent's waiters.
}

}  // namespace kw::detail
