#include "algorithms/elementwise.hpp"

#include <fmt/format.h>
#include <kernway/algorithms/elementwise.hpp>

namespace kw::detail {
namespace {

constexpr std::string_view elementwise_kernels = "algorithms/kernels/elementwise.hpp";

}  // namespace

void fill(Work& work, const Column& output, const Value& value) {
  work.launch({elementwise_kernels, "fill"}, output.size(), {writable(output), value});
}

void write_rows(Work& work, const Rows& rows, const Columns& outputs) {
  work.launch({elementwise_kernels, "write_rows"}, rows.size(), {rows, writable(outputs)});
}

void fill(const Target& target, const Column& output, const Value& value) {
  Work work(target, "fill");
  fill(work, output, value);
  work.finish();
}

void transform(const Target& target, const Columns& inputs, const Column& output, const Function& function) {
  Work work(target, "transform");
  for (const Column& input : inputs) {
    if (input.size() != output.size())
      work.refuse(
          fmt::format("an input has {} elements, but the output has {}", input.size(), output.size()));
    if (overlap(input, output) && !coincide(input, output))
      work.refuse("the output overlaps an input without being that input");
  }
  write_rows(work, Rows(inputs).mapped({function}), {output});
  work.finish();
}

}  // namespace kw::detail
