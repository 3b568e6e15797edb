#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <kernway/algorithms/random.hpp>

#include "algorithms/engine/work.hpp"
#include "base/rounding.hpp"

namespace kw::detail {
namespace {

template <class T>
void check_parameters(const Work& work, const RandomLaw& law) {
  const T first = law.first.as<T>();
  const T second = law.second.as<T>();
  if constexpr (std::is_integral_v<T>) {
    if (first > second) work.refuse(fmt::format("min is {}, which is above max, {}", first, second));
  } else if (law.kind == RandomLaw::Kind::uniform_real) {
    if (!(first < second) || !std::isfinite(second - first))
      work.refuse(
          fmt::format("the range from {} to {} needs a width that is positive and finite", first, second));
  } else if (!std::isfinite(first) || !std::isfinite(second) || second < 0) {
    work.refuse(fmt::format(
        "the mean is {} and the deviation {}, but both must be finite and the deviation not negative", first,
        second));
  }
}

template <class... Types>
void check_parameters_among(const Work& work, const RandomLaw& law) {
  ((law.first.type == element_type_of<Types>() ? check_parameters<Types>(work, law) : void()), ...);
}

}  // namespace

void fill_random(const Target& target, const Column& output, const RandomLaw& law, std::uint64_t seed,
                 std::uint64_t offset) {
  Work work(target, "fill_random");
  check_parameters_among<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t,
                         std::uint32_t, std::uint64_t, float, double>(work, law);
  if (output.size() == 0) return;
  if (output.size() - 1 > std::numeric_limits<std::uint64_t>::max() - offset) {
    work.refuse(fmt::format("{} numbers from offset {} pass the end of the sequence, which has 2^64",
                            output.size(), offset));
  }
  const std::size_t block_size =
      output.type.size == sizeof(double) ? Distribution<double>::block_size : Distribution<float>::block_size;
  const std::size_t blocks = divide_up(offset % block_size + output.size(), block_size);
  constexpr std::string_view kernels = "algorithms/kernels/random.hpp";
  if (law.kind == RandomLaw::Kind::bits) {
    work.launch({kernels, "random_bits"}, blocks, {writable(output), seed, offset});
  } else {
    work.launch({kernels, law.kind == RandomLaw::Kind::normal ? "random_normal" : "random_uniform"}, blocks,
                {writable(output), law.first, law.second, seed, offset});
  }
  work.finish();
}

}  // namespace kw::detail
