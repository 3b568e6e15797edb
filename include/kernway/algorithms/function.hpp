// How the algorithms' templates hand a callable to the library. Not for direct use.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include <kernway/algorithms/callables.hpp>
#include <kernway/algorithms/column.hpp>

namespace kw::detail {

struct Function {
  /// The library has its own code for all but the first three.
  enum class Kind : std::uint8_t {
    lambda,
    functor,
    text,
    column,
    member,
    plus,
    multiplies,
    minimum,
    maximum,
    bit_and,
    bit_or,
    bit_xor,
    logical_and,
    logical_or,
    logical_not,
  };

  Kind kind = Kind::column;
  ElementType result;
  std::vector<ElementType> arguments;

  /// Of a column or a member: the argument, and the bytes of it that are meant.
  std::size_t argument = 0;
  std::size_t offset = 0;
  /// Also of an operator that narrows its result, as std::plus<std::uint8_t> does, and of a
  /// callable whose result the library converts.
  ElementType member{};

  /// Of a lambda or a functor: what finds its ExportedFunction, and each capture's bytes, or the functor's.
  LambdaSite site{};
  std::string_view name{};
  std::string signature{};
  std::vector<std::string> state{};

  /// Of text: C++ statements that return the result, from the arguments a0, a1 and so on, and from the bound
  /// values b0, b1 and so on. Those travel as arguments of the kernel.
  std::string body{};
  std::vector<Value> bound{};
};

template <class F, class... Arguments>
struct Invocation {
  static_assert(std::is_invocable_v<const F&, const Arguments&...>,
                "this callable does not take the row: it needs one parameter for each column, by value or "
                "by const reference, and must not be mutable");
  using Result = std::remove_cvref_t<std::invoke_result_t<const F&, const Arguments&...>>;
};

template <class F, class... Arguments>
using ResultOf = typename Invocation<std::decay_t<F>, Arguments...>::Result;

template <class T>
std::string_view mangled_name() {
#ifdef __cpp_rtti
  return typeid(T).name();
#else
  static_assert(sizeof(T) == 0, "a file that passes lambdas or functors to Kernway cannot use -fno-rtti");
  return {};
#endif
}

/// Kernway's compiler finds this by its name, and exports each instantiation. `line` is 0 for a functor.
template <unsigned line, unsigned counter, class Callable, class Result, class... Arguments>
void exported_call(Result& result, const Callable& callable, const Arguments&... arguments) {
  result = static_cast<Result>(callable(arguments...));
}

template <class F, class T, template <class> class Operation>
concept OperationOn = std::is_same_v<F, Operation<void>> || std::is_same_v<F, Operation<T>>;

template <class F, class... Arguments>
constexpr Function::Kind kind_of_callable() {
  using Kind = Function::Kind;
  using T = std::tuple_element_t<0, std::tuple<Arguments..., void>>;
  if constexpr (is_lambda<F>) return Kind::lambda;
  if constexpr (is_column_picker<F> || std::is_same_v<F, std::identity>) return Kind::column;
  if constexpr (std::is_member_object_pointer_v<F>) return Kind::member;
  if constexpr (Scalar<T> && (std::is_same_v<T, Arguments> && ...)) {
    if constexpr (std::is_same_v<F, Minimum>) return Kind::minimum;
    if constexpr (std::is_same_v<F, Maximum>) return Kind::maximum;
  }
  if constexpr (Number<T> && (std::is_same_v<T, Arguments> && ...)) {
    if constexpr (OperationOn<F, T, std::plus>) return Kind::plus;
    if constexpr (OperationOn<F, T, std::multiplies>) return Kind::multiplies;
    if constexpr (OperationOn<F, T, std::bit_and>) return Kind::bit_and;
    if constexpr (OperationOn<F, T, std::bit_or>) return Kind::bit_or;
    if constexpr (OperationOn<F, T, std::bit_xor>) return Kind::bit_xor;
    if constexpr (OperationOn<F, T, std::logical_and>) return Kind::logical_and;
    if constexpr (OperationOn<F, T, std::logical_or>) return Kind::logical_or;
  }
  return Kind::functor;
}

/// `callable` as a function of `Arguments`, with its result converted to `Result`.
template <class Result, class... Arguments, class F>
Function function_of(const F& callable) {
  using Kind = Function::Kind;
  using Returned = ResultOf<F, Arguments...>;
  static_assert(std::is_class_v<F> || std::is_member_object_pointer_v<F>,
                "a device cannot call a function through a pointer; call it from a KW_LAMBDA");
  static_assert(std::is_constructible_v<Result, Returned>, "this callable's result has the wrong type");
  constexpr Kind kind = kind_of_callable<F, Arguments...>();
  Function function{kind, element_type_of<Result>(), {element_type_of<Arguments>()...}};

  if constexpr (kind == Kind::column || kind == Kind::member) {
    static_assert(std::is_same_v<Result, Returned> || (Scalar<Result> && Scalar<Returned>),
                  "this column or member has the wrong type; convert it in a KW_LAMBDA");
    function.member = element_type_of<Returned>();
    if constexpr (is_column_picker<F>) function.argument = F::index;
    if constexpr (kind == Kind::member) {
      using Row = std::tuple_element_t<0, std::tuple<Arguments...>>;
      const Row row = std::bit_cast<Row>(std::array<char, sizeof(Row)>{});
      function.offset = static_cast<std::size_t>(reinterpret_cast<const char*>(&(row.*callable)) -
                                                 reinterpret_cast<const char*>(&row));
    }
  } else if constexpr (kind == Kind::lambda || kind == Kind::functor) {
    for (const std::string_view name : {mangled_name<Result>(), mangled_name<Arguments>()...})
      function.signature.append(name).push_back(' ');
    if constexpr (kind == Kind::lambda) {
      function.site = callable.site;
      function.name = mangled_name<typename F::Closure>();
      std::apply([&](const auto&... value) { function.state = {bytes_of(value)...}; }, callable.captured);
#ifdef __KERNWAY__
      (void)&exported_call<F::line, F::counter, typename F::Closure, Result, Arguments...>;
#endif
    } else {
      function.site.unit = &this_unit;
      function.name = mangled_name<F>();
      function.state = {bytes_of(callable)};
#ifdef __KERNWAY__
      (void)&exported_call<0, 0, F, Result, Arguments...>;
#endif
    }
  } else if constexpr (sizeof(Returned) < sizeof(int) && !std::is_same_v<Returned, Result>) {
    function.member = element_type_of<Returned>();
  }
  return function;
}

}  // namespace kw::detail
