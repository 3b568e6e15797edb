// Kernway's side of the algorithms' and queries' benchmarks, as C functions for suite/algorithms/.
#include <complex>
#include <cstdint>
#include <functional>
#include <map>
#include <variant>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <kernway/algorithms.hpp>
#include <kernway/query.hpp>

#include "answer.hpp"

namespace bench::algorithms {
namespace {

using Ints = kw::Buffer<std::int32_t>;
using Longs = kw::Buffer<std::int64_t>;
using Counts = kw::Buffer<std::uint64_t>;
using Floats = kw::Buffer<float>;
using Doubles = kw::Buffer<double>;
using Points = kw::Buffer<std::complex<float>>;
using Array = std::variant<Ints, Longs, Counts, Floats, Doubles, Points>;
using Arrays = std::vector<Array>;
/// As NumPy names them, in the same order.
constexpr std::array<std::string_view, 6> dtypes{"int32",   "int64",   "uint64",
                                                 "float32", "float64", "complex64"};

/// A job takes the arrays made since the last reset, and one number.
using Job = std::function<Arrays(const kw::Device&, Arrays&, int)>;

template <class... Buffers>
Job job(Arrays (*run)(const kw::Device&, int, Buffers&...)) {
  return [run](const kw::Device& device, Arrays& arrays, int number) {
    return [&]<std::size_t... index>(std::index_sequence<index...>) {
      return run(device, number, std::get<Buffers>(arrays.at(index))...);
    }(std::index_sequence_for<Buffers...>{});
  };
}

template <class T>
Arrays one(T value) {
  return {kw::Buffer<T>(1, value)};
}

template <class Query>
Arrays columns_of(const Query& query) {
  return std::apply([](const auto&... columns) { return Arrays{columns...}; }, query.to_buffers());
}

template <class T>
Arrays filter_map_sum(const kw::Device& device, int limit, kw::Buffer<T>& values) {
  const T least = static_cast<T>(limit);
  return one(kw::from(device, values)
                 .where(KW_LAMBDA(least)(T x) { return x > least; })
                 .select(KW_LAMBDA()(T x) { return (3 * x) + 1; })
                 .sum());
}

template <class T>
Arrays reduce(const kw::Device& device, int /*number*/, kw::Buffer<T>& values) {
  return one(kw::reduce(device, values, T{}));
}

template <class T>
Arrays scan(const kw::Device& device, int /*number*/, kw::Buffer<T>& values, kw::Buffer<T>& sums) {
  kw::inclusive_scan(device, values, sums);
  return {sums};
}

template <class T>
Arrays sort(const kw::Device& device, int /*number*/, kw::Buffer<T>& keys) {
  kw::sort(device, keys);
  return {keys};
}

Arrays group_by(const kw::Device& device, int /*number*/, Longs& keys, Ints& values) {
  return columns_of(kw::from(device, keys, values)
                        .group_by(kw::column<0>)
                        .aggregate(kw::row_count, kw::sum_of(kw::column<1>)));
}

Arrays join(const kw::Device& device, int /*number*/, Longs& keys, Ints& values, Longs& ids, Ints& weights) {
  return columns_of(kw::from(device, keys, values)
                        .join(kw::from(device, ids, weights), kw::column<0>, kw::column<0>)
                        .select(kw::column<0>, kw::column<1>, kw::column<3>));
}

template <class T, bool uses_libraries = true>
Arrays matmul(const kw::Device& device, int side, kw::Buffer<T>& a, kw::Buffer<T>& b, kw::Buffer<T>& c) {
  const auto n = static_cast<std::size_t>(side);
  kw::matmul(uses_libraries ? kw::Target(device) : kw::without_libraries(device), a, b, c, {n, n, n});
  return {c};
}

Arrays fft(const kw::Device& device, int length, Points& signal, Points& spectrum) {
  kw::fft(device, signal, spectrum, length);
  return {spectrum};
}

struct Session {
  kw::Device device{"cpu"};
  Arrays arrays;
  Arrays results;
  std::map<std::string, Job, std::less<>> jobs{
      {"filter-map-sum int32", job(filter_map_sum<std::int32_t>)},
      {"filter-map-sum float32", job(filter_map_sum<float>)},
      {"reduce int32", job(reduce<std::int32_t>)},
      {"reduce float32", job(reduce<float>)},
      {"scan int32", job(scan<std::int32_t>)},
      {"scan float32", job(scan<float>)},
      {"sort int32", job(sort<std::int32_t>)},
      {"sort int64", job(sort<std::int64_t>)},
      {"sort float32", job(sort<float>)},
      {"group-by", job(group_by)},
      {"join", job(join)},
      {"matmul float32", job(matmul<float>)},
      {"matmul float64", job(matmul<double>)},
      {"own matmul float32", job(matmul<float, false>)},
      {"own matmul float64", job(matmul<double, false>)},
      {"fft", job(fft)},
  };
};

Session& session() {
  static Session the_session;
  return the_session;
}

// On the CPU a buffer's memory stays where it is, so the peers can work on the very same pages.
std::string describe(Array& array) {
  std::span<std::byte> bytes;
  std::visit([&](auto& buffer) { buffer.untyped().update_in_place([&](auto own) { bytes = own; }); }, array);
  return fmt::format(R"({{"dtype": "{}", "is_buffer": true, "address": {}, "bytes": {}}})",
                     dtypes.at(array.index()), reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size());
}

}  // namespace

extern "C" {

const char* bench_new_array(const char* dtype, int count) {
  return answer([&] {
    const Arrays choices{Ints(), Longs(), Counts(), Floats(), Doubles(), Points()};
    Array array = choices.at(std::ranges::find(dtypes, dtype) - dtypes.begin());
    std::visit([&]<class Buffer>(Buffer& buffer) { buffer = Buffer(count); }, array);
    return describe(session().arrays.emplace_back(array));
  });
}

const char* bench_drop_arrays() {
  return answer([] { session().arrays = session().results = {}; });
}

const char* bench_run_job(const char* name, int number) {
  return answer([&] {
    Session& all = session();
    all.results.clear();
    all.results = all.jobs.at(name)(all.device, all.arrays, number);
  });
}

const char* bench_job_results() {
  return answer([] {
    std::vector<std::string> entries;
    for (Array& array : session().results) entries.push_back(describe(array));
    return fmt::format("[{}]", fmt::join(entries, ", "));
  });
}
}

}  // namespace bench::algorithms
