// What algorithms and queries take as callables, besides functors, pointers to members and the operators of
// <functional>.
#pragma once

#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <kernway/algorithms/exports.hpp>
#include <kernway/kernel/extremes.hpp>
#include <kernway/runtime/argument.hpp>

/// Stands in place of a lambda's brackets, and names the variables that it captures, by value:
/// `KW_LAMBDA(limit)(float x) { return x > limit; }`. List its source file in kernway_add_kernels.
#define KW_LAMBDA(...) KW_DETAIL_LAMBDA(__LINE__, __COUNTER__, #__VA_ARGS__ __VA_OPT__(, ) __VA_ARGS__)

#define KW_DETAIL_LAMBDA(line, counter, names, ...)                                                         \
  ::kw::detail::capture<KW_DETAIL_SITE(line, counter)>({&::kw::detail::this_unit, __FILE__, line, counter}, \
                                                       names __VA_OPT__(, ) __VA_ARGS__) *                  \
      KW_DETAIL_BRACKETS(__VA_ARGS__)

// Clang would call the capture of a constant needless.
#ifdef __clang__
#define KW_DETAIL_BRACKETS(...)             \
  _Pragma("clang diagnostic push") _Pragma( \
      "clang diagnostic ignored \"-Wunused-lambda-capture\"")[__VA_ARGS__] _Pragma("clang diagnostic pop")
#else
#define KW_DETAIL_BRACKETS(...) [__VA_ARGS__]
#endif

// The counter differs between translation units, so it stays out of the host's types.
#ifdef __KERNWAY__
#define KW_DETAIL_SITE(line, counter) line, counter
#else
#define KW_DETAIL_SITE(line, counter) 0, 0
#endif

namespace kw {

namespace detail {

template <std::size_t picked>
struct ColumnPicker {
  static constexpr std::size_t index = picked;

  template <class... Columns>
  auto operator()(const Columns&... columns) const {
    static_assert(index < sizeof...(Columns), "the row has no such column; they are counted from 0");
    return std::get<index>(std::tie(columns...));
  }
};

template <class F>
inline constexpr bool is_column_picker = false;
template <std::size_t index>
inline constexpr bool is_column_picker<ColumnPicker<index>> = true;

struct LambdaSite {
  const char* unit = nullptr;
  const char* file = "";
  unsigned line = 0;
  unsigned counter = 0;
};

/// Compilers lay out closures as they like, so the captured values are kept beside it.
template <unsigned at_line, unsigned at_counter, class ClosureType, class... Captured>
struct Lambda {
  using Closure = ClosureType;
  static constexpr unsigned line = at_line;
  static constexpr unsigned counter = at_counter;

  LambdaSite site;
  std::tuple<Captured...> captured;
  Closure closure;

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const -> std::invoke_result_t<const Closure&, Arguments...> {
    return closure(std::forward<Arguments>(arguments)...);
  }
};

template <class F>
inline constexpr bool is_lambda = false;
template <unsigned line, unsigned counter, class Closure, class... Captured>
inline constexpr bool is_lambda<Lambda<line, counter, Closure, Captured...>> = true;

template <unsigned line, unsigned counter, class... Captured>
struct Captures {
  LambdaSite site;
  std::tuple<Captured...> values;

  template <class Closure>
  Lambda<line, counter, Closure, Captured...> operator*(const Closure& closure) const {
    return {site, values, closure};
  }
};

/// Never defined. The name is what the compiler prints.
void kw_lambda_captures_only_plain_names_by_value();

/// The macro also evaluates its list, where `x = 1` would assign.
struct CaptureNames {
  consteval CaptureNames(const char* list) {  // NOLINT(*-explicit-*): the macro passes a literal.
    if (std::string_view(list).find_first_of("=&*({") != std::string_view::npos)
      kw_lambda_captures_only_plain_names_by_value();
  }
};

template <unsigned line, unsigned counter, class... Captured>
Captures<line, counter, Captured...> capture(LambdaSite site, CaptureNames /*names*/,
                                             const Captured&... values) {
  static_assert(((PlainValue<Captured> && !is_lambda<Captured>) && ...),
                "KW_LAMBDA captures numbers, enums and trivially copyable structs such as std::array; pass "
                "a buffer as another column, and copy a member of `this` into a variable");
  return {site, {values...}};
}

}  // namespace detail

/// Picks one column of a row, counting from 0.
template <std::size_t index>
inline constexpr detail::ColumnPicker<index> column{};

}  // namespace kw
