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
      R"(^%([-+ #0]*)(\*|[0-9]*)(\.\*|\.[0-9]*)?(hh|ll|[hljzt])?([diouxXcspaAeEfFgG%]))");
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

bool is_any_integer(QualType type) { return type->isIntegralOrEnumerationType(); }
bool is_any_float(QualType type) { return type->isRealFloatingType() || short_float_kind(type); }
bool is_any_pointer(QualType type) { return type->isPointerType(); }

bool is_narrow_string(QualType type) {
  return type->isPointerType() &&
         (type->getPointeeType()->isCharType() || type->getPointeeType()->isChar8Type());
}

ir::Value widen_short_float(ir::Builder& b, ir::Value address, ir::Layout::Kind kind) {
  using ir::Opcode, ir::Type;
  const ir::Value bits = b.load(Type::i16, address);
  if (kind == ir::Layout::Kind::half)
    return b.convert(Opcode::fconvert, b.convert(Opcode::half_to_float, bits, Type::f32), Type::f64);
  const ir::Value wide = b.convert(Opcode::zext, bits, Type::i32);
  const ir::Value moved = b.binary(Opcode::shl, wide, b.constant(Type::i32, 16));
  return b.convert(Opcode::fconvert, b.convert(Opcode::bitcast, moved, Type::f32), Type::f64);
}

/// Reads no further than printf would, so a string may end with its buffer if `limit` says so.
void pack_string(ir::Builder& b, ir::Value string, ir::Value limit, ir::Builder::Values& operands) {
  using ir::Opcode, ir::Type;
  constexpr std::uint64_t word = sizeof(std::uint64_t);
  constexpr std::uint64_t room = ir::print_string_words * word;
  const ir::Value copy =
      b.of_object(Opcode::local, b.new_object({.name = "string", .size = room, .alignment = word}));
  for (std::uint64_t offset = 0; offset < room; offset += word) b.store(b.offset(copy, offset), b.i64(0));
  const ir::Value end = b.select(b.binary(Opcode::ult, limit, b.i64(room)), limit, b.i64(room));
  b.loop({b.i64(0)}, [&](ir::Label loop, const ir::Builder::Values& index) {
    b.when(b.binary(Opcode::eq, index[0], end), [&] { b.exit(loop); });
    const ir::Value character = b.load(Type::i8, b.advance(string, index[0], 1));
    b.when(b.binary(Opcode::eq, character, b.constant(Type::i8, 0)), [&] { b.exit(loop); });
    // An array that is only accessed in words needs no gathers on the CPU.
    const ir::Value place = b.advance(copy, b.binary(Opcode::lshr, index[0], b.i64(3)), word);
    const ir::Value moved = b.binary(Opcode::shl, b.convert(Opcode::zext, character, Type::i64),
                                     b.binary(Opcode::mul, index[0], b.i64(8)));
    b.store(place, b.binary(Opcode::bit_or, b.load(Type::i64, place), moved));
    return ir::Builder::Values{b.binary(Opcode::add, index[0], b.i64(1))};
  });
  for (std::uint64_t offset = 0; offset < room; offset += word)
    operands.push_back(b.load(Type::i64, b.offset(copy, offset)));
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
  const auto take = [&](bool (*fits)(QualType), std::string_view expected) {
    if (arguments.empty()) refuse(fmt::format("printf's format needs an argument for '{}'", text));
    const Expr* next = arguments.front();
    arguments = arguments.drop_front();
    if (!fits(next->getType())) {
      unit_.refuse(next->getExprLoc(), fmt::format("printf's '{}' needs {}, not '{}'", text, expected,
                                                   unit_.spell(next->IgnoreParenImpCasts()->getType())));
    }
    return next;
  };
  const auto take_integer = [&](ir::Type width, bool prints_sign) {
    const Value value = index(take(is_any_integer, "an integer"));
    operands.push_back(builder_.resize(builder_.resize(value, width, false), ir::Type::i64, prints_sign));
  };
  for (std::size_t stars = conversion->text.count('*'); stars != 0; --stars)
    take_integer(ir::Type::i32, true);
  const std::string start = ("%" + conversion->flags + conversion->width + conversion->precision).str();
  if (conversion->kind == 's') {
    const Expr* string = take(is_narrow_string, "a string of char");
    const auto literal = conversion->text.contains('*') ? std::nullopt : known_string(string);
    if (literal) return as_format(*literal, *conversion);
    const llvm::StringRef digits = conversion->precision.ltrim('.');
    const Value limit = digits == "*" ? operands.back()
                                      : builder_.i64(conversion->precision.empty() ? -1 : amount_of(digits));
    pack_string(builder_, scalar(string), limit, operands);
  } else if (conversion->kind == 'p') {
    operands.push_back(
        builder_.convert(ir::Opcode::pointer_bits, scalar(take(is_any_pointer, "a pointer")), ir::Type::i64));
    return "%#" + start.substr(1) + "x";
  } else if (llvm::StringRef("diouxXc").contains(conversion->kind)) {
    take_integer(integer_type(conversion->length), conversion->kind == 'd' || conversion->kind == 'i');
  } else {
    const Expr* number = take(is_any_float, "a floating-point number");
    const auto kind = short_float_kind(number->getType());
    operands.push_back(kind ? widen_short_float(builder_, argument(number), *kind) : scalar(number));
  }
  return start + conversion->kind;
}

bool Lowering::lower_output(const CallExpr& node) {
  const FunctionDecl* callee = node.getDirectCallee();
  if (callee == nullptr || callee->getIdentifier() == nullptr ||
      (!callee->isExternC() && callee->getBuiltinID() == 0))
    return false;
  llvm::StringRef name = callee->getName();
  name.consume_front("__builtin_");
  if (!is_output_function(name)) return false;
  std::optional<std::string> format;
  if (name != "printf") format = name == "puts" ? "%s\n" : "%c";
  lower_printf(format, {node.getArgs(), node.getNumArgs()});
  return true;
}

/// Without a format, the first argument is one.
void Lowering::lower_printf(std::optional<std::string> written, Arguments arguments, unsigned choices) {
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
      lower_printf(written, chosen, choices + 1);
      return Values{};
    });
    return;
  }
  if (!written) {
    written = known_string(arguments.front());
    arguments = arguments.drop_front();
  }
  if (!written) refuse("printf's format must be a string literal in a kernel");
  ir::Op print{.code = ir::Opcode::print};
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
