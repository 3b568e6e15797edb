#include "runtime/program.hpp"

#include <utility>

#include "ir/report.hpp"
#include "runtime/access.hpp"

namespace kw::detail {

Program::Program(std::string bytes) : compiled_(std::move(bytes)) {
  kernels_.reserve(module().functions.size());
  for (const ir::Function& function : module().functions) {
    kernels_.push_back({.program = *this,
                        .index = kernels_.size(),
                        .function = function,
                        .requirements = ir::requirements_of(function),
                        .report_sites = ir::report_sites(function)});
  }
}

Program::~Program() {
  for (const Loaded* loaded = loaded_; loaded != nullptr;) delete std::exchange(loaded, loaded->next);
}

Kernel Program::kernel(std::size_t index) const {
  return Access::make<Kernel>(std::shared_ptr<const KernelState>(shared_from_this(), &kernels_.at(index)));
}

const providers::Code& Program::code_for(providers::Executor& executor) const {
  std::unique_ptr<Loaded> fresh;
  for (const Loaded* head = loaded_;;) {
    for (const Loaded* loaded = head; loaded != nullptr; loaded = loaded->next) {
      if (loaded->executor == &executor) return *loaded->code;
    }
    if (!fresh) fresh = std::make_unique<Loaded>(Loaded{&executor, executor.load(compiled_), head});
    fresh->next = head;
    if (loaded_.compare_exchange_strong(head, fresh.get())) return *fresh.release()->code;
  }
}

}  // namespace kw::detail
