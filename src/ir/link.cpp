#include "ir/link.hpp"

#include <algorithm>
#include <iterator>

#include "ir/walk.hpp"

namespace kw::ir {

void link(Module& module, Module other, const std::string& name) {
  const auto first_file = static_cast<std::uint32_t>(module.files.size());
  const auto make_unique = [&](std::string& symbol) { symbol += '#' + name; };
  for (Function& function : other.functions) {
    make_unique(function.name);
    for (Object& object : function.objects) {
      if (!object.symbol.empty()) make_unique(object.symbol);
    }
    for_each_op(function.body, [&](Op& op) {
      if (op.location.line != 0) op.location.file += first_file;
      if (op.code == Opcode::call) make_unique(op.text);
    });
  }
  other.functions.back().name = name;
  std::ranges::move(other.files, std::back_inserter(module.files));
  std::ranges::move(other.functions, std::back_inserter(module.functions));
}

}  // namespace kw::ir
