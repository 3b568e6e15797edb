#include "python/core/settings.hpp"

#include <nanobind/stl/string.h>

#include "bridge/config/fields.hpp"
#include "bridge/config/from_toml.hpp"
#include "python/core/options.hpp"
#include "python/core/reports.hpp"
#include "python/core/tracing.hpp"

namespace kw::python {
namespace {

std::vector<detail::OptionField> all_fields(BridgeOptions& options) {
  std::vector<detail::OptionField> fields = detail::fields_of(options);
  const auto add = [&](const std::vector<detail::OptionField>& more) {
    fields.insert(fields.end(), more.begin(), more.end());
  };
  add(detail::fields_of(options.metal, "metal."));
  for (auto& [name, provider] : options.provider_options) add(detail::fields_of(provider, name));
  return fields;
}

/// Makes a pair of the field's kind and its value.
struct FieldDescriber {
  nb::tuple operator()(const bool* flag) const { return nb::make_tuple("flag", *flag); }
  nb::tuple operator()(const detail::CountOption& count) const {
    return nb::make_tuple("count", *count.value);
  }
  nb::tuple operator()(const detail::ShareOption& share) const {
    return nb::make_tuple("share", *share.value);
  }
  nb::tuple operator()(const detail::ByteSizeOption& size) const {
    return nb::make_tuple("size", *size.value);
  }
  nb::tuple operator()(const ResetType* type) const { return nb::make_tuple("name", plain(*type)); }
  nb::tuple operator()(const std::optional<std::string>* name) const {
    return nb::make_tuple("name", plain(*name));
  }
  nb::tuple operator()(const std::vector<std::string>* names) const {
    return nb::make_tuple("names", plain(*names));
  }
  nb::tuple operator()(const detail::DurationOption& duration) const {
    return nb::make_tuple("duration",
                          std::visit([](const auto* time) { return plain(*time); }, duration.value));
  }
  nb::tuple operator()(const MinComputeCapability* version) const {
    const auto [major, minor] = version->value();
    return nb::make_tuple("version",
                          version->is_explicit() ? nb::make_tuple(major, minor) : nb::object(nb::none()));
  }
};

nb::dict describe_fields(BridgeOptions& options) {
  nb::dict fields;
  for (const auto& [path, place] : all_fields(options))
    fields[text_object(path)] = std::visit(FieldDescriber{}, place);
  return fields;
}

/// TOML has no word for nothing. Returns false if the field must have a value.
bool unset_field(BridgeOptions& options, const std::string& path) {
  if (path == "default_backend") {
    options.default_backend.reset();
  } else if (path == "launch_timeout") {
    options.launch_timeout.reset();
  } else if (path == "selection.min_compute_capability") {
    options.selection.min_compute_capability = {};
  } else {
    return false;
  }
  return true;
}

}  // namespace

void bind_settings(nb::module_& module) {
  nb::class_<BridgeOptions>(module, "Settings")
      .def(nb::init<>())
      .def("fields", describe_fields)
      .def("unset", unset_field)
      .def("set_sinks", set_sinks, nb::arg().none(), nb::arg().none(), nb::arg().none())
      .def(
          "changed",
          [](const BridgeOptions& options, const std::string& toml) {
            return detail::changed_by_toml(options, toml);
          },
          nb::call_guard<nb::gil_scoped_release>());
  module.def("read_settings", [](nb::handle given) {
    const auto file = value_from<std::filesystem::path>(given, "the file");
    const nb::gil_scoped_release unlocked;
    return BridgeOptions::from_toml(file);
  });
}

}  // namespace kw::python
