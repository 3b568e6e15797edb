// compare ORACLE.so IMAGE [--unchecked]
//
// Runs a batch of random kernels as the host compiler built them and as Kernway did, and prints a line for
// each: its seed, then "ok" or the first difference.
#include <dlfcn.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <map>
#include <set>
#include <sstream>
#include <string>

#include <kernway/host.hpp>

#include "launches.hpp"
#include "target.hpp"

namespace random_kernels {
namespace {

/// The first line on which an item went out of range, and the indices with which it did so there.
struct BadLine {
  unsigned line = 0;
  std::set<i64> indices;
};

std::map<std::array<std::size_t, 3>, BadLine> bad_items;

void compare(const Argument& actual, const Argument& expected) {
  const std::size_t size = expected.element_size;
  if (size == 0 || actual.bytes.empty() ||
      std::memcmp(actual.bytes.data(), expected.bytes.data(), actual.bytes.size()) == 0)
    return;
  for (std::size_t start = 0; start < expected.bytes.size(); start += size) {
    if (std::memcmp(&actual.bytes[start], &expected.bytes[start], size) == 0) continue;
    const std::string found = expected.describe({&actual.bytes[start], size});
    const std::string wanted = expected.describe({&expected.bytes[start], size});
    if (found == wanted) continue;
    std::ostringstream text;
    text << expected.name << '[' << start / size << "] is " << found << ", but should be " << wanted;
    throw kw::Error(text.str());
  }
}

/// Any of the items that go out of range may be the first to be caught.
void compare(const Fault& fault) {
  const auto bad = bad_items.find(fault.item);
  if (bad == bad_items.end()) throw kw::Error("an innocent item was blamed: " + fault.message);
  if (fault.line == 0) return;
  const auto is_named = [&](i64 index) {
    return fault.message.find('[' + std::to_string(index) + ']') != std::string::npos ||
           fault.message.find("index " + std::to_string(index) + ' ') != std::string::npos;
  };
  if (fault.line != bad->second.line || std::ranges::none_of(bad->second.indices, is_named)) {
    throw kw::Error("index " + std::to_string(*bad->second.indices.begin()) + " on line " +
                    std::to_string(bad->second.line) + " was reported as: " + fault.message);
  }
}

std::string spell(const kw::Extent& extent) {
  std::string text = extent.dimensions() == 0 ? "any size" : std::to_string(extent[0]);
  for (std::size_t axis = 1; axis < extent.dimensions(); ++axis) text += 'x' + std::to_string(extent[axis]);
  return text;
}

class Comparison {
 public:
  Comparison(std::unique_ptr<Target> target, bool checked) : target_(std::move(target)), checked_(checked) {}

  std::string verdict(std::size_t index, const Entry& entry) {
    Random random(entry.seed);
    for (const Style style : {Style::full, Style::ragged, Style::narrow, Style::full, Style::flawed}) {
      const Launch launch = launches_.draw_launch(entry, style, random);
      try {
        run(index, entry, launch);
      } catch (const kw::Error& error) {
        const std::string text = spell(launch.shape.items) + " items in groups of " +
                                 spell(launch.shape.group) + ": " + error.what();
        return text.substr(0, text.find('\n'));
      }
    }
    return "ok";
  }

 private:
  void run(std::size_t index, const Entry& entry, const Launch& launch) {
    expected_ = launch.arguments;
    const std::vector<Operand> operands = operands_of(expected_);
    bad_items.clear();
    kw::for_each_host_item(launch.shape, [&] { entry.run(operands); });
    if (!bad_items.empty() && !checked_) return;

    actual_ = launch.arguments;
    if (const std::optional<Fault> fault = target_->run(index, launch.shape, operands_of(actual_)))
      return compare(*fault);
    if (!bad_items.empty())
      throw kw::Error("a bad index on line " + std::to_string(bad_items.begin()->second.line) +
                      " went unnoticed");
    for (std::size_t i = 0; i < actual_.size(); ++i) compare(actual_[i], expected_[i]);
  }

  std::unique_ptr<Target> target_;
  bool checked_;
  Launches launches_;
  std::vector<Argument> expected_;
  std::vector<Argument> actual_;
};

std::string read_file(const char* path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace

void note_bad_index(unsigned line, i64 index) {
  const std::array item = {kw::global_id(0), kw::global_id(1), kw::global_id(2)};
  BadLine& first = bad_items.try_emplace(item, BadLine{line, {}}).first->second;
  if (first.line == line) first.indices.insert(index);
}

}  // namespace random_kernels

int main(int argc, char** argv) try {
  namespace kernels = random_kernels;
  if (argc < 3) throw kw::Error("usage: compare ORACLE.so IMAGE [--unchecked]");
  void* oracle = dlopen(argv[1], RTLD_NOW);
  if (oracle == nullptr) throw kw::Error(dlerror());
  const auto* entries = static_cast<const kernels::Entry*>(dlsym(oracle, "random_kernel_entries"));
  kernels::Comparison comparison(kernels::load_target(kernels::read_file(argv[2])), argc == 3);
  for (std::size_t i = 0; entries[i].run != nullptr; ++i) {
    const std::string verdict = comparison.verdict(i, entries[i]);
    std::cout << entries[i].seed << ' ' << verdict << '\n' << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
