#include <algorithm>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"
#include "passes/roots.hpp"

namespace kw::passes {
namespace {

using namespace ir;

class ArgumentCopier : public Rewriter {
 public:
  ArgumentCopier(Function& kernel, Roots written) : Rewriter(kernel), written_(std::move(written)) {}

 private:
  // Simplification has left one `address` for each object, at the top of the kernel.
  void visit(const Op& op) override {
    keep(op);
    if (op.code != Opcode::address || !written_.contains(op.object)) return;
    Object object = function().objects[op.object];
    if (object.space != Space::argument) return;
    object.space = Space::local;
    object.parameter = none;
    Builder& b = builder();
    const Value copy = b.of_object(Opcode::local, b.new_object(object));
    const std::uint64_t chunk = std::min<std::uint64_t>(object.alignment, 8);
    b.counted_loop(object.size / chunk, [&](Value index) {
      const Value bits = b.load(integer_of_size(chunk), b.advance(op.result(), index, chunk));
      b.store(b.advance(copy, index, chunk), bits);
    });
    replace(op.result(), copy);
  }

  Roots written_;
};

}  // namespace

void copy_written_arguments(Function& kernel) {
  const std::vector<Roots> roots = find_roots(kernel);
  Roots written;
  for_each_op(kernel.body, [&](const Op& op) {
    if (writes_memory(op)) written.insert(roots[op.operands[0]].begin(), roots[op.operands[0]].end());
  });
  ArgumentCopier(kernel, std::move(written)).run();
}

}  // namespace kw::passes
