#pragma once

#include <nanobind/nanobind.h>

namespace kw::python {

/// An attribute of a module, imported at first need and then kept for good. The GIL guards it. A local static
/// would deadlock, since importing lets go of the GIL.
class Imported {
 public:
  constexpr Imported(const char* module, const char* name) noexcept : module_(module), name_(name) {}

  nanobind::handle get() {
    if (object_ == nullptr)
      object_ = nanobind::getattr(nanobind::module_::import_(module_), name_).release().ptr();
    return object_;
  }

 private:
  const char* module_;
  const char* name_;
  PyObject* object_ = nullptr;
};

}  // namespace kw::python
