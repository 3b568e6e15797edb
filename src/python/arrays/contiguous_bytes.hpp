#pragma once

#include <cstddef>
#include <span>

#include <nanobind/nanobind.h>

namespace kw::python {

/// Through the buffer protocol, which keeps the memory in its place. It needs the GIL.
class ContiguousBytes {
 public:
  ContiguousBytes() = default;
  ContiguousBytes(const ContiguousBytes&) = delete;
  ContiguousBytes& operator=(const ContiguousBytes&) = delete;
  ~ContiguousBytes() { PyBuffer_Release(&view_); }

  /// Returns false, with Python's error set, unless the object is contiguous in C order.
  [[nodiscard]] bool take(nanobind::handle object, bool writes) {
    return PyObject_GetBuffer(object.ptr(), &view_, PyBUF_C_CONTIGUOUS | (writes ? PyBUF_WRITABLE : 0)) == 0;
  }
  [[nodiscard]] std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

}  // namespace kw::python
