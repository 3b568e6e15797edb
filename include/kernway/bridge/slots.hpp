// Placeholders among the arguments of a batcher's or a pipeline's kernel, for the buffers that differ from
// launch to launch.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <kernway/runtime/launcher.hpp>

namespace kw {
namespace detail {

enum class SlotRole : std::uint8_t { shared, input, offsets, output, output_per_element };

template <SlotRole role>
struct SlotTag {};

template <class Given>
inline constexpr SlotRole role_of = SlotRole::shared;
template <SlotRole role>
inline constexpr SlotRole role_of<SlotTag<role>> = role;

struct SlotOrArgument {
  SlotRole role = SlotRole::shared;
  /// Only if it is shared.
  std::optional<Argument> argument{};
};

/// A kernel and its arguments, some of which are left open.
struct OpenCall {
  Kernel kernel;
  std::vector<SlotOrArgument> arguments;
  /// Of the slots' elements.
  TypeSummary input;
  TypeSummary output;
};

template <class Given>
SlotOrArgument to_slot_or_argument(Given&& given) {
  if constexpr (constexpr SlotRole role = role_of<std::remove_cvref_t<Given>>; role != SlotRole::shared) {
    return {.role = role};
  } else {
    return {.argument = Argument(std::forward<Given>(given))};
  }
}

template <class Input, class Output, class... Given>
OpenCall open_call(const Kernel& kernel, Given&&... given) {
  return {kernel,
          {to_slot_or_argument(std::forward<Given>(given))...},
          summary_of<Input>(),
          summary_of<Output>()};
}

/// The types that arguments like `Given` make of an embedded kernel's slots.
template <auto kernel, class... Given>
class SlotsOf {
  static constexpr std::array<SlotRole, sizeof...(Given)> roles{role_of<std::remove_cvref_t<Given>>...};
  static constexpr std::size_t find(SlotRole role) { return std::ranges::find(roles, role) - roles.begin(); }
  static constexpr std::size_t input = find(SlotRole::input);
  static constexpr std::size_t output = std::min(find(SlotRole::output), find(SlotRole::output_per_element));

  static_assert(check_argument_count<parameter_count(kernel), sizeof...(Given)>());
  static_assert(input < roles.size(), "one of the kernel's arguments must be kw::slot::input");

  template <std::size_t index, class One>
  static SlotOrArgument checked(One&& given) {
    if constexpr (roles[index] != SlotRole::shared) {
      return {.role = roles[index]};
    } else {
      using Parameter = std::remove_cvref_t<std::tuple_element_t<index, decltype(parameters_of(kernel))>>;
      return {.argument = to_argument<index + 1, Parameter>(std::forward<One>(given))};
    }
  }

 public:
  using Input = StoredTypeOf<kernel, input>;
  using Output = StoredTypeOf<kernel, (output < roles.size() ? output : input)>;

  static OpenCall open_call(Given&&... given) {
    return [&]<std::size_t... indices>(std::index_sequence<indices...>) {
      return OpenCall{load_embedded(kernel_listed_in_kernway_add_kernels<kernel>(), program_of<kernel>),
                      {checked<indices>(std::forward<Given>(given))...},
                      summary_of<Input>(),
                      summary_of<Output>()};
    }(std::index_sequence_for<Given...>{});
  }
};

}  // namespace detail

namespace slot {

/// The elements that come in. Without an output, the kernel works on them in place, and they are the result.
inline constexpr detail::SlotTag<detail::SlotRole::input> input;
/// Gives a batcher one item for each request instead of each element. Request `r` has the elements from
/// `offsets[r]` up to `offsets[r + 1]`. They are integers of 32 or 64 bits.
inline constexpr detail::SlotTag<detail::SlotRole::offsets> offsets;
/// One element for each item, zero at first.
inline constexpr detail::SlotTag<detail::SlotRole::output> output;
/// One element for each of the input's, zero at first.
inline constexpr detail::SlotTag<detail::SlotRole::output_per_element> output_per_element;

}  // namespace slot
}  // namespace kw
