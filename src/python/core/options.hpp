// Keyword arguments into the library's option structs, whose defaults stay the only ones:
//
//   BatcherOptions options;
//   read_options("Batcher", keywords, {{"max_delay", options.max_delay},
//                                      {"when_full", options.when_full, {"block", "reject"}}});
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "python/core/errors.hpp"

namespace kw::python {

/// Each raises kw.ArgumentTypeError or kw.ArgumentError, with the name, if the value does not suit.
void read_value(nb::handle value, std::string_view name, bool& place);
void read_value(nb::handle value, std::string_view name, double& place);
void read_value(nb::handle value, std::string_view name, std::string& place);
/// A str, bytes or os.PathLike.
void read_value(nb::handle value, std::string_view name, std::filesystem::path& place);
/// Seconds or a timedelta, not negative. More than 100 years count as that.
void read_value(nb::handle value, std::string_view name, std::chrono::nanoseconds& place);

std::int64_t integer_from(nb::handle value, std::string_view name, std::int64_t least, std::int64_t most);
/// The place of the string among the choices.
std::size_t choice_from(nb::handle value, std::string_view name, const std::vector<std::string>& choices);
/// The elements of an iterable. A lone string or path counts as a list of one.
nb::list list_from(nb::handle value, std::string_view name);

template <std::integral Integer>
void read_value(nb::handle value, std::string_view name, Integer& place) {
  using Limits = std::numeric_limits<Integer>;
  constexpr auto most = static_cast<std::int64_t>(std::min<std::uint64_t>(Limits::max(), INT64_MAX));
  place = static_cast<Integer>(integer_from(value, name, Limits::min(), most));
}

template <class Rep, class Period>
void read_value(nb::handle value, std::string_view name, std::chrono::duration<Rep, Period>& place) {
  std::chrono::nanoseconds exact{};
  read_value(value, name, exact);
  place = std::chrono::ceil<std::chrono::duration<Rep, Period>>(exact);
}

template <class T>
void read_value(nb::handle value, std::string_view name, std::vector<T>& place) {
  place.clear();
  for (const nb::handle element : list_from(value, name)) read_value(element, name, place.emplace_back());
}

template <class T>
void read_value(nb::handle value, std::string_view name, std::optional<T>& place) {
  place.reset();
  if (!value.is_none()) read_value(value, name, place.emplace());
}

template <class T>
T value_from(nb::handle value, std::string_view name) {
  T place{};
  read_value(value, name, place);
  return place;
}

/// A keyword and the field that it sets.
struct Option {
  template <class T>
    requires(!std::invocable<T, nb::handle>)
  Option(const char* name, T& place)
      : name(name), read([name, &place](nb::handle value) { read_value(value, name, place); }) {}

  /// The choices name the enumerators, from 0 on.
  template <class Enum>
    requires std::is_enum_v<Enum>
  Option(const char* name, Enum& place, std::vector<std::string> choices)
      : name(name), read([name, &place, choices = std::move(choices)](nb::handle value) {
          place = static_cast<Enum>(choice_from(value, name, choices));
        }) {}

  Option(const char* name, std::function<void(nb::handle)> read) : name(name), read(std::move(read)) {}

  const char* name;
  std::function<void(nb::handle)> read;
};

/// Reads a dict of keywords. An unknown one raises kw.ArgumentTypeError, with `owner` and the nearest name.
void read_options(std::string_view owner, nb::handle keywords, const std::vector<Option>& options);

void bind_options(nb::module_& module);

}  // namespace kw::python
