#include "providers/opencl/kernel.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "providers/opencl/exit_guard.hpp"
#include "providers/printed/source.hpp"

namespace kw::providers::opencl {
namespace {

using SlotKind = printer::Slot::Kind;

// Drivers count items or groups in 32 bits, whatever their size_t.
constexpr std::uint64_t items_per_piece = std::uint64_t{1} << 31U;
constexpr std::uint64_t rows_per_piece = 65535;

constexpr std::uint64_t rounded_up(std::uint64_t bytes, std::uint64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

std::uint64_t dynamic_shared_size(const Dispatch& dispatch) {
  return rounded_up(std::max<std::uint64_t>(dispatch.dynamic_shared_bytes, 1), 64);
}

// At worst every value outlives a barrier, be it one that the driver adds, and every struct is copied.
std::uint64_t stack_bytes_per_item(const ir::Function& function) {
  std::uint64_t bytes = 1024 + 8 * function.types.size();
  for (const ir::Object& object : function.objects) {
    if (object.space == ir::Space::local)
      bytes += object.size + std::max<std::uint64_t>(object.alignment, 64);
  }
  return bytes;
}

cl_mem block_of(const Binding& buffer) { return reinterpret_cast<cl_mem>(buffer.place.memory); }

}  // namespace

std::string objection_to_parameters(const DeviceInfo& device, const ir::Function& function,
                                    const printer::PrintedKernel& form) {
  std::uint64_t bytes = 0;
  for (const printer::Slot& slot : form.slots) {
    std::uint64_t size = device.pointer_bytes;
    if (slot.kind == SlotKind::buffer_offset || slot.kind == SlotKind::buffer_length) size = 8;
    if (slot.kind == SlotKind::value) size = function.parameters[slot.parameter].layout.size;
    if (slot.kind == SlotKind::launch) size = sizeof(printer::abi::Launch);
    bytes += size;
  }
  if (bytes <= device.parameter_bytes) return "";
  return fmt::format("its parameters take {} bytes, but the device has room for {}; give it fewer buffers",
                     bytes, device.parameter_bytes);
}

Kernel::Kernel(const Context& context, const printed::KernelFacts& facts, printer::PrintedKernel form,
               cl_program program)
    : facts(facts), form(std::move(form)), context_(context) {
  const Driver& driver = context.driver;
  cl_int status = CL_SUCCESS;
  handle_ = context.own(driver->clCreateKernel(program, this->form.entry.c_str(), &status));
  context.check(status, "load a kernel");
  const auto ask = [&](cl_kernel_work_group_info what, auto answer) {
    context.check(driver->clGetKernelWorkGroupInfo(handle_.get(), context.device.id, what, sizeof answer,
                                                   &answer, nullptr),
                  "describe a kernel");
    return answer;
  };
  group_items_ = std::max<std::uint64_t>(ask(CL_KERNEL_WORK_GROUP_SIZE, std::size_t{}), 1);
  shared_bytes_ =
      std::max<std::uint64_t>(ask(CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong{}), facts.requirements.shared_bytes);

  if (const std::optional<std::uint64_t> stack = context.group_stack_bytes()) {
    // Some is left to the driver's own calls.
    stacked_items_ =
        (*stack - std::min<std::uint64_t>(*stack / 8, 1U << 20U)) / stack_bytes_per_item(*facts.function);
  }
  if (this->form.serial_items != 0) group_items_ = stacked_items_ = this->form.serial_items;
  if (!this->form.constants.empty()) constants_ = context.allocate_copy_of(this->form.constants);
}

printed::Room Kernel::group_room() const {
  const std::array<std::size_t, 3>& sizes = context_.device.capabilities().max_work_item_sizes;
  return {std::min(group_items_, stacked_items_), {sizes[0], sizes[1], sizes[2]}};
}

void Kernel::check(const Dispatch& dispatch) const {
  const std::string& device = context_.device.abilities.device;
  const Size3& group = dispatch.group_size;
  if (const std::uint64_t items = std::max<std::uint64_t>(group[0] * group[1] * group[2], 1);
      items > stacked_items_) {
    printed::refuse(
        facts, device,
        fmt::format("the variables of a group of {} take up to {} bytes an item, and the driver's "
                    "stack has room for {} items; give a smaller group size",
                    items, stack_bytes_per_item(*facts.function), stacked_items_));
  }
  const std::uint64_t room = context_.device.capabilities().local_memory_size;
  printed::check_launch(facts, dispatch, device, group_room(), room);
  const std::uint64_t needed =
      shared_bytes_ + (printed::has_slot(form, SlotKind::dynamic_shared) ? dynamic_shared_size(dispatch) : 0);
  if (needed > room) {
    printed::refuse(
        facts, device,
        fmt::format("once compiled it needs {} bytes of shared memory, but a group has {}", needed, room));
  }
}

void Kernel::enqueue(cl_command_queue queue, const Dispatch& dispatch, const LaunchMemory& memory,
                     const std::function<void(Owned<cl_event>)>& started) const {
  const Size3 group = printed::group_size_of(dispatch, group_room());
  printer::abi::Launch whole = printed::launch_of(dispatch, group);
  whole.report = memory.report;
  const Size3 started_group = form.serial_items != 0 ? Size3{1, 1, 1} : group;
  const std::uint64_t groups_per_piece = items_per_piece / (group[0] * group[1] * group[2]);
  const printed::Room piece_room{groups_per_piece, {groups_per_piece, rows_per_piece, rows_per_piece}};

  printed::for_each_piece(whole, piece_room, [&](const printer::abi::Launch& launch, const Size3& groups) {
    const std::array<std::size_t, 3> local{started_group[0], started_group[1], started_group[2]};
    const std::array<std::size_t, 3> global{groups[0] * local[0], groups[1] * local[1], groups[2] * local[2]};
    cl_event event = nullptr;
    std::unique_lock lock(mutex_);
    note_variant(started_group, {global[0], global[1], global[2]});
    for (cl_uint place = 0; place < form.slots.size(); ++place) set_argument(place, dispatch, memory, launch);
    const cl_int status = context_.driver->clEnqueueNDRangeKernel(
        queue, handle_.get(), 3, nullptr, global.data(), local.data(), 0, nullptr, &event);
    lock.unlock();
    if (status != CL_SUCCESS) context_.check(status, fmt::format("start kernel '{}'", facts.function->name));
    started(context_.own(event));
  });
}

void Kernel::set_argument(cl_uint place, const Dispatch& dispatch, const LaunchMemory& memory,
                          const printer::abi::Launch& launch) const {
  const auto set_bytes = [&](std::size_t size, const void* bytes) {
    context_.check(context_.driver->clSetKernelArg(handle_.get(), place, size, bytes),
                   "take a kernel's argument");
  };
  const auto set_memory = [&](cl_mem block) { set_bytes(sizeof(cl_mem), static_cast<const void*>(&block)); };
  const auto set_number = [&](std::uint64_t number) { set_bytes(sizeof number, &number); };
  const printer::Slot& slot = form.slots[place];
  const auto argument = [&]() -> const Binding& { return dispatch.arguments[slot.parameter]; };
  switch (slot.kind) {
    case SlotKind::buffer:
      return set_memory(block_of(argument()));
    case SlotKind::buffer_offset:
      return set_number(argument().place.offset);
    case SlotKind::buffer_length:
      return set_number(argument().length);
    case SlotKind::value:
      return set_bytes(argument().value.size(), argument().value.data());
    case SlotKind::spilled_values:
      return set_memory(memory.spills);
    case SlotKind::constants:
      return set_memory(constants_.get());
    case SlotKind::dynamic_shared:
      return set_bytes(dynamic_shared_size(dispatch), nullptr);
    case SlotKind::launch:
      return set_bytes(sizeof launch, &launch);
    case SlotKind::reports:
      return set_memory(memory.reports);
    case SlotKind::print_log:
      return set_memory(memory.print_log);
    case SlotKind::alarms:
      return set_memory(nullptr);
  }
}

void Kernel::note_variant(const Size3& group, const Size3& global) const {
  if (context_.driver.kind() != Driver::Kind::pocl) return;
  constexpr std::uint64_t widest_small_grid = 65534;
  const std::pair variant(group, std::ranges::max(global) > widest_small_grid);
  if (drivers_are_ending() && !variants_.contains(variant)) {
    printed::refuse(facts, context_.device.abilities.device, compiler_is_gone);
  }
  variants_.insert(variant);
}

}  // namespace kw::providers::opencl
