// The pack() and unpack() of layouts.hpp.
#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/format.h>
#include <kernway/kernel/half.hpp>

#include "python/arrays/contiguous_bytes.hpp"
#include "python/arrays/layouts.hpp"
#include "python/core/errors.hpp"

namespace kw::python {
namespace {

using LayoutKind = ir::Layout::Kind;

template <class Entries>
std::string names_in(const Entries& entries) {
  std::string names;
  for (const auto& entry : entries) names += (names.empty() ? "" : ", ") + entry.name;
  return names;
}

bool type_name_starts_with(nb::handle value, std::string_view start) {
  return std::string_view(Py_TYPE(value.ptr())->tp_name).starts_with(start);
}

bool is_complex_number(nb::handle value) {
  return PyComplex_Check(value.ptr()) != 0 || type_name_starts_with(value, "numpy.complex");
}

bool is_text(nb::handle value) { return nb::isinstance<nb::str>(value) || nb::isinstance<nb::bytes>(value); }

std::string bytes_of_text(nb::handle value) {
  const nb::bytes bytes(nb::isinstance<nb::str>(value) ? value.attr("encode")("utf-8", "surrogatepass")
                                                       : nb::borrow(value));
  return {bytes.c_str(), bytes.size()};
}

bool is_text_array(const ir::Layout& layout) {
  return layout.kind == LayoutKind::array && layout.fields.front().layout.size == 1 &&
         layout.fields.front().layout.name.ends_with("char");
}

/// One value, or one part of it.
class Packer {
 public:
  Packer(nb::handle value, const ir::Layout& layout, std::byte* to, std::string_view what)
      : value_(value), layout_(layout), to_(to), what_(what) {}

  void run() const {
    switch (layout_.kind) {
      case LayoutKind::floating:
        return layout_.size == sizeof(float) ? store_float<float>() : store_float<double>();
      case LayoutKind::half:
        return store_float<half>();
      case LayoutKind::bfloat16:
        return store_float<bfloat16>();
      case LayoutKind::array:
        return store_array();
      case LayoutKind::record:
        return store_record();
      case LayoutKind::opaque:
        return store_raw();
      default:
        return store_integer();
    }
  }

 private:
  [[nodiscard]] std::string place() const {
    if (parent_ == nullptr) return std::string(what_);
    if (parent_->layout_.kind == LayoutKind::array)
      return fmt::format("element {} of {}", index_, parent_->place());
    return fmt::format("field '{}' of {}", parent_->layout_.fields[index_].name, parent_->place());
  }

  [[nodiscard]] std::string shown() const {
    // Python refuses to print an integer of thousands of digits.
    if (nb::isinstance<nb::int_>(value_) && nb::cast<long>(value_.attr("bit_length")()) > 1024)
      return "a huge integer";
    return nb::str(nb::module_::import_("reprlib").attr("repr")(value_)).c_str();
  }

  [[noreturn]] void refuse_type(std::string_view advice = "") const {
    PyErr_Clear();
    throw_type_error(fmt::format("{} must be {}{}, but is the {} {}", place(), layout_.name, advice,
                                 nb::type_name(value_.type()).c_str(), shown()));
  }

  [[noreturn]] void refuse_range() const {
    PyErr_Clear();
    throw_value_error(fmt::format("{} is {}, which does not fit {}", place(), shown(), layout_.name));
  }

  /// An array of one element converts to a number, but is most likely an argument in the wrong place.
  void require_single_number() const {
    if (PyLong_CheckExact(value_.ptr()) != 0 || PyFloat_CheckExact(value_.ptr()) != 0) return;
    if (is_text(value_) || is_complex_number(value_) ||
        !nb::getattr(value_, "ndim", nb::int_(0)).equal(nb::int_(0)))
      refuse_type();
  }

  template <class Float>
  void store_float() const {
    require_single_number();
    const double exact = PyFloat_AsDouble(value_.ptr());
    if (PyErr_Occurred() != nullptr)
      PyErr_ExceptionMatches(PyExc_OverflowError) != 0 ? refuse_range() : refuse_type();
    const auto rounded = static_cast<Float>(exact);
    if (std::isinf(static_cast<double>(rounded)) && !std::isinf(exact)) refuse_range();
    std::memcpy(to_, &rounded, sizeof rounded);
  }

