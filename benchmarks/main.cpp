#include <algorithm>
#include <charconv>
#include <cstdio>
#include <optional>
#include <stdexcept>

#include <fmt/core.h>

#include "measure.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

struct Options {
  unsigned rounds = 9;
  bool only_check = false;
  std::vector<Workload> workloads;
};

std::optional<Options> parse_options(std::span<char*> words) {
  Options options;
  const std::span<const Workload> all = all_workloads();
  for (auto next = words.begin(); next != words.end(); ++next) {
    const std::string_view word = *next;
    if (const auto found = std::ranges::find(all, word, &Workload::name); found != all.end()) {
      options.workloads.push_back(*found);
    } else if (word == "--check") {
      options.only_check = true;
    } else if (word == "--rounds" && ++next != words.end()) {
      const std::string_view count = *next;
      const auto [end, error] = std::from_chars(count.begin(), count.end(), options.rounds);
      if (error != std::errc{} || end != count.end() || options.rounds == 0) return std::nullopt;
    } else {
      return std::nullopt;
    }
  }
  if (options.workloads.empty()) options.workloads.assign(all.begin(), all.end());
  return options;
}

void print_usage() {
  fmt::print(stderr, "usage: kernway-bench [--rounds N | --check] [WORKLOAD]...\nworkloads:");
  for (const Workload& workload : all_workloads()) fmt::print(stderr, " {}", workload.name);
  fmt::print(stderr, "\n");
}

/// Kernway comes first. Throws if any of them gives a wrong result.
std::vector<Contender> checked_contenders(const Workload& workload, const Contest& contest,
                                          const kw::Device& device, std::span<const Peer> peers) {
  std::vector<Contender> contenders = {{"Kernway", [&] { contest.launch(device).wait(); }}};
  for (const Peer& peer : peers) contenders.push_back({peer.name, [&] { contest.run_peer(peer); }});
  for (const Contender& contender : contenders) {
    try {
      contest.reset();
      contender.run();
      contest.check();
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("{} fails {}: {}", contender.name, workload.name, error.what()));
    }
  }
  return contenders;
}

void print_heading(const kw::Device& device, std::span<const Peer> peers, unsigned rounds) {
  fmt::print("{}, {} threads", device.name(), device.capabilities().max_compute_units);
  for (const auto& [property, value] : device.capabilities().vendor_properties) {
    fmt::print(", {} {}", property, value);
  }
  fmt::print("\nKernway: checks on, precise math\n");
  for (const Peer& peer : peers) fmt::print("{}: {}\n", peer.name, peer.description);
  fmt::print("Medians of {} interleaved rounds. A ratio above 1 means that Kernway is faster.\n\n", rounds);

  std::string rule = fmt::format("|{:-<18}|{:-<29}|{:->12}|", "", "", ":");
  fmt::print("| {:<16} | {:<27} | Kernway ms |", "Workload", "Size");
  for (const Peer& peer : peers) {
    fmt::print(" {:>10} | {:>7} |", peer.name + " ms", "Ratio");
    rule += fmt::format("{:->12}|{:->9}|", ":", ":");
  }
  fmt::print("\n{}\n", rule);
}

void print_row(const Workload& workload, std::span<const Milliseconds> times) {
  fmt::print("| {:<16} | {:<27} | {:>10.2f} |", workload.name, workload.size, times[0].count());
  for (const Milliseconds time : times.subspan(1))
    fmt::print(" {:>10.2f} | {:>6.2f}x |", time.count(), time / times[0]);
  fmt::print("\n");
}

void run(const Options& options) {
  const kw::Device device("cpu");
  const std::vector<Peer> peers = {openmp_peer(device.capabilities().max_compute_units)};
  if (!options.only_check) print_heading(device, peers, options.rounds);
  for (const Workload& workload : options.workloads) {
    std::fflush(stdout);
    const Contest contest = workload.prepare(1);
    const std::vector<Contender> contenders = checked_contenders(workload, contest, device, peers);
    if (options.only_check) {
      fmt::print("{}: every result is right\n", workload.name);
    } else {
      print_row(workload, median_times(contenders, options.rounds));
    }
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  const std::optional<bench::Options> options = bench::parse_options({argv + 1, argv + argc});
  if (!options) {
    bench::print_usage();
    return 2;
  }
  try {
    bench::run(*options);
  } catch (const std::exception& error) {
    fmt::print(stderr, "kernway-bench: {}\n", error.what());
    return 1;
  }
}
