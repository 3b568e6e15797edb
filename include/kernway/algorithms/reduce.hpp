#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include <kernway/algorithms/function.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw {

enum class Reduction : std::uint8_t {
  fast,          ///< How floats round may depend on the device.
  reproducible,  ///< The same bits on every device, with any number of threads.
};

namespace detail {

std::optional<Value> reduce(const Target& target, std::string_view name, const std::vector<Column>& inputs,
                            const Function& function, const Function& operation, Reduction reduction);
std::optional<std::size_t> find_extreme(const Target& target, const Column& input, Function::Kind kind);

/// The mistake of summing floats from a plain 0.
template <class From, class To>
concept DropsFractions = Float<From> && std::integral<To>;

template <class Given, class Total>
void require_room_in_initial_value() {
  static_assert(!DropsFractions<Given, Total> &&
                    !(Number<Given> && Float<Given> == Float<Total> && sizeof(Total) < sizeof(Given)),
                "the values are converted to the type of the initial value, which is too narrow for them; "
                "write 0.0 or std::int64_t{0}, for example");
}

template <class Total, class Operation, class F, class... Types>
Total fold(const Target& target, std::string_view name, const Total& initial, const Operation& operation,
           const F& function, Reduction reduction, const Buffer<Types>&... inputs) {
  require_room_in_initial_value<ResultOf<F, Types...>, Total>();
  const std::optional<Value> total =
      reduce(target, name, {Column::of(inputs)...}, function_of<Total, Types...>(function),
             function_of<Total, Total, Total>(operation), reduction);
  return total ? static_cast<Total>(operation(initial, total->as<Total>())) : initial;
}

}  // namespace detail

/// Folds `initial` and the elements, converted to its type. The operation must be associative, but need not
/// commute.
template <class T, class Total, class Operation = std::plus<>>
  requires(!std::same_as<Total, Reduction>)
[[nodiscard]] Total reduce(const Target& target, const Buffer<T>& input, const Total& initial,
                           const Operation& operation = {}, Reduction reduction = Reduction::fast) {
  return detail::fold(target, "reduce", initial, operation, std::identity{}, reduction, input);
}

/// The sum, in the elements' own type.
template <class T>
[[nodiscard]] T reduce(const Target& target, const Buffer<T>& input, Reduction reduction = Reduction::fast) {
  return kw::reduce(target, input, T{}, std::plus<>{}, reduction);
}

/// Reduces `function(input[i])`, without storing those.
template <class T, class Total, class Operation, class F>
[[nodiscard]] Total transform_reduce(const Target& target, const Buffer<T>& input, const Total& initial,
                                     const Operation& operation, const F& function,
                                     Reduction reduction = Reduction::fast) {
  return detail::fold(target, "transform_reduce", initial, operation, function, reduction, input);
}

/// Reduces `function(left[i], right[i])`.
template <class Left, class Right, class Total, class Operation, class F>
[[nodiscard]] Total transform_reduce(const Target& target, const Buffer<Left>& left,
                                     const Buffer<Right>& right, const Total& initial,
                                     const Operation& operation, const F& function,
                                     Reduction reduction = Reduction::fast) {
  return detail::fold(target, "transform_reduce", initial, operation, function, reduction, left, right);
}

/// The index of the first least element. It passes over NaN, and there is none if nothing else is left.
template <detail::Scalar T>
[[nodiscard]] std::optional<std::size_t> arg_min(const Target& target, const Buffer<T>& input) {
  return detail::find_extreme(target, detail::Column::of(input), detail::Function::Kind::minimum);
}

/// The index of the first greatest element, by the same rules.
template <detail::Scalar T>
[[nodiscard]] std::optional<std::size_t> arg_max(const Target& target, const Buffer<T>& input) {
  return detail::find_extreme(target, detail::Column::of(input), detail::Function::Kind::maximum);
}

}  // namespace kw
