#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <nanobind/nanobind.h>
#include <kernway/runtime/buffer.hpp>

#include "ir/layout.hpp"
#include "python/arrays/cards.hpp"

namespace kw::python {

/// What a call does with an array.
struct Need {
  /// For messages, such as "argument 'x' of kernel 'saxpy'".
  std::string what;
  /// Of the elements; null if any dtype will do.
  const ir::Layout* layout = nullptr;
  bool writes = false;
};

/// The addresses between which an array lies.
struct Footprint {
  std::uintptr_t first = 0;
  std::uintptr_t end = 0;
  int card = no_card;
  bool writes = false;
  /// The CPU would work on that very memory.
  bool is_in_place = true;

  [[nodiscard]] bool overlaps(const Footprint& other) const {
    return card == other.card && first < other.end && other.first < end;
  }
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

  /// Returns the array's index. Add all of them before open(). It is far quicker with the layout's dtype.
  std::size_t add(nanobind::handle array, const Need& need, nanobind::handle dtype = {});
  /// Keeps NumPy from resizing the arrays even if it is told to ignore their references.
  void pin();
  /// That of the first array in CUDA memory.
  [[nodiscard]] int card() const;
  /// Of the arrays that are borrowed.
  [[nodiscard]] std::vector<Footprint> footprints() const;

  /// Waits for submitted launches that conflict, and makes the buffers. `line` is the device of the call, if
  /// that runs all launches in order and in place.
  void open(const detail::DeviceState* line = nullptr);
  /// In place of open(), for a call that waits for its one launch on that line: it makes no buffers, and
  /// bytes() is empty unless the array is a kw.Buffer. Returns false, and does nothing, unless all suit as
  /// they are.
  bool open_bare(const detail::DeviceState& line);
  /// Of the array itself.
  [[nodiscard]] const Footprint& footprint(std::size_t index) const;
  /// Whether none has been on another device, or in a bridge's log.
  [[nodiscard]] bool has_only_host_buffers() const;

  /// The handle may be used without the GIL. After close() its content is undefined, unless the array was a
  /// kw.Buffer.
  [[nodiscard]] UntypedBuffer bytes(std::size_t index) const;
  /// The same as a kw.Buffer, with the array's dtype and shape.
  [[nodiscard]] nanobind::object buffer(std::size_t index) const;

  /// Waits for all that uses the borrowed memory, and brings the writes into the arrays. It then throws what
  /// reading those would.
  void close();
  /// Quicker, for a caller that has waited for its launches.
  void close_after_waiting();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kw::python
