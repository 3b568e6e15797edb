#include "python/core/errors.hpp"

#include <array>

#include <kernway/base/findings.hpp>
#include <kernway/bridge/batcher.hpp>
#include <kernway/cluster/cluster.hpp>
#include <kernway/grains/errors.hpp>
#include <kernway/grains/ring.hpp>

#include "bridge/config/fields.hpp"

namespace kw::python {
namespace {

nb::object error_class(const char* name) { return nb::module_::import_("kernway._errors").attr(name); }

nb::tuple item_object(const std::array<std::size_t, 3>& item) {
  return nb::make_tuple(item[0], item[1], item[2]);
}

nb::tuple finding_objects(const CheckError& error) {
  const nb::module_ types = nb::module_::import_("kernway._errors");
  nb::list findings;
  for (const Finding& finding : error.findings()) {
    nb::list sites;
    for (const auto& [location, item] : finding.sites) {
      sites.append(types.attr("FindingSite")(path_object(location.file), location.line, location.column,
                                             item_object(item)));
    }
    findings.append(types.attr("Finding")(text_object(to_string(finding.kind)), text_object(finding.message),
                                          nb::tuple(sites)));
  }
  return nb::tuple(findings);
}

template <class Kind>
bool is_a(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

const char* class_name_of(const Error& error) {
  // Each stands before its base.
  static constexpr std::array<std::pair<bool (*)(const Error&), const char*>, 17> classes{{
      {is_a<CheckError>, "CheckError"},
      {is_a<KernelError>, "KernelError"},
      {is_a<CompileError>, "CompileError"},
      {is_a<UnsupportedError>, "UnsupportedError"},
      {is_a<OutOfMemoryError>, "OutOfMemoryError"},
      {is_a<TimeoutError>, "TimeoutError"},
      {is_a<CancelledError>, "CancelledError"},
      {is_a<DeviceError>, "DeviceError"},
      {is_a<DroppedError>, "DroppedError"},
      {is_a<QueueFullError>, "QueueFullError"},
      {is_a<OwnershipError>, "OwnershipError"},
      {is_a<LayoutError>, "LayoutError"},
      {is_a<StoreError>, "StoreError"},
      {is_a<DuplicateError>, "DuplicateError"},
      {is_a<UnreachableError>, "UnreachableError"},
      {is_a<AuthenticationError>, "AuthenticationError"},
      {is_a<detail::OptionError>, "ArgumentError"},
  }};
  for (const auto& [matches, name] : classes) {
    if (matches(error)) return name;
  }
  return "Error";
}

nb::object object_of_error(const Error& error) {
  nb::object made = error_class(class_name_of(error))(text_object(error.what()));
  if (const auto* fault = dynamic_cast<const KernelError*>(&error)) {
    made.attr("file") = path_object(fault->location().file);
    made.attr("line") = fault->location().line;
    made.attr("column") = fault->location().column;
    made.attr("item") = item_object(fault->item());
  }
  if (const auto* checked = dynamic_cast<const CheckError*>(&error)) {
    made.attr("findings") = finding_objects(*checked);
    made.attr("is_complete") = checked->is_complete();
  }
  if (const auto* failure = dynamic_cast<const DeviceError*>(&error)) {
    constexpr std::array classes{"transient", "resource", "kernel_bug", "device_lost"};
    made.attr("failure_class") = classes.at(static_cast<std::size_t>(failure->failure_class()));
    made.attr("effect") =
        failure->effect() == FailureEffect::not_started ? "not_started" : "may_have_written";
  }
  return made;
}

[[noreturn]] void throw_named(const char* name, const std::string& message) {
  PyErr_SetObject(error_class(name).ptr(), text_object(message).ptr());
  throw nb::python_error();
}

void translate(const std::exception_ptr& error, void* /*payload*/) {
  const auto raise = [&] {
    try {
      const nb::object made = exception_object(error);
      PyErr_SetObject(made.type().ptr(), made.ptr());
    } catch (nb::python_error& instead) {
      instead.restore();
    }
  };
  try {
    std::rethrow_exception(error);
  } catch (const Error&) {
    raise();
  } catch (const std::bad_alloc&) {
    raise();
  }
}

}  // namespace

void bind_errors(nb::module_& /*module*/) { nb::register_exception_translator(translate); }

nb::object exception_object(const std::exception_ptr& error) {
  if (!error) return nb::none();
  try {
    std::rethrow_exception(error);
  } catch (const Error& known) {
    return object_of_error(known);
  } catch (const nb::python_error& raised) {
    return nb::borrow(raised.value());
  } catch (const std::bad_alloc&) {
    return object_of_error(OutOfMemoryError("the host is out of memory"));
  } catch (const std::exception& other) {
    return object_of_error(Error(other.what()));
  }
}

void throw_type_error(const std::string& message) { throw_named("ArgumentTypeError", message); }
void throw_value_error(const std::string& message) { throw_named("ArgumentError", message); }

nb::str text_object(std::string_view text) {
  PyObject* made = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace");
  if (made == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(made);
}

nb::str path_object(const std::string& path) {
  return nb::str(nb::module_::import_("os").attr("fsdecode")(nb::bytes(path.data(), path.size())));
}

}  // namespace kw::python
