// Pieces of C source: lines, identifiers and expressions.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ir/op.hpp"

namespace kw::printer {

using Lines = std::vector<std::string>;

void append_indented(Lines& lines, Lines inner);

/// A `//` comment that stays one, whatever `text` holds.
std::string comment(std::string_view text);

/// The preludes define these. Integers are unsigned, so that they wrap, and are cast where the sign matters.
std::string_view type_name(ir::Type type);
std::string_view signed_name(ir::Type type);

/// Hands out distinct identifiers. Users' names always get a suffix, which keeps them apart from every
/// platform's keywords and macros.
class Identifiers {
 public:
  /// `name` in ASCII, followed by `suffix`, with a number between them if that is taken.
  std::string claim(std::string_view name, std::string_view suffix);
  /// `name` followed by the next number.
  std::string numbered(std::string_view name, std::string_view separator);

 private:
  /// How often each has been asked for.
  std::map<std::string, unsigned> requests_;
};

/// How tightly an expression holds together. `loose` gets parentheses wherever it is an operand.
enum class Binding : std::uint8_t { loose, either, both, comparison, sum, product, prefix, atom };

struct Expression {
  std::string text;
  Binding binding = Binding::atom;

  /// The text, in parentheses unless it binds at least so tightly.
  [[nodiscard]] std::string at(Binding least) const { return binding >= least ? text : "(" + text + ")"; }
};

Expression cast(std::string_view type, const Expression& operand);
Expression call(std::string_view function, const std::vector<std::string>& arguments);

/// A finite number, exactly.
std::string float_literal(ir::Type type, std::uint64_t bits);
bool is_finite(ir::Type type, std::uint64_t bits);

}  // namespace kw::printer
