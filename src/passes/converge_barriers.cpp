#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>

#include "ir/builder.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/lifetimes.hpp"
#include "passes/passes.hpp"
#include "passes/uniformity.hpp"

namespace kw::passes {
namespace {

using namespace ir;

/// Finds a barrier that some lanes could wait at while others, masked off, still have work to do.
class DivergenceFinder {
 public:
  explicit DivergenceFinder(const Function& kernel)
      : uniformity_(analyse_uniformity(kernel)), work_follows_(kernel.label_count) {
    leads_to_work(kernel.body);
  }

  [[nodiscard]] bool search(const Region& region, bool others_have_work) const {
    return std::ranges::any_of(region, [&](const Op& op) {
      if (op.regions.empty()) return op.code == Opcode::barrier && others_have_work;
      const bool is_split = uniformity_.exits[op.label].is_split;
      const bool waiting =
          others_have_work || uniformity_.repeats[op.label].is_split || (is_split && work_follows_[op.label]);
      // The second arm of a branch runs after the first.
      const bool has_second_arm = op.code == Opcode::branch;
      return search(op.regions[0],
                    waiting || (is_split && has_second_arm && busy_regions_.at(&op.regions[1]))) ||
             (has_second_arm && search(op.regions[1], waiting));
    });
  }

 private:
  /// Whether an item that enters the region may have an effect before it returns.
  bool leads_to_work(const Region& region) {
    bool has_work = false;
    std::for_each(region.rbegin(), region.rend(), [&](const Op& op) {
      if (!op.regions.empty()) work_follows_[op.label] = has_work;
      for (const Region& inner : op.regions) has_work |= leads_to_work(inner);
      has_work |= has(op.code, has_effect) || op.code == Opcode::repeat ||
                  (op.code == Opcode::exit && work_follows_[op.label]);
    });
    return busy_regions_[&region] = has_work;
  }

  Uniformity uniformity_;
  std::vector<bool> work_follows_;
  std::unordered_map<const Region*, bool> busy_regions_;
};

/// Each item keeps a resume point. At a barrier it sets that and leaves for the one real barrier; then it
/// walks down from the top again, skipping code until it is back. Values that live that long go into locals.
class Converger {
 public:
  explicit Converger(Function& kernel)
      : builder_(kernel),
        constructs_(constructs(kernel)),
        slots_(kernel.types.size(), none),
        segments_(kernel.types.size()) {}

  Region run(const Region& body) {
    Builder& b = builder_;
    return b.collect([&] {
      // Values without operands stay outside, where they keep their shape.
      const auto rest = std::ranges::find_if(
          body, [](const Op& op) { return !has(op.code, pure) || !op.operands.empty(); });
      std::for_each(body.begin(), rest, [&](const Op& op) { b.append(op); });
      const std::span<const Op> ops(rest, body.end());
      resume_ = new_slot(Type::i32);
      b.store(resume_, point(0));
      make_slots(ops);
      b.loop({}, [&](Label, const Builder::Values&) {
        b.block({}, [&](Label suspend) {
          suspend_ = suspend;
          emit_spine(ops);
          return Builder::Values{};
        });
        b.emit({.code = Opcode::barrier});
        return Builder::Values{};
      });
      b.emit({.code = Opcode::unreachable});
    });
  }

 private:
  Value new_slot(Type type) {
    const Object object{.name = "saved", .size = byte_size(type), .alignment = byte_size(type)};
    return builder_.of_object(Opcode::local, builder_.new_object(object));
  }

  // Every barrier carries every slot, so values that never live at once share one.
  void make_slots(std::span<const Op> ops) {
    std::map<Type, std::multimap<unsigned, Value>> by_last_use;
    for (const auto& [value, first, last] : lifetimes_across_barriers(ops)) {
      auto& slots = by_last_use[builder_.type_of(value)];
      const bool reuses = !slots.empty() && slots.begin()->first < first;
      slots_[value] = reuses ? slots.extract(slots.begin()).mapped() : new_slot(builder_.type_of(value));
      slots.emplace(last, slots_[value]);
    }
  }

  Value point(unsigned number) { return builder_.constant(Type::i32, number); }
  Value resumes_at(unsigned number) {
    return builder_.binary(Opcode::eq, builder_.load(Type::i32, resume_), point(number));
  }

