#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <kernway/runtime/launch_shape.hpp>

#include "ir/module.hpp"
#include "passes/loops.hpp"

namespace kw::python {

/// Tells from a call's arguments how long a kernel can run at most.
class WorkBound {
 public:
  /// By parameter: the bits of a number, or the size of a buffer in bytes.
  using Arguments = std::function<std::optional<std::uint64_t>(std::size_t)>;

  explicit WorkBound(const ir::Function& kernel);

  /// In simple operations. Infinite unless every loop counts, in equal steps, between values that follow from
  /// constants, the arguments and the number of items.
  [[nodiscard]] double of_launch(const Extent& items, const Arguments& arguments) const;

 private:
  struct Launch {
    const Extent& items;
    const Arguments& arguments;
  };

  /// The kernel or a loop.
  struct Body {
    const ir::Op* loop = nullptr;
    /// Each of them can end the loop.
    std::vector<passes::LoopTest> tests;
    /// Without those of the inner loops.
    double operations = 0;
    std::vector<Body> inner;
  };

  void survey(const ir::Region& region, Body& body) const;
  void add_tests(const ir::Op& branch, passes::Condition condition, Body& body, unsigned depth) const;

  [[nodiscard]] double work_of(const Body& body, const Launch& launch) const;
  [[nodiscard]] double steps_of(const ir::Op& loop, const passes::LoopTest& test, const Launch& launch) const;
  [[nodiscard]] std::optional<std::uint64_t> bits_of(ir::Value value, const Launch& launch,
                                                     unsigned depth = 0) const;
  [[nodiscard]] std::optional<std::uint64_t> result_of(const ir::Op& op, const Launch& launch,
                                                       unsigned depth) const;

  const ir::Function& kernel_;
  const std::vector<const ir::Op*> definitions_;
  Body whole_;
};

}  // namespace kw::python