  void store_enumerator(const std::string& name) const {
    const auto found = std::ranges::find(layout_.enumerators, name, &ir::Enumerator::name);
    if (found == layout_.enumerators.end()) {
      throw_value_error(fmt::format("{} is {}, but the enumerators of {} are {}", place(), shown(),
                                    layout_.name, names_in(layout_.enumerators)));
    }
    store_bits(found->bits, false);
  }

  void store_bits(std::uint64_t bits, bool is_negative) const {
    std::memset(to_, is_negative ? 0xff : 0, layout_.size);
    std::memcpy(to_, &bits, std::min(layout_.size, std::uint64_t{sizeof bits}));
  }

  void store_integer() const {
    if (PyLong_Check(value_.ptr()) != 0) return store_int(value_);
    if (!layout_.enumerators.empty() && PyIndex_Check(value_.ptr()) == 0) {
      const nb::object name = is_text(value_) ? nb::borrow(value_) : nb::getattr(value_, "name", nb::none());
      if (nb::isinstance<nb::str>(name)) return store_enumerator(bytes_of_text(name));
    }
    if (layout_.name.ends_with("char") && is_text(value_) && bytes_of_text(value_).size() == 1)
      return store_bits(static_cast<unsigned char>(bytes_of_text(value_).front()), false);
    if (type_name_starts_with(value_, "numpy.bool")) return store_int(nb::bool_(value_));
    require_single_number();
    const nb::object integer = nb::steal(PyNumber_Index(value_.ptr()));
    if (!integer.is_valid()) refuse_type();
    store_int(integer);
  }

  void store_int(nb::handle integer) const {
    const bool is_signed = layout_.kind == LayoutKind::signed_integer;
    const std::uint64_t all_ones = ~std::uint64_t{0} >> (64 - 8 * std::min<std::uint64_t>(layout_.size, 8));
    const std::uint64_t largest = layout_.kind == LayoutKind::boolean ? 1 : all_ones >> (is_signed ? 1 : 0);
    const std::uint64_t bits = is_signed ? static_cast<std::uint64_t>(PyLong_AsLongLong(integer.ptr()))
                                         : PyLong_AsUnsignedLongLong(integer.ptr());
    const bool is_negative = is_signed && static_cast<std::int64_t>(bits) < 0;
    if (PyErr_Occurred() != nullptr || (is_negative ? ~bits : bits) > largest) refuse_range();
    store_bits(bits, is_negative);
  }

  void store_part(nb::handle value, std::size_t index) const {
    const bool is_array = layout_.kind == LayoutKind::array;
    const ir::Field& field = layout_.fields[is_array ? 0 : index];
    Packer part(value, field.layout, to_ + (is_array ? index * field.layout.size : field.offset), what_);
    part.parent_ = this;
    part.index_ = index;
    part.run();
  }

  [[nodiscard]] bool is_sequence() const {
    if (is_text(value_) || PySequence_Check(value_.ptr()) == 0) return false;
    const bool has_length = PySequence_Size(value_.ptr()) >= 0;
    PyErr_Clear();
    return has_length;
  }

  void store_in_order(std::size_t count, std::string_view parts) const {
    if (nb::len(value_) != count) {
      throw_value_error(fmt::format("{} must be {}, which has {} {}, but has {}", place(), layout_.name,
                                    count, parts, nb::len(value_)));
    }
    for (std::size_t index = 0; index < count; ++index) store_part(value_[nb::int_(index)], index);
  }

  void store_array() const {
    if (is_text(value_) && is_text_array(layout_)) {
      const std::string text = bytes_of_text(value_);
      if (text.size() > layout_.size) refuse_range();
      return static_cast<void>(text.copy(reinterpret_cast<char*>(to_), text.size()));
    }
    if (!is_sequence()) refuse_type(", as a sequence");
    const std::uint64_t element_size = layout_.fields.front().layout.size;
    store_in_order(element_size == 0 ? 0 : layout_.size / element_size, "elements");
  }

  void store_by_name(const nb::list& names) const {
    for (const nb::handle name : names) {
      const std::string text = bytes_of_text(nb::str(name));
      if (std::ranges::find(layout_.fields, text, &ir::Field::name) != layout_.fields.end()) continue;
      throw_type_error(fmt::format("{} has the field '{}', but those of {} are {}", place(), text,
                                   layout_.name, names_in(layout_.fields)));
    }
    for (std::size_t index = 0; index < layout_.fields.size(); ++index) {
      const nb::str name = text_object(layout_.fields[index].name);
      if (PySequence_Contains(names.ptr(), name.ptr()) != 1)
        throw_type_error(fmt::format("{} lacks the field '{}' of {}", place(), name.c_str(), layout_.name));
      store_part(value_[name], index);
    }
  }

