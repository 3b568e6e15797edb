#include "python/core/options.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bridge/config/spelling.hpp"

namespace kw::python {
namespace {

std::string refusal(nb::handle value, std::string_view name, std::string_view wanted) {
  const nb::str shown(nb::module_::import_("reprlib").attr("repr")(value));
  return fmt::format("{} must be {}, but is {}", name, wanted, shown.c_str());
}

bool is_path(nb::handle value) {
  return nb::isinstance<nb::str>(value) || nb::isinstance<nb::bytes>(value) ||
         nb::hasattr(value, "__fspath__");
}

// NumPy's bool is no subclass of Python's.
bool is_bool(nb::handle value) {
  return nb::isinstance<nb::bool_>(value) ||
         std::string_view(Py_TYPE(value.ptr())->tp_name).starts_with("numpy.bool");
}

double number_from(nb::handle value, std::string_view name, std::string_view wanted) {
  const double number = PyFloat_AsDouble(value.ptr());
  if (PyErr_Occurred() == nullptr && !is_bool(value)) return number;
  PyErr_Clear();
  throw_type_error(refusal(value, name, wanted));
}

std::string without_zero(nb::handle value, std::string_view name, std::string text) {
  if (text.find('\0') != std::string::npos)
    throw_value_error(refusal(value, name, "free of null characters"));
  return text;
}

[[noreturn]] void refuse_keyword(std::string_view owner, const std::string& key,
                                 const std::vector<std::string>& names) {
  throw_type_error(fmt::format("{} has no option '{}'; did you mean '{}'?", owner, key,
                               names.at(detail::nearest_name(key, names))));
}

}  // namespace

void read_value(nb::handle value, std::string_view name, bool& place) {
  if (!is_bool(value)) throw_type_error(refusal(value, name, "True or False"));
  place = PyObject_IsTrue(value.ptr()) == 1;
}

void read_value(nb::handle value, std::string_view name, double& place) {
  place = number_from(value, name, "a number");
}

void read_value(nb::handle value, std::string_view name, std::string& place) {
  if (!nb::isinstance<nb::str>(value)) throw_type_error(refusal(value, name, "a string"));
  const nb::bytes bytes(value.attr("encode")("utf-8", "backslashreplace"));
  place = without_zero(value, name, {bytes.c_str(), bytes.size()});
}

void read_value(nb::handle value, std::string_view name, std::filesystem::path& place) {
  if (!is_path(value)) throw_type_error(refusal(value, name, "a path"));
  const nb::bytes bytes(nb::module_::import_("os").attr("fsencode")(value));
  place = without_zero(value, name, {bytes.c_str(), bytes.size()});
}

void read_value(nb::handle value, std::string_view name, std::chrono::nanoseconds& place) {
  const bool is_timedelta = !nb::isinstance<nb::float_>(value) && nb::hasattr(value, "total_seconds");
  const double seconds = number_from(is_timedelta ? value.attr("total_seconds")() : nb::borrow(value), name,
                                     "a number of seconds or a timedelta");
  if (!(seconds >= 0)) throw_value_error(refusal(value, name, "0 seconds or more"));
  const std::chrono::duration<double> longest = std::chrono::years(100);
  place =
      std::chrono::round<std::chrono::nanoseconds>(std::min(std::chrono::duration<double>(seconds), longest));
}

std::int64_t integer_from(nb::handle value, std::string_view name, std::int64_t least, std::int64_t most) {
  if (PyIndex_Check(value.ptr()) == 0 || nb::isinstance<nb::bool_>(value))
    throw_type_error(refusal(value, name, "an integer"));
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  if (overflow != 0 || number < least || number > most)
    throw_value_error(refusal(value, name, fmt::format("from {} to {}", least, most)));
  return number;
}

std::size_t choice_from(nb::handle value, std::string_view name, const std::vector<std::string>& choices) {
  const std::string wanted = fmt::format("one of '{}'", fmt::join(choices, "', '"));
  if (!nb::isinstance<nb::str>(value)) throw_type_error(refusal(value, name, wanted));
  const auto found = std::ranges::find(choices, value_from<std::string>(value, name));
  if (found == choices.end()) throw_value_error(refusal(value, name, wanted));
  return found - choices.begin();
}

nb::list list_from(nb::handle value, std::string_view name) {
  if (is_path(value)) return nb::list(nb::make_tuple(value));
  if (!nb::isinstance<nb::iterable>(value)) throw_type_error(refusal(value, name, "a list"));
  return nb::list(value);
}

void read_options(std::string_view owner, nb::handle keywords, const std::vector<Option>& options) {
  // A copy, since reading a value may run code that changes the dict.
  for (const nb::handle pair : nb::list(keywords.attr("items")())) {
    const auto key = value_from<std::string>(pair[0], "an option's name");
    const auto option = std::ranges::find_if(options, [&](const Option& each) { return each.name == key; });
    if (option != options.end()) {
      option->read(pair[1]);
      continue;
    }
    std::vector<std::string> names(options.size());
    std::ranges::transform(options, names.begin(), &Option::name);
    refuse_keyword(owner, key, names);
  }
}

void bind_options(nb::module_& module) {
  module.def("nearest_name", [](nb::handle word, nb::handle among) {
    const auto names = value_from<std::vector<std::string>>(among, "names");
    if (names.empty()) throw_value_error("there are no names");
    return text_object(names[detail::nearest_name(value_from<std::string>(word, "word"), names)]);
  });
  module.def("seconds", [](nb::handle duration, const char* name) {
    return std::chrono::duration<double>(value_from<std::chrono::nanoseconds>(duration, name)).count();
  });
}

}  // namespace kw::python
