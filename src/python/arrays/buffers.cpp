#include "python/arrays/buffers.hpp"

#include <utility>

#include "python/arrays/bindings.hpp"
#include "python/arrays/contiguous_bytes.hpp"
#include "python/arrays/imported.hpp"
#include "python/arrays/waiting.hpp"
#include "python/core/errors.hpp"

namespace kw::python {
namespace {

Imported buffer_class("kernway._buffer", "Buffer");

void read_into(const UntypedBuffer& buffer, nb::handle array) {
  ContiguousBytes memory;
  if (!memory.take(array, true)) throw nb::python_error();
  run_or_stop([&] { buffer.read(memory.bytes()); });
}

void write_from(UntypedBuffer& buffer, nb::handle array) {
  ContiguousBytes memory;
  if (!memory.take(array, false)) throw nb::python_error();
  run_or_stop([&] { buffer.write(memory.bytes()); });
}

}  // namespace

nb::object make_buffer(UntypedBuffer bytes, nb::handle dtype, nb::handle shape) {
  return buffer_class.get().attr("_wrap")(std::move(bytes), dtype,
                                          shape.is_valid() ? shape : nb::handle(Py_None));
}

std::optional<UntypedBuffer> bytes_of(nb::handle buffer) {
  if (PyObject_TypeCheck(buffer.ptr(), reinterpret_cast<PyTypeObject*>(buffer_class.get().ptr())) == 0)
    return std::nullopt;
  return nb::cast<UntypedBuffer>(buffer.attr("_bytes"));
}

void bind_buffers(nb::module_& module) {
  nb::class_<UntypedBuffer>(module, "Bytes")
      .def(nb::init<std::size_t, std::size_t, std::size_t>())
      .def_prop_ro("size", &UntypedBuffer::size_bytes)
      .def("view", [](UntypedBuffer& buffer, std::size_t first,
                      std::size_t count) { return buffer.view(first, count); })
      .def("read_into", read_into)
      .def("write_from", write_from);
}

}  // namespace kw::python
