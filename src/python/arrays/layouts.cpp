#include "python/arrays/layouts.hpp"

#include <array>
#include <string>

#include <nanobind/stl/string.h>

#include "ir/module.hpp"
#include "python/arrays/bindings.hpp"
#include "python/arrays/contiguous_bytes.hpp"
#include "python/arrays/imported.hpp"
#include "python/core/errors.hpp"

namespace kw::python {
namespace {

Imported make_dtype("kernway._dtypes", "dtype_of");

const char* kind_name(const ir::Layout& layout) {
  constexpr std::array names{"boolean",  "signed_integer", "unsigned_integer", "floating", "half",
                             "bfloat16", "array",          "record",           "opaque"};
  return names.at(static_cast<std::size_t>(layout.kind));
}

nb::list fields_of(const ir::Layout& layout) {
  nb::list fields;
  for (const ir::Field& field : layout.fields)
    fields.append(nb::make_tuple(field.name, field.offset, nb::cast(field.layout, nb::rv_policy::copy)));
  return fields;
}

nb::dict enumerators_of(const ir::Layout& layout) {
  nb::dict values;
  for (const auto& [name, bits] : layout.enumerators) {
    const bool is_signed = layout.kind == ir::Layout::Kind::signed_integer;
    values[name.c_str()] = is_signed ? nb::int_(static_cast<std::int64_t>(bits)) : nb::int_(bits);
  }
  return values;
}

nb::bytes packed(const ir::Layout& layout, nb::handle value, const std::string& what) {
  std::vector<std::byte> bytes(layout.size);
  pack(value, layout, bytes, what);
  return nb::bytes(bytes.data(), bytes.size());
}

nb::bytearray packed_all(const ir::Layout& layout, nb::handle sequence, const std::string& what) {
  const nb::tuple values(sequence);
  nb::bytearray all;
  all.resize(values.size() * layout.size);
  const std::span bytes(static_cast<std::byte*>(all.data()), all.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    pack(values[index], layout, bytes.subspan(index * layout.size, layout.size),
         "element " + std::to_string(index) + " of " + what);
  }
  return all;
}

nb::object unpacked(const ir::Layout& layout, nb::handle object) {
  ContiguousBytes given;
  if (!given.take(object, false)) throw nb::python_error();
  if (given.bytes().size() != layout.size)
    throw_value_error(layout.name + " has " + std::to_string(layout.size) + " bytes");
  return unpack(given.bytes(), layout);
}

}  // namespace

nb::object dtype_of(const ir::Layout& layout) {
  return make_dtype.get()(nb::cast(layout, nb::rv_policy::copy));
}

void bind_layouts(nb::module_& module) {
  nb::class_<ir::Layout>(module, "Layout")
      .def_prop_ro("kind", kind_name)
      .def_ro("name", &ir::Layout::name)
      .def_ro("size", &ir::Layout::size)
      .def_ro("alignment", &ir::Layout::alignment)
      .def_prop_ro("fields", fields_of)
      .def_prop_ro("enumerators", enumerators_of)
      .def_prop_ro("dtype", dtype_of)
      .def("pack", packed, nb::arg("value").none(), nb::arg("what"))
      .def("pack_all", packed_all)
      .def("unpack", unpacked);
  nb::class_<ir::Parameter>(module, "Parameter")
      .def_ro("name", &ir::Parameter::name)
      .def_ro("layout", &ir::Parameter::layout)
      .def_ro("is_buffer", &ir::Parameter::is_buffer)
      .def_ro("is_const", &ir::Parameter::is_const)
      .def_ro("reads", &ir::Parameter::reads)
      .def_ro("writes", &ir::Parameter::writes)
      .def_ro("fixed_length", &ir::Parameter::fixed_length)
      .def_ro("variable", &ir::Parameter::variable);
}

}  // namespace kw::python