  /// Whether the item resumes at one of the next `count` barriers.
  Value resumes_within(unsigned count) {
    const Value ahead = builder_.binary(Opcode::sub, builder_.load(Type::i32, resume_), point(next_point_));
    return builder_.binary(Opcode::ult, ahead, point(count));
  }

  Value read(Value value) {
    if (slots_[value] == none || segments_[value] == segment_) return value;
    return builder_.load(builder_.type_of(value), slots_[value]);
  }

  void assign(const std::vector<Value>& targets, std::vector<Value> values) {
    for (Value& value : values) value = read(value);
    for (std::size_t i = 0; i < values.size(); ++i) builder_.store(slots_[targets[i]], values[i]);
  }

  void emit_plain(const Op& op) {
    Op copy = without_regions(op);
    if (has(op.code, jumps) && spine_.contains(op.label)) {
      assign(receivers(op, *constructs_[op.label]), std::exchange(copy.operands, {}));
    }
    for (Value& operand : copy.operands) operand = read(operand);
    for (const Region& region : op.regions) {
      copy.regions.push_back(builder_.collect([&] {
        for (const Op& inner : region) emit_plain(inner);
      }));
    }
    builder_.append(std::move(copy));
  }

  void emit_segment(std::span<const Op> ops) {
    builder_.when(resumes_at(0), [&] {
      for (const Op& op : ops) {
        emit_plain(op);
        for (const Value result : op.results) {
          segments_[result] = segment_;
          if (slots_[result] != none) builder_.store(slots_[result], result);
        }
      }
    });
    ++segment_;
  }

  void emit_barrier() {
    Builder& b = builder_;
    const unsigned number = next_point_++;
    b.when(resumes_at(0), [&] {
      b.store(resume_, point(number));
      b.exit(suspend_);
    });
    b.when(resumes_at(number), [&] { b.store(resume_, point(0)); });
  }

  void emit_construct(const Op& op) {
    Builder& b = builder_;
    const Value is_running = resumes_at(0);
    if (op.code == Opcode::loop) b.when(is_running, [&] { assign(op.parameters, op.operands); });
    b.when(b.binary(Opcode::bit_or, is_running, resumes_within(count_barriers(op))), [&] {
      Op copy{.code = op.code, .label = op.label, .location = op.location};
      spine_.insert(op.label);
      if (op.code == Opcode::branch) {
        const Value condition = read(op.operands[0]);
        copy.operands = {b.select(is_running, condition, resumes_within(count_barriers(op.regions[0])))};
      }
      for (const Region& region : op.regions) copy.regions.push_back(b.collect([&] { emit_spine(region); }));
      b.append(std::move(copy));
    });
  }

  // An item that enters the region to resume does so before its end, so the last jump needs no guard.
  void emit_spine(std::span<const Op> ops) {
    for (auto next = ops.begin();; ++next) {
      const auto first = next;
      next = std::find_if(first, ops.end() - 1, [](const Op& op) { return count_barriers(op) != 0; });
      emit_segment({first, next});
      if (has(next->code, jumps)) break;
      if (next->code == Opcode::barrier) {
        emit_barrier();
      } else {
        emit_construct(*next);
      }
    }
    // The guard around a construct that is never left looks like a way past it, so that needs a real jump.
    if (ops.back().code == Opcode::unreachable) builder_.exit(function_label);
    emit_plain(ops.back());
  }

  Builder builder_;
  std::vector<const Op*> constructs_;
  /// The constructs that contain barriers.
  std::set<Label> spine_;
  std::vector<Value> slots_;
  /// The run of code between barriers that defines each value, within which it needs no reloading.
  std::vector<unsigned> segments_;
  unsigned segment_ = 1;
  unsigned next_point_ = 1;
  Value resume_ = none;
  Label suspend_ = none;
};

}  // namespace

bool has_divergent_barrier(const Function& kernel) {
  return DivergenceFinder(kernel).search(kernel.body, false);
}

void converge_barriers(Function& kernel) {
  kernel.body = Converger(kernel).run(kernel.body);
  promote_all(kernel);
}

}  // namespace kw::passes
