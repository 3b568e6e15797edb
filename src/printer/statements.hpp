#pragma once

#include <string>

#include "printer/expressions.hpp"

namespace kw::printer {

/// Prints the operations that neither jump nor hold others.
class Statements {
 public:
  Statements(const ir::Module& module, const Plan& plan, const Signature& signature, Syntax& syntax,
             Identifiers& identifiers, Expressions& expressions)
      : module_(module),
        plan_(plan),
        signature_(signature),
        syntax_(syntax),
        identifiers_(identifiers),
        expressions_(expressions) {}

  void print(const ir::Op& op, Lines& lines);

  /// Quotes the operation's line of source, if the module has it and it is not the one quoted last.
  void quote_source(const ir::Op& op, Lines& lines);

 private:
  [[nodiscard]] std::string definition(const ir::Op& op, const Expression& value);
  ByteAccess byte_access(const ir::Op& op);
  std::string element(const ir::Op& op);
  std::string load(const ir::Op& op);
  std::string store(const ir::Op& op);
  void atomic(const ir::Op& op, Lines& lines);
  std::string subgroup(const ir::Op& op);
  std::string check(const ir::Op& op);
  void log(const ir::Op& op, Lines& lines);

  const ir::Module& module_;
  const Plan& plan_;
  const Signature& signature_;
  Syntax& syntax_;
  Identifiers& identifiers_;
  Expressions& expressions_;
  ir::Location quoted_;
};

}  // namespace kw::printer
