#include "codegen/cpu/plan.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/report.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::codegen::cpu {
namespace {

using ir::Op;
using ir::Opcode;

// Past this many operations, a second body or a second register for each value costs more compile time than
// it is likely to save.
constexpr std::size_t large_kernel_ops = 1500;
constexpr std::uint64_t max_stack_bytes = std::uint64_t{32} * 1024;
constexpr unsigned most_lanes_chosen = 16;

std::uint64_t whole_lines(std::uint64_t bytes) { return (bytes + line_bytes - 1) / line_bytes * line_bytes; }

/// Whether a loop may wait for an atomic write that the kernel makes elsewhere, as when it takes a lock. The
/// lane that is to write would be masked off until the waiting lanes give up, which they never do.
bool may_wait_for_another_lane(const ir::Function& kernel) {
  const auto count_writes = [](const ir::Region& region) {
    std::map<ir::ObjectId, unsigned> writes;
    ir::for_each_op(region, [&](const Op& op) {
      if (op.code == Opcode::atomic && ir::writes_memory(op)) ++writes[op.object];
    });
    return writes;
  };
  std::map<ir::ObjectId, unsigned> all_writes = count_writes(kernel.body);
  bool waits = false;
  ir::for_each_op(kernel.body, [&](const Op& loop) {
    if (loop.code != Opcode::loop || all_writes.empty()) return;
    std::map<ir::ObjectId, unsigned> own_writes = count_writes(loop.regions[0]);
    ir::for_each_op(loop.regions[0], [&](const Op& op) {
      const bool polls = op.code == Opcode::atomic && ir::reads_memory(op) &&
                         static_cast<ir::AtomicKind>(op.immediate) <= ir::AtomicKind::compare_exchange;
      waits |= polls && all_writes[op.object] > own_writes[op.object];
    });
  });
  return waits;
}

unsigned choose_lanes(const Plan& plan, bool is_large) {
  if (may_wait_for_another_lane(plan.kernel)) return 1;
  bool has_doubles = false;
  for (ir::Value value = 0; value < plan.kernel.types.size(); ++value) {
    has_doubles |= plan.kernel.types[value] == ir::Type::f64 && !plan.uniformity.shapes[value].is_uniform();
  }
  // Two registers for each value hide the latency of a dependency chain; doubles fill two already.
  const unsigned floats = plan.target.register_bytes / sizeof(float);
  return std::min(is_large || has_doubles ? floats : 2 * floats, most_lanes_chosen);
}

void place_objects(Plan& plan) {
  const std::vector<ir::Object>& objects = plan.kernel.objects;
  std::vector<std::set<unsigned>> access_sizes(objects.size());
  ir::for_each_op(plan.kernel.body, [&](const Op& op) {
    if (!ir::has(op.code, ir::accesses)) return;
    access_sizes[op.object].insert(ir::byte_size(ir::accessed_type(plan.kernel, op)));
    if (op.access.is_unaligned) access_sizes[op.object].insert(0);
  });
  const auto take = [](std::uint64_t& used, std::uint64_t bytes) {
    return std::exchange(used, used + whole_lines(bytes));
  };

  plan.storage.resize(objects.size());
  for (ir::ObjectId id = 0; id < objects.size(); ++id) {
    if (objects[id].space == ir::Space::shared)
      plan.storage[id] = {Storage::Home::scratch, take(plan.shared_bytes, objects[id].size)};
  }
  plan.fixed_scratch_bytes = plan.shared_bytes;
  plan.frame_bytes = plan.needs.has_barriers ? line_bytes : 0;
  std::uint64_t stack_bytes = 0;
  for (ir::ObjectId id = 0; id < objects.size(); ++id) {
    if (objects[id].space != ir::Space::local) continue;
    const std::uint64_t bytes = objects[id].size * plan.lanes;
    Storage& storage = plan.storage[id];
    if (plan.needs.has_barriers) {
      storage = {Storage::Home::frame, take(plan.frame_bytes, bytes)};
    } else if (stack_bytes + bytes <= max_stack_bytes) {
      storage = {Storage::Home::stack, take(stack_bytes, bytes)};
    } else {
      storage = {Storage::Home::scratch, take(plan.fixed_scratch_bytes, bytes)};
    }
    storage.is_interleaved = access_sizes[id].size() == 1;
  }
}

}  // namespace

Plan make_plan(const ir::Function& kernel, const Target& target, const Options& options) {
  Plan plan{kernel, target, passes::analyse_uniformity(kernel, options.all_varying),
            ir::requirements_of(kernel)};
  const bool is_large = ir::count_ops(kernel.body) > large_kernel_ops;
  plan.lanes = options.lanes != 0 ? options.lanes : choose_lanes(plan, is_large);
  plan.has_unmasked_body = plan.lanes == 1 || !is_large;
  place_objects(plan);
  for (const Op* site : ir::report_sites(kernel)) plan.sites.emplace(site, plan.sites.size());
  plan.is_used.resize(kernel.types.size());
  ir::for_each_op(kernel.body, [&](const Op& op) {
    for (const ir::Value operand : op.operands) plan.is_used[operand] = true;
  });
  return plan;
}

}  // namespace kw::codegen::cpu
