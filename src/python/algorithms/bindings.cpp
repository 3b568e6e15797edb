#include "python/algorithms/bindings.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <kernway/algorithms.hpp>

#include "algorithms/engine/rows.hpp"
#include "algorithms/histogram.hpp"
#include "image/bundle.hpp"
#include "python/arrays/waiting.hpp"
#include "python/core/targets.hpp"

namespace kw::python {
namespace {

using detail::Column;
using detail::Columns;
using detail::ElementType;
using detail::Function;
using detail::RandomLaw;
using detail::Value;

/// The others are about the generated code around the user's expression.
std::string first_diagnostic(const std::string& diagnostics) {
  const std::string next = std::string("\n") + image::Bundle::main_source;
  return diagnostics.substr(0, diagnostics.find(next, diagnostics.find("error:")));
}

/// Binds a function that runs without the GIL, and that Ctrl-C stops.
template <class Result, class... Parameters>
void define_waiting(nb::module_& module, const char* name, Result (*function)(Parameters...)) {
  module.def(name, [function](Parameters... arguments) {
    try {
      return interruptibly([&] { return function(arguments...); });
    } catch (const CompileError& error) {
      throw CompileError(first_diagnostic(error.what()));
    }
  });
}

void bind_operands(nb::module_& module) {
  using Kind = ElementType::Kind;
  nb::enum_<Kind>(module, "Kind")
      .value("boolean", Kind::boolean)
      .value("signed_integer", Kind::signed_integer)
      .value("unsigned_integer", Kind::unsigned_integer)
      .value("floating", Kind::floating)
      .value("half", Kind::half)
      .value("bfloat16", Kind::bfloat16)
      .value("aggregate", Kind::aggregate);
  nb::class_<ElementType>(module, "ElementType").def(nb::init<Kind, std::size_t, std::size_t>());
  nb::class_<Column>(module, "Column")
      .def(nb::init<UntypedBuffer, ElementType>())
      .def_prop_ro("bytes", [](const Column& column) { return column.bytes; })
      .def_prop_ro("size", &Column::size)
      .def("overlaps", &detail::overlap)
      .def("coincides", &detail::coincide);
  nb::class_<Value>(module, "Value")
      .def("__init__", [](Value* self, const ElementType& type,
                          const nb::bytes& bytes) { new (self) Value{type, {bytes.c_str(), bytes.size()}}; })
      .def_prop_ro("bytes",
                   [](const Value& value) { return nb::bytes(value.bytes.data(), value.bytes.size()); });
}

void bind_functions(nb::module_& module) {
  using Kind = Function::Kind;
  using Types = std::vector<ElementType>;
  nb::enum_<Kind>(module, "Operator")
      .value("plus", Kind::plus)
      .value("multiplies", Kind::multiplies)
      .value("minimum", Kind::minimum)
      .value("maximum", Kind::maximum)
      .value("bit_and", Kind::bit_and)
      .value("bit_or", Kind::bit_or)
      .value("bit_xor", Kind::bit_xor);
  nb::class_<Function>(module, "Function")
      .def_static("of_operator", &detail::operator_on)
      .def_static("of_column", [](const Types& arguments, std::size_t index,
                                  ElementType result) { return detail::column_as(arguments, index, result); })
      .def_static("of_text", [](const Types& arguments, ElementType result, const std::string& body,
                                const std::vector<Value>& bound) {
        return Function{
            .kind = Kind::text, .result = result, .arguments = arguments, .body = body, .bound = bound};
      });
}

void bind_explanations(nb::module_& module) {
  using Launch = Explanation::Launch;
  nb::class_<Launch>(module, "Launch")
      .def_ro("stage", &Launch::stage)
      .def_ro("kernel", &Launch::kernel)
      .def_ro("items", &Launch::items)
      .def_ro("bytes_read", &Launch::bytes_read)
      .def_ro("bytes_written", &Launch::bytes_written)
      .def_ro("library", &Launch::library);
  nb::class_<Explanation>(module, "Explanation")
      .def_ro("device", &Explanation::device)
      .def_ro("launches", &Explanation::launches)
      .def_ro("bytes_uploaded", &Explanation::bytes_uploaded)
      .def_ro("bytes_downloaded", &Explanation::bytes_downloaded)
      .def("__str__", [](const Explanation& explanation) { return to_string(explanation); });
  module.def("explain", [](const Target& target, const nb::callable& work) {
    const nb::gil_scoped_release released;
    return explain(target, [&](const Target& recorder) {
      const nb::gil_scoped_acquire held;
      work(Target(recorder));
    });
  });
}

Order order_of(bool descends) { return descends ? Order::descending : Order::ascending; }

void bind_sequence_algorithms(nb::module_& module) {
  using OnTarget = const Target&;
  using In = const Column&;
  define_waiting(module, "fill", &detail::fill);
  define_waiting(module, "transform", &detail::transform);
  define_waiting(module, "compact", &detail::compact);
  define_waiting(module, "gather", &detail::gather);
  define_waiting(module, "scatter", &detail::scatter);
  define_waiting(module, "find_extreme", &detail::find_extreme);
  define_waiting(module, "histogram", &detail::histogram_by_edges);
  define_waiting(
      module, "sort_by_key", +[](OnTarget target, In keys, In values, bool descends) {
        detail::sort_by_key(target, keys, values, order_of(descends));
      });
  define_waiting(
      module, "sort",
      +[](OnTarget target, In keys, bool descends) { detail::sort(target, keys, order_of(descends)); });
  define_waiting(
      module, "top_k", +[](OnTarget target, In values, std::size_t k, bool descends) {
        return detail::top_k(target, values, k, order_of(descends));
      });
  define_waiting(module, "unique", &detail::unique);
  define_waiting(
      module, "bincount",
      +[](OnTarget target, In input, In counts) { detail::histogram(target, input, counts); });
  define_waiting(
      module, "reduce",
      +[](OnTarget target, const Columns& inputs, const Function& function, const Function& operation,
          bool is_reproducible) {
        return detail::reduce(target, "reduce", inputs, function, operation,
                              is_reproducible ? Reduction::reproducible : Reduction::fast);
      });
  define_waiting(
      module, "scan",
      +[](OnTarget target, In input, const std::optional<Column>& heads, In output, const Function& operation,
          const std::optional<Value>& initial) {
        detail::scan(target, {input, heads, output, operation, initial});
      });
}

void bind_numeric_algorithms(nb::module_& module) {
  using OnTarget = const Target&;
  using In = const Column&;
  nb::class_<MatrixShape>(module, "MatrixShape").def(nb::init<std::size_t, std::size_t>());
  nb::class_<MatmulShape>(module, "MatmulShape")
      .def(nb::init<std::size_t, std::size_t, std::size_t, bool, bool>());
  nb::enum_<Convolution>(module, "Convolution")
      .value("full", Convolution::full)
      .value("same", Convolution::same)
      .value("valid", Convolution::valid);
  nb::enum_<RandomLaw::Kind>(module, "Law")
      .value("bits", RandomLaw::Kind::bits)
      .value("uniform_integer", RandomLaw::Kind::uniform_integer)
      .value("uniform_real", RandomLaw::Kind::uniform_real)
      .value("normal", RandomLaw::Kind::normal);
  module.def("convolved_size", &convolved_size);
  define_waiting(module, "matmul", &detail::matmul);
  define_waiting(module, "transpose", &detail::transpose);
  define_waiting(module, "convolve", &detail::convolve);
  define_waiting(module, "sparse_multiply", &detail::sparse_multiply);
  define_waiting(module, "fft", &detail::fft);
  define_waiting(
      module, "fill_random",
      +[](OnTarget target, In output, RandomLaw::Kind kind, const Value& first, const Value& second,
          std::uint64_t seed, std::uint64_t offset) {
        RandomLaw law(kind, 0, 0);
        law.first = first;
        law.second = second;
        detail::fill_random(target, output, law, seed, offset);
      });
}

}  // namespace

void bind_algorithms(nb::module_& extension) {
  nb::module_ module = extension.def_submodule("algorithms");
  nb::class_<Target>(module, "Target")
      .def_static("of", &target_of, nb::arg("device").none())
      .def("without_libraries", &without_libraries);
  bind_operands(module);
  bind_functions(module);
  bind_explanations(module);
  bind_sequence_algorithms(module);
  bind_numeric_algorithms(module);
}

}  // namespace kw::python
