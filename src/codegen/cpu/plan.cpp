#include "codegen/cpu/plan.hpp"

#include <set>
#include <utility>

#include "codegen/cpu/width.hpp"
#include "ir/groups.hpp"
#include "ir/report.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::codegen::cpu {
namespace {

using ir::Op;

constexpr std::uint64_t max_stack_bytes = std::uint64_t{32} * 1024;

std::uint64_t whole_lines(std::uint64_t bytes) { return (bytes + line_bytes - 1) / line_bytes * line_bytes; }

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

Plan make_plan(const ir::Function& kernel, const Target& target, const Options& options,
               passes::Explanation& explanation, LineTable& lines) {
  const unsigned lanes = ir::requirements_of(kernel).observes_subgroups
                             ? explanation.choose_width(ir::subgroup_lanes, "the kernel observes subgroups")
                         : options.lanes != 0 ? explanation.choose_width(options.lanes, "it was asked for")
                                              : choose_lanes(kernel, target, explanation);
  const passes::Premise natural = lanes == 1 ? passes::Premise::one_lane : passes::Premise::several_lanes;
  Plan plan{kernel,
            target,
            explanation,
            lines,
            passes::analyse_uniformity(kernel, options.all_varying ? passes::Premise::all_varying : natural),
            ir::requirements_of(kernel),
            lanes};
  plan.has_unmasked_body = options.lanes != 0 || lanes == 1 || !is_large(kernel);
  if (!plan.has_unmasked_body) explanation.note(Note::always_masked);
  place_objects(plan);
  for (const Op* site : ir::report_sites(kernel)) plan.sites.emplace(site, plan.sites.size());
  plan.use_counts.resize(kernel.types.size());
  ir::for_each_op(kernel.body, [&](const Op& op) {
    for (const ir::Value operand : op.operands) ++plan.use_counts[operand];
  });
  return plan;
}

}  // namespace kw::codegen::cpu