  void store_record() const {
    const std::vector<ir::Field>& fields = layout_.fields;
    if (nb::isinstance<nb::tuple>(value_) && !nb::hasattr(value_, "_fields"))
      return store_in_order(fields.size(), "fields");
    if (nb::isinstance<nb::dict>(value_)) return store_by_name(nb::list(value_));
    if (const nb::object names = nb::getattr(nb::getattr(value_, "dtype", nb::none()), "names", nb::none());
        !names.is_none()) {
      return store_by_name(nb::list(names));
    }
    if (is_text(value_) && fields.size() == 1 && is_text_array(fields.front().layout))
      return store_part(value_, 0);
    if (is_complex_number(value_) && fields.size() == 2) {
      store_part(value_.attr("real"), 0);
      return store_part(value_.attr("imag"), 1);
    }
    const auto is_attribute = [&](const ir::Field& field) { return nb::hasattr(value_, field.name.c_str()); };
    const bool may_be_named = nb::isinstance<nb::tuple>(value_) || !is_sequence();
    if (may_be_named && !fields.empty() && std::ranges::all_of(fields, is_attribute)) {
      for (std::size_t index = 0; index < fields.size(); ++index)
        store_part(value_.attr(fields[index].name.c_str()), index);
      return;
    }
    if (!is_sequence()) refuse_type(fmt::format(", as a dict or a tuple of {}", names_in(fields)));
    store_in_order(fields.size(), "fields");
  }

  void store_raw() const {
    ContiguousBytes given;
    if (!given.take(value_, false) || given.bytes().size() != layout_.size)
      refuse_type(fmt::format(", as {} bytes", layout_.size));
    std::ranges::copy(given.bytes(), to_);
  }

  nb::handle value_;
  const ir::Layout& layout_;
  std::byte* to_;
  std::string_view what_;
  const Packer* parent_ = nullptr;
  std::size_t index_ = 0;
};

template <class Float>
nb::object float_in(std::span<const std::byte> bytes) {
  Float value{};
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
  return nb::float_(static_cast<double>(value));
}

nb::object integer_in(std::span<const std::byte> bytes, const ir::Layout& layout) {
  const bool is_negative = layout.kind == LayoutKind::signed_integer && bytes.back() >= std::byte{0x80};
  std::uint64_t bits = is_negative ? ~std::uint64_t{0} : 0;
  std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof bits));
  const auto named = std::ranges::find(layout.enumerators, bits, &ir::Enumerator::bits);
  if (named != layout.enumerators.end()) return text_object(named->name);
  if (layout.kind == LayoutKind::boolean) return nb::bool_(bits != 0);
  return is_negative ? nb::int_(static_cast<std::int64_t>(bits)) : nb::int_(bits);
}

}  // namespace

void pack(nb::handle value, const ir::Layout& layout, std::span<std::byte> bytes, std::string_view what) {
  std::ranges::fill(bytes, std::byte{0});
  Packer(value, layout, bytes.data(), what).run();
}

nb::object unpack(std::span<const std::byte> bytes, const ir::Layout& layout) {
  switch (layout.kind) {
    case LayoutKind::floating:
      return layout.size == sizeof(float) ? float_in<float>(bytes) : float_in<double>(bytes);
    case LayoutKind::half:
      return float_in<half>(bytes);
    case LayoutKind::bfloat16:
      return float_in<bfloat16>(bytes);
    case LayoutKind::array: {
      const ir::Layout& element = layout.fields.front().layout;
      nb::list elements;
      for (std::size_t offset = 0; offset < layout.size; offset += element.size)
        elements.append(unpack(bytes.subspan(offset, element.size), element));
      return elements;
    }
    case LayoutKind::record: {
      nb::dict fields;
      for (const ir::Field& field : layout.fields)
        fields[field.name.c_str()] = unpack(bytes.subspan(field.offset, field.layout.size), field.layout);
      return fields;
    }
    case LayoutKind::opaque:
      return nb::bytes(bytes.data(), bytes.size());
    default:
      return integer_in(bytes, layout);
  }
}

}  // namespace kw::python
