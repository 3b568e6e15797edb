#include "passes/lifetimes.hpp"

#include <algorithm>
#include <unordered_map>

#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::passes {
namespace {

using namespace ir;

class LifetimeFinder {
 public:
  std::vector<Lifetime> find(std::span<const Op> ops) {
    walk(ops);
    std::erase_if(lifetimes_, [&](const Lifetime& lifetime) { return !notes_[lifetime.value].outlives_run; });
    return std::move(lifetimes_);
  }

 private:
  struct Note {
    std::size_t index;
    unsigned run;
    bool outlives_run;
  };

  void define(const std::vector<Value>& values, bool outlives_run) {
    for (const Value value : values) {
      notes_[value] = {lifetimes_.size(), run_, outlives_run};
      lifetimes_.push_back({value, position_, position_});
    }
  }

  /// Leaves out the values that are defined from `defined_before` on.
  void use(const std::vector<Value>& values, unsigned defined_before = none) {
    for (const Value value : values) {
      const auto note = notes_.find(value);
      if (note == notes_.end() || lifetimes_[note->second.index].first >= defined_before) continue;
      note->second.outlives_run |= note->second.run != run_;
      lifetimes_[note->second.index].last = position_;
    }
  }

  void walk(std::span<const Op> ops) {
    for (const Op& op : ops) {
      const unsigned start = ++position_;
      const bool ends_run = count_barriers(op) != 0 || has(op.code, jumps);
      if (ends_run) ++run_;
      const auto use_all = [&] {
        for (const Region& region : op.regions)
          for_each_op(region, [&](const Op& inner) { use(inner.operands, start); });
      };
      use(op.operands);
      if (!ends_run) use_all();
      define(op.results, ends_run);
      if (!ends_run) continue;
      define(op.parameters, true);
      for (const Region& region : op.regions) {
        ++run_;
        walk(region);
      }
      // The next iteration needs again all that this one took from outside.
      if (op.code == Opcode::loop) use_all();
      use(op.parameters);
      use(op.results);
      ++run_;
    }
  }

  std::vector<Lifetime> lifetimes_;
  std::unordered_map<Value, Note> notes_;
  unsigned position_ = 0;
  unsigned run_ = 0;
};

}  // namespace

unsigned count_barriers(const Region& region) {
  unsigned count = 0;
  for_each_op(region, [&](const Op& op) { count += op.code == Opcode::barrier ? 1 : 0; });
  return count;
}

unsigned count_barriers(const Op& op) {
  unsigned count = op.code == Opcode::barrier ? 1 : 0;
  for (const Region& region : op.regions) count += count_barriers(region);
  return count;
}

std::vector<Lifetime> lifetimes_across_barriers(std::span<const Op> ops) {
  return LifetimeFinder().find(ops);
}

}  // namespace kw::passes
