// The workloads and Kernway's side of them, as C functions for suite/library.py.
#include <algorithm>
#include <iterator>
#include <map>
#include <sstream>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "answer.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

struct Prepared {
  Contest contest;
  std::vector<kw::Argument> arguments;
};

struct Session {
  kw::Device device{"cpu"};
  /// By the numbers that the caller chose.
  std::map<int, Prepared> contests;
  std::vector<kw::Kernel> kernels;
};

Session& session() {
  static Session the_session;
  return the_session;
}

std::map<std::string_view, std::span<const Workload>> workloads_by_file() {
  return {{"kernels.hpp", classic_workloads()},
          {"more_kernels.hpp", more_workloads()},
          {"probe_kernels.hpp", probe_workloads()}};
}

const Workload& find_workload(std::string_view name) {
  for (const auto& [file, workloads] : workloads_by_file()) {
    if (const auto found = std::ranges::find(workloads, name, &Workload::name); found != workloads.end())
      return *found;
  }
  throw std::runtime_error(fmt::format("there is no workload '{}'", name));
}

// On the CPU a buffer's memory stays where it is, so the peers can work on the very same pages.
std::string describe(Operand& operand) {
  std::span<std::byte> bytes = operand.value;
  if (bytes.empty()) operand.buffer.update_in_place([&](std::span<std::byte> own) { bytes = own; });
  return fmt::format(R"({{"dtype": "{}", "is_buffer": {}, "address": {}, "bytes": {}}})", operand.dtype,
                     operand.value.empty(), reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size());
}

}  // namespace

extern "C" {

const char* bench_device() {
  return answer([] {
    const kw::DeviceCapabilities& capabilities = session().device.capabilities();
    return fmt::format(R"({{"name": {:?}, "threads": {}, "instruction_sets": "{}", "free_bytes": {}}})",
                       session().device.name(), capabilities.max_compute_units,
                       capabilities.vendor_properties.at("instruction_sets"),
                       session().device.sensors().free_memory_bytes.value_or(0));
  });
}

const char* bench_workloads() {
  return answer([] {
    std::vector<std::string> entries;
    for (const auto& [file, workloads] : workloads_by_file()) {
      for (const Workload& workload : workloads) {
        entries.push_back(fmt::format(R"({{"name": "{}", "file": "{}", "kernel": "{}", "size": "{}"}})",
                                      workload.name, file, workload.kernel, workload.size));
      }
    }
    return fmt::format("[{}]", fmt::join(entries, ", "));
  });
}

const char* bench_prepare(int id, const char* workload, double scale) {
  return answer([&] {
    Prepared& prepared = session().contests[id];
    Contest& contest = prepared.contest = find_workload(workload).prepare(scale);
    prepared.arguments = contest.arguments();
    std::vector<std::string> operands;
    operands.reserve(contest.operands.size());
    for (Operand& operand : contest.operands) operands.push_back(describe(operand));
    return fmt::format(R"({{"items": [{}, {}], "operations": {}, "reads_output": {}, "operands": [{}]}})",
                       contest.shape.items[0], contest.shape.items[1], contest.operations,
                       contest.reads_output, fmt::join(operands, ", "));
  });
}

const char* bench_reset(int id) {
  return answer([&] { session().contests.at(id).contest.reset(); });
}

const char* bench_check(int id) {
  return answer([&] { session().contests.at(id).contest.check(); });
}

const char* bench_release(int id) {
  return answer([&] { session().contests.erase(id); });
}

/// Spaces part the names. Answers with the first kernel's number, which the others' follow.
const char* bench_compile(const char* source, const char* names, int unchecked) {
  return answer([&] {
    kw::CompileOptions options{.unchecked = unchecked != 0};
    std::istringstream words(names);
    for (std::string name; words >> name;) options.kernels.push_back(name);
    const std::size_t first = session().kernels.size();
    std::ranges::copy(kw::Module(source, options).kernels(), std::back_inserter(session().kernels));
    return std::to_string(first);
  });
}

/// Launches and waits, `count` times.
const char* bench_launch(int kernel, int id, int count) {
  return answer([&] {
    const Session& all = session();
    const Prepared& prepared = all.contests.at(id);
    for (int i = 0; i < count; ++i) {
      all.device.launch(all.kernels.at(kernel), prepared.contest.shape, prepared.arguments).wait();
    }
  });
}

const char* bench_launch_without_arguments(int kernel, int items, int count) {
  return answer([&] {
    const Session& all = session();
    for (int i = 0; i < count; ++i) all.device.launch(all.kernels.at(kernel), items).wait();
  });
}
}

}  // namespace bench
