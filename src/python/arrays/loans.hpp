#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <nanobind/nanobind.h>
#include <kernway/runtime/buffer.hpp>

#include "ir/layout.hpp"

namespace kw::python {

/// What a call does with an array.
struct Need {
  /// For messages, such as "argument 'x' of kernel 'saxpy'".
  std::string what;
  /// Of the elements; null if any dtype will do. It outlives the loans.
  const ir::Layout* layout = nullptr;
  bool writes = false;
};

/// The arrays of one call, as buffers with their elements in C order. It takes a kw.Buffer, a NumPy array,
/// anything with DLPack or the buffer protocol, and for reading also lists. Arrays that overlap become views
/// of one buffer. Every member needs the GIL, and raises a kw.Error that says why an array will not do.
///
/// Python code uses kernway._arrays.Loans, which is a context manager.
class Loans {
 public:
  Loans();
  Loans(const Loans&) = delete;
  Loans& operator=(const Loans&) = delete;
  /// Closes it, and ignores errors.
  ~Loans();

  /// Returns the array's index. Add all of them before open().
  std::size_t add(nanobind::handle array, const Need& need);
  /// Waits for submitted launches that conflict, and makes the buffers.
  void open();

  /// The handle may be used without the GIL. After close() its content is undefined, unless the array was a
  /// kw.Buffer.
  [[nodiscard]] UntypedBuffer bytes(std::size_t index) const;
  /// The same as a kw.Buffer, with the array's dtype and shape.
  [[nodiscard]] nanobind::object buffer(std::size_t index) const;

  /// Waits for all that uses the borrowed memory, and brings the writes into the arrays. It does not wait for
  /// kw.Buffers, and does not throw the errors of launches.
  void close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kw::python
