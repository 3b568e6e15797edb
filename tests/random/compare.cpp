// compare ORACLE.so IMAGE [--unchecked]
//
// Runs a batch of random kernels as the host compiler built them and as Kernway did, and prints a line for
// each: its seed, then "ok" or the first difference.
#include <dlfcn.h>

#include <cstring>
#include <fstream>
#include <iostream>
#include <limits>
#include <random>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include <kernway/host.hpp>

#include "support.hpp"
#include "target.hpp"

namespace random_kernels {
namespace {

using Random = std::mt19937_64;

/// Mostly small or extreme, since those values decide branches and expose bad conversions.
template <class T>
T draw(Random& random) {
  using Limits = std::numeric_limits<T>;
  const u64 bits = random();
  const u64 kind = random() % 8;
  if constexpr (std::is_same_v<T, Record>) {
    return {draw<i8>(random),
            draw<u64>(random),
            {draw<i16>(random), draw<float>(random)},
            {draw<u16>(random), draw<u16>(random), draw<u16>(random)},
            kind < 4,
            draw<double>(random)};
  } else if constexpr (std::is_floating_point_v<T>) {
    const std::array<T, 8> edges = {
        0, -T{0}, Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min(), Limits::lowest(), 2.5, -0.5};
    if (kind == 0) return edges[bits % edges.size()];
    return static_cast<T>(static_cast<i32>(bits)) / (kind < 3 ? T{3} : T{1e7});
  } else {
    if (kind == 0) return std::array<T, 4>{Limits::min(), Limits::max(), 0, static_cast<T>(-1)}[bits % 4];
    return static_cast<T>(kind < 4 ? bits % 16 : bits);
  }
}

template <class T>
std::vector<T> draw_buffer(Random& random, std::size_t length = buffer_length) {
  std::vector<T> elements(length);
  for (T& element : elements) element = draw<T>(random);
  return elements;
}

struct Inputs {
  explicit Inputs(Random random)
      : bytes(draw_buffer<i8>(random)),
        halves(draw_buffer<u16>(random)),
        words(draw_buffer<u32>(random)),
        longs(draw_buffer<i64>(random)),
        reals(draw_buffer<float>(random)),
        records(draw_buffer<Record>(random)) {}

  std::vector<i8> bytes;
  std::vector<u16> halves;
  std::vector<u32> words;
  std::vector<i64> longs;
  std::vector<float> reals;
  std::vector<Record> records;
};

struct Outputs {
  explicit Outputs(Random random)
      : bytes(draw_buffer<u8>(random)),
        halves(draw_buffer<i16>(random)),
        words(draw_buffer<u32>(random)),
        rows(draw_buffer<u32>(random, 16384)),
        reals(draw_buffer<float>(random)),
        records(draw_buffer<Record>(random, 1024)),
        counters(draw_buffer<u32>(random, 8192)),
        totals(draw_buffer<i64>(random, 128)),
        traces(1024) {}

  std::vector<u8> bytes;
  std::vector<i16> halves;
  std::vector<u32> words;
  std::vector<u32> rows;
  std::vector<float> reals;
  std::vector<Record> records;
  std::vector<u32> counters;
  std::vector<i64> totals;
  std::vector<u32> traces;
};

/// Leaves out padding and the bits of a NaN.
template <class T>
std::string describe(const T& value) {
  if constexpr (std::is_same_v<T, Record>) {
    return std::apply(
        [](auto... fields) { return ((describe(fields) + ' ') + ...); },
        std::tuple(value.tag, value.wide, value.inner.low, value.inner.weight, value.triple[0],
                   value.triple[1], value.triple[2], std::bit_cast<u8>(value.flag), value.precise));
  } else if constexpr (std::is_floating_point_v<T>) {
    return "bits " + std::to_string(bits(value));
  } else {
    return std::to_string(value);
  }
}

bool same_bytes(const void* left, const void* right, std::size_t count) {
  return std::memcmp(left, right, count) == 0;
}

template <class T>
void compare(const std::string& name, const std::vector<T>& actual, const std::vector<T>& expected) {
  if (same_bytes(actual.data(), expected.data(), expected.size() * sizeof(T))) return;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (same_bytes(&actual[i], &expected[i], sizeof(T))) continue;
    if (describe(actual[i]) == describe(expected[i])) continue;
    throw kw::Error(name + '[' + std::to_string(i) + "] is " + describe(actual[i]) + ", but should be " +
                    describe(expected[i]));
  }
}

kw::LaunchShape draw_shape(const Entry& entry, Random& random, bool whole_vectors) {
  const auto up_to = [&](std::size_t limit) { return 1 + random() % limit; };
  const std::size_t rows = entry.dimensions == 2 ? up_to(4) : 1;
  const std::size_t height = entry.dimensions == 2 ? up_to(7) : 1;
  const std::size_t columns =
      whole_vectors ? 32 * up_to(max_group_items / rows / 32) : up_to(max_group_items / rows);
  const std::size_t longest = entry.max_items / height;
  const std::size_t width = whole_vectors ? longest + 1 - up_to(4) : up_to(longest);
  const std::size_t shared_bytes = max_group_items * sizeof(u32);
  if (entry.dimensions == 1) return {.items = width, .group = columns, .shared_bytes = shared_bytes};
  return {.items = {width, height}, .group = {columns, rows}, .shared_bytes = shared_bytes};
}

template <class T>
Operand value(T& given) {
  return {std::as_writable_bytes(std::span(&given, 1))};
}

template <class T>
Operand buffer(std::vector<T>& elements, bool is_output = false) {
  return {std::as_writable_bytes(std::span(elements)), sizeof(T), is_output};
}

class Comparison {
 public:
  Comparison(std::unique_ptr<Target> target, bool checked) : target_(std::move(target)), checked_(checked) {}

