#include "passes/pipeline.hpp"

#include <array>
#include <utility>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

#include "ir/groups.hpp"
#include "ir/report.hpp"
#include "ir/requirements.hpp"
#include "ir/verify.hpp"
#include "ir/walk.hpp"
#include "passes/passes.hpp"

namespace kw::passes {
namespace {

using ir::Function;
using ir::Module;

constexpr std::uint64_t max_lowered_ops = 100'000;
constexpr std::uint64_t max_local_bytes = std::uint64_t{512} * 1024;

void enforce_limits(const Module& module, const Function& kernel) {
  const auto enforce = [&](std::uint64_t amount, std::uint64_t limit, std::string_view what) {
    if (amount <= limit) return;
    throw CompileError(ir::format_error(
        module, kernel.location,
        fmt::format("kernel '{}' has {} {}; the limit is {}", kernel.name, amount, what, limit)));
  };
  const ir::Requirements needs = ir::requirements_of(kernel);
  enforce(ir::count_ops(kernel.body), max_lowered_ops, "operations after inlining");
  enforce(needs.local_bytes, max_local_bytes, "bytes of local arrays for each item");
  enforce(needs.shared_bytes, ir::max_shared_bytes, "bytes of KW_SHARED memory");
}

struct Pass {
  std::string_view name;
  void (*on_module)(Module&) = nullptr;
  void (*on_kernel)(const Module&, Function&, const Options&) = nullptr;
  /// What the checker's form of a kernel gets, if not `on_kernel`.
  void (*for_checker)(Function&) = nullptr;
};

constexpr auto pipeline = std::to_array<Pass>({
    {.name = "frontend"},
    {.name = "inline", .on_module = inline_calls},
    {.name = "confine-attempts",
     .on_kernel = [](const Module& module, Function& kernel,
                     const Options&) { confine_attempts(module, kernel); }},
    {.name = "check-divisions",
     .on_kernel =
         [](const Module&, Function& kernel, const Options& options) {
           if (options.checked) check_divisions(kernel);
         }},
    {.name = "promote",
     .on_kernel =
         [](const Module&, Function& kernel, const Options&) {
           drop_claims(kernel);
           promote_all(kernel);
         },
     .for_checker = [](Function& kernel) { promote_all(kernel, Promotion::only_sound); }},
    {.name = "copy-arguments",
     .on_kernel = [](const Module&, Function& kernel, const Options&) { copy_written_arguments(kernel); },
     .for_checker =
         [](Function& kernel) {
           copy_written_arguments(kernel);
           mark_lifetimes(kernel);
         }},
    {.name = "resolve-pointers",
     .on_kernel =
         [](const Module& module, Function& kernel, const Options& options) {
           drop_unused_objects(kernel);
           resolve_pointers(module, kernel, options.checked);
         }},
    {.name = "lower-warps",
     .on_kernel =
         [](const Module&, Function& kernel, const Options& options) {
           if (options.checked) check_meetings(kernel);
           if (options.keeps_warps_in_step) keep_warps_in_step(kernel);
           lower_warps(kernel);
         },
     .for_checker = keep_accesses},
    {.name = "simplify",
     .on_kernel = [](const Module&, Function& kernel, const Options&) { simplify(kernel); }},
    {.name = "check-atomics",
     .on_kernel =
         [](const Module&, Function& kernel, const Options& options) {
           if (options.checked) check_atomic_alignment(kernel);
         }},
    {.name = "catch-checks",
     .on_kernel =
         [](const Module&, Function& kernel, const Options&) {
           if (catch_checks(kernel)) simplify(kernel);
         }},
    {.name = "converge-barriers",
     .on_kernel =
         [](const Module&, Function& kernel, const Options&) {
           if (has_divergent_barrier(kernel)) converge_barriers(kernel);
         },
     .for_checker = [](Function&) {}},
    {.name = "limits",
     .on_kernel =
         [](const Module& module, Function& kernel, const Options&) {
           drop_unused_objects(kernel);
           enforce_limits(module, kernel);
         },
     .for_checker = drop_unused_objects},
    {.name = "effects", .on_module = record_effects},
});

/// Takes the kernels as inlining left them. The runtime describes a caught check from the table of `lowered`,
/// so both forms share that.
void lower_for_checker(Module& module, Module& lowered) {
  for (std::size_t i = 0; i < module.functions.size(); ++i) {
    Function& kernel = module.functions[i];
    kernel.caught = lowered.functions[i].caught;
    for (const Pass& pass : pipeline) {
      if (pass.for_checker != nullptr) {
        pass.for_checker(kernel);
      } else if (pass.on_kernel != nullptr) {
        pass.on_kernel(module, kernel, {.checked = true});
      }
    }
    lowered.functions[i].caught = std::exchange(kernel.caught, {});
  }
  ir::verify(module);
}

}  // namespace

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names;
  names.reserve(pipeline.size());
  for (const Pass& pass : pipeline) names.push_back(pass.name);
  return names;
}

void lower(Module& module, const Options& options, Module* for_checker) {
  for (const Pass& pass : pipeline) {
    if (for_checker != nullptr && pass.on_module == record_effects) lower_for_checker(*for_checker, module);
    if (pass.on_module != nullptr) pass.on_module(module);
    if (for_checker != nullptr && pass.on_module == inline_calls) *for_checker = module;
    if (pass.on_kernel != nullptr) {
      for (Function& kernel : module.functions) pass.on_kernel(module, kernel, options);
    }
    if (options.after_pass) options.after_pass(pass.name, module);
    // The front end's output may nest too deeply, which inlining reports as the user's error.
    if (&pass != pipeline.data()) ir::verify(module);
  }
}

}  // namespace kw::passes
