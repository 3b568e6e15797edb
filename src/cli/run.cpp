#include <sys/sysinfo.h>

#include <algorithm>
#include <chrono>
#include <deque>

#include <fmt/format.h>
#include <kernway/runtime/device.hpp>

#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/print.hpp"
#include "cli/signals.hpp"
#include "cli/usage_error.hpp"
#include "runtime/reflection.hpp"

namespace kw::cli {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

const Binding& find_buffer(std::span<const Binding> bindings, const std::string& name, const char* option) {
  std::vector<std::string> buffers;
  for (const Binding& binding : bindings) {
    if (!binding.parameter().is_buffer) continue;
    if (binding.name() == name) return binding;
    buffers.push_back(binding.name());
  }
  throw UsageError(fmt::format("{}: the kernel has no buffer '{}'; it has {}", option, name,
                               buffers.empty() ? "none" : fmt::format("{}", fmt::join(buffers, ", "))));
}

void check_output_paths(const RunCommand& command) {
  for (auto save = command.saves.begin(); save != command.saves.end(); ++save) {
    const auto shares_path = [&](const Assignment& other) { return is_same_path(other.value, save->value); };
    if (std::any_of(command.saves.begin(), save, shares_path)) {
      throw UsageError(fmt::format("--save names '{}' twice; give each buffer its own file", save->value));
    }
    if (is_same_path(save->value, command.file)) {
      throw UsageError(fmt::format("--save would overwrite the source file '{}'", save->value));
    }
    check_writable(save->value);
  }
}

/// Linux grants more memory than it has, and stalls the whole machine when a program then uses it.
void check_memory(std::span<const Binding> bindings) {
  struct sysinfo machine{};
  ::sysinfo(&machine);
  const std::uint64_t memory = std::uint64_t{machine.totalram + machine.totalswap} * machine.mem_unit;
  std::uint64_t needed = 0;
  for (const Binding& binding : bindings) {
    needed += binding.size_bytes();
    if (needed <= memory) continue;
    throw Error(fmt::format("with argument '{}' the buffers take {} MB, but this machine has {} MB of memory",
                            binding.name(), needed / 1'000'000, memory / 1'000'000));
  }
}

void check_bindings(const RunCommand& command, std::span<const Binding> bindings) {
  for (const Assignment& save : command.saves) find_buffer(bindings, save.name, "--save");
  for (const std::string& name : command.prints) find_buffer(bindings, name, "--print");
  for (const Binding& binding : bindings) {
    if (command.repeat == 1 || !binding.parameter().writes || binding.can_load_again()) continue;
    throw UsageError(fmt::format("--repeat reads '{}' again for each run, so it needs a file, not a pipe",
                                 binding.name()));
  }
  check_memory(bindings);
}

/// Every run starts from the same data, so the buffers end as after a single one. Returns the median time.
Milliseconds launch(const RunCommand& command, const Device& device, const Kernel& kernel,
                    std::span<Binding> bindings) {
  std::vector<Argument> arguments;
  for (Binding& binding : bindings) {
    binding.load();
    arguments.push_back(binding.argument());
  }
  const Queue queue(device, {.timed = true});
  std::vector<Milliseconds> times;
  for (std::uint64_t run = 0; run < command.repeat; ++run) {
    for (Binding& binding : bindings) {
      if (run > 0 && binding.parameter().is_buffer && binding.parameter().writes) binding.load();
    }
    times.emplace_back(queue.launch(kernel, command.shape, arguments).duration());
  }
  std::ranges::sort(times);
  return (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
}

/// No file is replaced until all are written.
void save(std::span<const Assignment> saves, std::span<const Binding> bindings) {
  // A write to a pipe may block for ever, and must then stay open to Ctrl-C.
  const auto is_stream = [](const Assignment& save) { return std::filesystem::is_other(save.value); };
  std::optional<DeferredStop> deferred;
  if (std::ranges::none_of(saves, is_stream)) deferred.emplace();

  std::deque<AtomicFileWriter> files;
  for (const auto& [name, path] : saves) {
    const Binding& binding = find_buffer(bindings, name, "--save");
    AtomicFileWriter& file = files.emplace_back(path);
    file.write(npy_header(binding.mapping().type));
    binding.buffer().read_in_place([&](std::span<const std::byte> memory) {
      pack(binding.mapping(), memory, [&](std::span<const std::byte> chunk) {
        DeferredStop::throw_if_requested();
        file.write({reinterpret_cast<const char*>(chunk.data()), chunk.size()});
      });
    });
  }
  for (AtomicFileWriter& file : files) file.commit();
}

void print(std::span<const Binding> bindings, const std::string& name, Notation notation) {
  const Binding& binding = find_buffer(bindings, name, "--print");
  binding.buffer().read_in_place(
      [&](std::span<const std::byte> memory) { print_array(binding.mapping(), memory, notation); });
}

void report_as_json(const RunCommand& command, const Device& device, const Kernel& kernel, Milliseconds time,
                    std::span<const Binding> bindings) {
  write_output(fmt::format(
      R"({{"kernel": {}, "provider": {}, "device": {}, "attempts": 1, "repeat": {}, "kernel_ms": {:.6f}, )"
      R"("values": {{)",
      json_string(kernel.name()), json_string(device.provider()), json_string(device.id()), command.repeat,
      time.count()));
  const char* separator = "";
  for (const std::string& name : command.prints) {
    write_output(fmt::format("{}{}: ", std::exchange(separator, ", "), json_string(name)));
    print(bindings, name, Notation::json);
  }
  write_output("}}\n");
}

void report_as_text(const RunCommand& command, const Device& device, const Kernel& kernel, Milliseconds time,
                    std::span<const Binding> bindings) {
  for (const std::string& name : command.prints) {
    write_output(name + " =");
    print(bindings, name, Notation::text);
    write_output("\n");
  }
  flush_output();
  if (command.repeat == 1) return;
  write_diagnostics(fmt::format("{} on {}: {:.3f} ms, the median of {} runs\n", kernel.name(), device.id(),
                                time.count(), command.repeat));
}

}  // namespace

void execute(const RunCommand& command) {
  check_output_paths(command);
  const Device device(command.device);
  const Module module(command.file, command.compile);
  write_diagnostics(module.warnings());
  const Kernel kernel = module.kernel(command.compile.kernels.front());
  std::vector<Binding> bindings = bind_arguments(kernel.name(), parameters_of(kernel), command.arguments);
  check_bindings(command, bindings);

  if (command.json) device.redirect_printf(write_diagnostics);
  const Milliseconds time = launch(command, device, kernel, bindings);
  save(command.saves, bindings);
  (command.json ? report_as_json : report_as_text)(command, device, kernel, time, bindings);
}

}  // namespace kw::cli
