// printf: the format is checked here and reduced to one that takes only 64-bit integers and doubles.
#include <fmt/format.h>
#include <llvm/Support/Regex.h>

#include "frontend/lowering.hpp"
#include "ir/report.hpp"

namespace kw::frontend {

using namespace clang;

namespace {

struct Conversion {
  llvm::StringRef text;
  llvm::StringRef flags;
  llvm::StringRef width;
  llvm::StringRef precision;  ///< With its dot.
  llvm::StringRef length;
  char kind = 0;
};

std::optional<Conversion> parse_conversion(llvm::StringRef format) {
  static const llvm::Regex pattern(
      R"(^%([-+ #0]*)(\*|[0-9]*)(\.\*|\.[0-9]*)?(hh|ll|[hljzt])?([diouxXcsaAeEfFgG%]))");
  llvm::SmallVector<llvm::StringRef> parts;
  if (!pattern.match(format, &parts)) return std::nullopt;
  return Conversion{parts[0], parts[1], parts[2], parts[3], parts[4], parts[5][0]};
}

/// 0 if there are no digits; past the limit if there are too many.
int amount_of(llvm::StringRef digits) {
  int amount = 0;
  return !digits.empty() && digits != "*" && digits.getAsInteger(10, amount) ? ir::max_print_width + 1
                                                                             : amount;
}

std::string as_format(std::string text, const Conversion& conversion) {
  if (!conversion.precision.empty()) text = text.substr(0, amount_of(conversion.precision.drop_front()));
  const int width = amount_of(conversion.width);
  text = conversion.flags.contains('-') ? fmt::format("{:<{}}", text, width)
                                        : fmt::format("{:>{}}", text, width);
  std::string escaped;
  for (const char c : text) escaped.append(c == '%' ? 2 : 1, c);
  return escaped;
}

ir::Type integer_type(llvm::StringRef length) {
  if (length.empty()) return ir::Type::i32;
  return length.starts_with("h") ? (length == "h" ? ir::Type::i16 : ir::Type::i8) : ir::Type::i64;
}

}  // namespace

/// Takes one conversion and its arguments, and returns what stands for it in the reduced format.
std::string Lowering::lower_conversion(llvm::StringRef& format, Arguments& arguments, Values& operands) {
  const auto conversion = parse_conversion(format);
  if (!conversion)
    refuse(fmt::format("printf in a kernel does not support the conversion at {:?}",
                       format.take_front(4).str()));
  const std::string text = conversion->text.str();
  format = format.drop_front(text.size());
  if (conversion->kind == '%') return "%%";
  if (std::max(amount_of(conversion->width), amount_of(conversion->precision.ltrim('.'))) >
      ir::max_print_width) {
    refuse(fmt::format("printf's '{}' is wider than the limit of {}", text, ir::max_print_width));
  }
  const auto take = [&](bool (Type::*fits)() const, std::string_view expected) {
    if (arguments.empty()) refuse(fmt::format("printf's format needs an argument for '{}'", text));
    const Expr* next = arguments.front();
    arguments = arguments.drop_front();
    if (!(next->getType().getTypePtr()->*fits)()) {
      unit_.refuse(next->getExprLoc(), fmt::format("printf's '{}' needs {}, not '{}'", text, expected,
                                                   unit_.spell(next->IgnoreParenImpCasts()->getType())));
    }
    return next;
  };
  const auto take_integer = [&](ir::Type width, bool prints_sign) {
    const Value value = index(take(&Type::isIntegralOrEnumerationType, "an integer"));
    operands.push_back(builder_.resize(builder_.resize(value, width, false), ir::Type::i64, prints_sign));
  };
  if (conversion->kind == 's') {
    const auto literal =
        conversion->text.contains('*') ? std::nullopt : known_string(take(&Type::isCompoundType, "a string"));
    if (!literal) refuse("printf's '%s' takes only a string literal, at a fixed width, in a kernel");
    return as_format(*literal, *conversion);
  }
  for (std::size_t stars = conversion->text.count('*'); stars != 0; --stars)
    take_integer(ir::Type::i32, true);
  if (llvm::StringRef("diouxXc").contains(conversion->kind)) {
    take_integer(integer_type(conversion->length), conversion->kind == 'd' || conversion->kind == 'i');
  } else {
    operands.push_back(scalar(take(&Type::isRealFloatingType, "a float or a double")));
  }
  return ("%" + conversion->flags + conversion->width + conversion->precision).str() + conversion->kind;
}

void Lowering::lower_printf(Arguments arguments, unsigned choices) {
  // A choice between strings becomes a choice between prints.
  constexpr unsigned max_choices = 8;
  for (std::size_t i = 0; i < arguments.size() && choices < max_choices; ++i) {
    const auto* choice = dyn_cast<ConditionalOperator>(arguments[i]->IgnoreParenImpCasts());
    if (choice == nullptr || !choice->getType()->getPointeeOrArrayElementType()->isCharType() ||
        choice->getType()->isCharType())
      continue;
    conditional(*choice, {}, [&](const Expr* arm) {
      std::vector<const Expr*> chosen = arguments;
      chosen[i] = arm;
      lower_printf(chosen, choices + 1);
      return Values{};
    });
    return;
  }
  const auto written = known_string(arguments.front());
  if (!written) refuse("printf's format must be a string literal in a kernel");
  ir::Op print{.code = ir::Opcode::print};
  arguments = arguments.drop_front();
  for (llvm::StringRef format = *written; !format.empty();) {
    const llvm::StringRef plain = format.substr(0, format.find('%'));
    print.text += plain;
    format = format.drop_front(plain.size());
    if (!format.empty()) print.text += lower_conversion(format, arguments, print.operands);
  }
  for (const Expr* unused : arguments) discard(unused);
  builder_.emit(std::move(print));
}

}  // namespace kw::frontend
