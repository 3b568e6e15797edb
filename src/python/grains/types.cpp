#include <algorithm>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <kernway/runtime/device.hpp>

#include "grains/grain_type.hpp"
#include "python/arrays/waiting.hpp"
#include "python/core/options.hpp"
#include "python/core/sources.hpp"
#include "python/grains/bindings.hpp"
#include "runtime/reflection.hpp"

namespace kw::python {
namespace {

using detail::GrainType;

/// Runs an instance of make_defaults. Gives a layout for each of its types, with the bytes or None.
nb::list defaults_made_by(const Kernel& kernel) {
  const ir::Layout& all = parameters_of(kernel).front().layout;
  std::vector<std::byte> bytes(all.size);
  interruptibly([&] {
    UntypedBuffer made(1, all.size, std::max<std::size_t>(all.alignment, UntypedBuffer::default_alignment));
    Device("reference").launch(kernel, 1, std::vector<Argument>{made}).wait();
    made.read(bytes);
  });
  nb::list defaults;
  std::span<const std::byte> rest = bytes;
  for (const ir::Layout* each = &all; !each->fields.empty(); each = &each->fields.at(1).layout) {
    const std::vector<ir::Field>& parts = each->fields[0].layout.fields;
    const ir::Layout& layout = parts.at(0).layout;
    const bool exists = rest[parts.at(1).offset] != std::byte{0};
    defaults.append(nb::make_tuple(ir::Layout(layout),
                                   exists ? nb::object(nb::bytes(rest.data(), layout.size)) : nb::none()));
    rest = rest.subspan(each->fields.at(1).offset);
  }
  return defaults;
}

/// Of the named types or, without names, of all that can be found.
nb::bytes compile_grain_image(nb::handle given, nb::handle names) {
  const Source source = source_from(given);
  const auto instances = value_from<std::vector<std::string>>(names, "a grain type's name");
  const std::string image = [&] {
    const nb::gil_scoped_release unlocked;
    return detail::compile_grains(source.path, {.compile = source.options,
                                                .instances = instances,
                                                .finds_types = instances.empty(),
                                                .is_portable = true,
                                                .packaged_compiler = KW_DETAIL_COMPILER,
                                                .text = source.text});
  }();
  return nb::bytes(image.data(), image.size());
}

/// So that a message pickles without its grain type's code.
nb::tuple parts_of_layout(const ir::Layout& layout) {
  nb::list fields;
  for (const ir::Field& field : layout.fields)
    fields.append(nb::make_tuple(field.name, field.offset, parts_of_layout(field.layout)));
  nb::list enumerators;
  for (const auto& [name, bits] : layout.enumerators) enumerators.append(nb::make_tuple(name, bits));
  return nb::make_tuple(static_cast<int>(layout.kind), layout.name, layout.size, layout.alignment, fields,
                        enumerators);
}

ir::Layout layout_of_parts(nb::handle parts) {
  const auto text = [](nb::handle part) { return nb::cast<std::string>(part); };
  const auto number = [](nb::handle part) { return nb::cast<std::uint64_t>(part); };
  ir::Layout layout{static_cast<ir::Layout::Kind>(number(parts[0])), text(parts[1]), number(parts[2]),
                    number(parts[3])};
  for (const nb::handle field : parts[4])
    layout.fields.push_back({text(field[0]), number(field[1]), layout_of_parts(field[2])});
  for (const nb::handle each : parts[5]) layout.enumerators.push_back({text(each[0]), number(each[1])});
  return layout;
}

/// Each grain type, with the kernel that makes its defaults.
nb::list grain_types_of_image(const nb::bytes& image) {
  const Module module = Module::from_image({image.c_str(), image.size()});
  nb::list types;
  for (const GrainType& type : detail::grain_types_in(module))
    types.append(nb::make_tuple(GrainType(type), detail::defaults_kernel_of(type, module)));
  return types;
}

}  // namespace

void bind_grain_types(nb::module_& module) {
  nb::class_<GrainType>(module, "GrainType")
      .def_prop_ro("name", [](const GrainType& type) { return text_object(type.schema.name); })
      .def_prop_ro("key", [](const GrainType& type) { return type.key; })
      .def_prop_ro("replies", [](const GrainType& type) { return type.replies; })
      .def_prop_ro("events", [](const GrainType& type) { return type.events; });
  module.def("compile_grains", compile_grain_image);
  module.def("parts_of_layout", parts_of_layout);
  module.def("layout_of_parts", layout_of_parts);
  module.def("grain_types_in", grain_types_of_image);
  module.def("defaults_made_by", defaults_made_by);
}

}  // namespace kw::python
