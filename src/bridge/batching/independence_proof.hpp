// Shows that an item keeps to its own parts of the buffers and, if it is to run at another position, that it
// does the same there.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bridge/batching/symbolic_values.hpp"
#include "runtime/arguments.hpp"
#include "runtime/program.hpp"

namespace kw::detail {

/// A subclass says what the launch's positions and lengths are, and which accesses it allows.
class IndependenceProof {
 public:
  IndependenceProof(const IndependenceProof&) = delete;
  IndependenceProof& operator=(const IndependenceProof&) = delete;

  /// The first objection of a `Proof`, with its place, or else nothing. It starts over, more wary, as long as
  /// it has relied on a loop counter that may wrap.
  template <class Proof, class... Arguments>
  static std::optional<std::string> objection_of(Arguments&&... arguments) {
    for (SymbolicValues::Readings may_wrap;;) {
      Proof proof(may_wrap, arguments...);
      proof.run();
      SymbolicValues::Readings unfounded = proof.values_.unfounded();
      if (unfounded.empty()) return proof.objection_;
      may_wrap.merge(unfounded);
    }
  }

 protected:
  /// Whether they run at other positions than the caller gave them, among other sizes and lengths.
  enum class Items : std::uint8_t { move, stay };

  IndependenceProof(const SymbolicValues::Readings& may_wrap, const KernelState& kernel,
                    const BoundArguments& arguments, Items items)
      : kernel_(kernel), arguments_(arguments), values_(kernel.function, may_wrap), items_(items) {}
  ~IndependenceProof() = default;

  struct BufferAccess {
    const ir::Op& op;
    std::size_t parameter;
    Sum offset;  ///< In bytes, like the size.
    Wide size;
    /// Every item makes it, unless a check fails first.
    bool is_certain;
  };

  void object(const ir::Op& op, const std::string& what);

  /// Whether each item has its own part of that buffer.
  [[nodiscard]] virtual bool is_divided(std::size_t parameter) const = 0;
  /// Of a position, or of a divided buffer's length or address. Nothing leaves it unknown.
  virtual std::optional<Sum> meaning_of(const ir::Op& op) = 0;
  /// Returns whether it has dealt with the access. If not, the offset must not vary.
  virtual bool judge(const BufferAccess& access) = 0;

  [[nodiscard]] std::size_t parameter_of(const ir::Op& op) const {
    return kernel_.function.objects[op.object].parameter;
  }

  const KernelState& kernel_;
  const BoundArguments& arguments_;
  SymbolicValues values_;

 private:
  struct Construct {
    const ir::Op* op = nullptr;
    std::size_t mark = 0;
    std::size_t loop_depth = 0;
    /// What holds at every exit so far.
    std::optional<std::vector<Sum>> facts_at_exits;
    bool has_repeated = false;
    /// Of the only arm that can run, in a branch with results.
    const ir::Op* last_op = nullptr;
  };

  [[nodiscard]] bool is_in_divided_buffer(const ir::Op& op) const;
  [[nodiscard]] std::optional<Sum> member_of_argument(const ir::Op& load) const;
  /// The argument of an integer parameter.
  [[nodiscard]] Sum argument_of(const ir::Op& parameter) const;
  void run();
  void define_inputs();
  /// `loop` is given if the region is its body.
  void walk(const ir::Region& region, const ir::Op* loop, const SymbolicValues::Iteration* iteration);
  void visit_construct(const ir::Op& op, const ir::Op* loop, const SymbolicValues::Iteration* iteration);
  void visit_jump(const ir::Op& op);
  void visit_check(const ir::Op& op);
  void visit_access(const ir::Op& op);
  void require_steady(const ir::Op& op, std::span<const ir::Value> values, const char* what);

  const Items items_;
  std::vector<Construct> constructs_;
  std::size_t depth_ = 0;
  std::size_t loop_depth_ = 0;
  bool may_have_returned_ = false;
  std::optional<std::string> objection_;
};

}  // namespace kw::detail