  std::string verdict(std::size_t index, const Entry& entry) {
    Random random(entry.seed);
    for (const bool whole_vectors : {true, false, true, false}) {
      const kw::LaunchShape shape = draw_shape(entry, random, whole_vectors);
      try {
        launch(index, entry, shape, random);
      } catch (const kw::Error& error) {
        std::ostringstream text;
        text << shape.items[0] << 'x' << shape.items[1] << " items in groups of " << shape.group[0] << 'x'
             << shape.group[1] << ": " << error.what();
        return text.str().substr(0, text.str().find('\n'));
      }
    }
    return "ok";
  }

 private:
  void launch(std::size_t index, const Entry& entry, const kw::LaunchShape& shape, Random& random) {
    auto small = draw<i8>(random);
    auto given = draw<Record>(random);
    auto word = draw<u32>(random);
    auto real = draw<float>(random);
    Outputs& good = expected_ = initial_;
    bool has_bad_index = false;
    try {
      kw::for_each_host_item(shape, [&] {
        entry.function(small, given, word, real, in_.bytes, in_.halves.data(), in_.words, in_.longs,
                       in_.reals, in_.records, good.bytes, good.halves.data(), good.words, good.rows,
                       good.reals, good.records, good.counters, good.totals, good.traces);
      });
    } catch (const BadIndex&) {
      has_bad_index = true;
    }
    if (has_bad_index && !checked_) return;

    Outputs& out = actual_ = initial_;
    const std::optional<std::string> fault =
        target_->run(index, shape,
                     std::array{value(small), value(given), value(word), value(real), buffer(in_.bytes),
                                buffer(in_.halves), buffer(in_.words), buffer(in_.longs), buffer(in_.reals),
                                buffer(in_.records), buffer(out.bytes, true), buffer(out.halves, true),
                                buffer(out.words, true), buffer(out.rows, true), buffer(out.reals, true),
                                buffer(out.records, true), buffer(out.counters, true),
                                buffer(out.totals, true), buffer(out.traces, true)});
    if (fault.has_value() != has_bad_index) throw kw::Error(fault.value_or("a bad index went unnoticed"));
    if (fault) return;
    compare("out_bytes", out.bytes, good.bytes);
    compare("out_halves", out.halves, good.halves);
    compare("out_words", out.words, good.words);
    compare("out_rows", out.rows, good.rows);
    compare("out_reals", out.reals, good.reals);
    compare("out_records", out.records, good.records);
    compare("counters", out.counters, good.counters);
    compare("totals", out.totals, good.totals);
    compare("traces", out.traces, good.traces);
  }

  std::unique_ptr<Target> target_;
  bool checked_;
  Inputs in_{Random(1)};
  Outputs initial_{Random(2)};
  Outputs expected_ = initial_;
  Outputs actual_ = initial_;
};

std::string read_file(const char* path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace
}  // namespace random_kernels

int main(int argc, char** argv) try {
  namespace kernels = random_kernels;
  if (argc < 3) throw kw::Error("usage: compare ORACLE.so IMAGE [--unchecked]");
  void* oracle = dlopen(argv[1], RTLD_NOW);
  if (oracle == nullptr) throw kw::Error(dlerror());
  const auto* entries = static_cast<const kernels::Entry*>(dlsym(oracle, "random_kernel_entries"));
  kernels::Comparison comparison(kernels::load_target(kernels::read_file(argv[2])), argc == 3);
  for (std::size_t i = 0; entries[i].function != nullptr; ++i) {
    const std::string verdict = comparison.verdict(i, entries[i]);
    std::cout << entries[i].seed << ' ' << verdict << '\n' << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
