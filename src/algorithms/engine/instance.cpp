#include "algorithms/engine/instance.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "algorithms/engine/exported.hpp"
#include "ir/names.hpp"

namespace kw::detail {
namespace {

constexpr std::string_view soft_double = "library::SoftDouble";

bool is_double(const ElementType& type) { return type == element_type_of<double>(); }

/// A user's callable gets the same bytes either way.
bool works_with_soft_double(const Function& function) {
  using Kind = Function::Kind;
  if (function.kind == Kind::lambda || function.kind == Kind::functor) return true;
  if (function.kind == Kind::text) return false;
  if (function.kind == Kind::column || function.kind == Kind::member) {
    const ElementType& taken =
        function.kind == Kind::column ? function.arguments.at(function.argument) : function.member;
    return !is_double(taken) || is_double(function.result);
  }
  if (std::ranges::none_of(function.arguments, is_double)) return true;
  return function.arguments == std::vector{function.result, function.result} &&
         (function.kind == Kind::plus || function.kind == Kind::minimum || function.kind == Kind::maximum);
}

bool all_work_with_soft_double(const Operand& operand) {
  const auto all_work = [](std::span<const Function> functions) {
    return std::ranges::all_of(functions, works_with_soft_double);
  };
  if (const auto* function = std::get_if<Function>(&operand.content))
    return works_with_soft_double(*function);
  if (const auto* functions = std::get_if<std::vector<Function>>(&operand.content))
    return all_work(*functions);
  const auto* rows = std::get_if<Rows>(&operand.content);
  return rows == nullptr || std::ranges::all_of(rows->steps(), all_work, &Rows::Step::functions);
}

std::string spell_type(const ElementType& type, bool is_soft) {
  switch (type.kind) {
    case ElementType::Kind::boolean:
      return "bool";
    case ElementType::Kind::signed_integer:
      return fmt::format("std::int{}_t", 8 * type.size);
    case ElementType::Kind::unsigned_integer:
      return fmt::format("std::uint{}_t", 8 * type.size);
    case ElementType::Kind::floating:
      if (type.size == sizeof(float)) return "float";
      return std::string(is_soft ? soft_double : "double");
    case ElementType::Kind::half:
      return "kw::half";
    case ElementType::Kind::bfloat16:
      return "kw::bfloat16";
    default:
      const std::size_t word = std::min(type.alignment, sizeof(std::uint64_t));
      return fmt::format("library::Words<std::uint{}_t, {}, {}>", 8 * word, type.size / word, type.alignment);
  }
}

/// Of the arguments a0, a1 and so on.
std::string built_in_expression(const Function& function, bool is_soft) {
  const auto narrowed = [&](const std::string& expression) {
    if (function.member == ElementType{}) return expression;
    return fmt::format("static_cast<{}>({})", spell_type(function.member, is_soft), expression);
  };
  const bool takes_soft_doubles = is_soft && std::ranges::any_of(function.arguments, is_double);
  using Kind = Function::Kind;
  switch (function.kind) {
    case Kind::plus:
      return narrowed("a0 + a1");
    case Kind::multiplies:
      return narrowed("a0 * a1");
    case Kind::minimum:
      return takes_soft_doubles ? "Result::minimum(a0, a1)" : "Minimum{}(a0, a1)";
    case Kind::maximum:
      return takes_soft_doubles ? "Result::maximum(a0, a1)" : "Maximum{}(a0, a1)";
    case Kind::bit_and:
      return "a0 & a1";
    case Kind::bit_or:
      return "a0 | a1";
    case Kind::bit_xor:
      return "a0 ^ a1";
    case Kind::logical_and:
      return "a0 && a1";
    case Kind::logical_or:
      return "a0 || a1";
    case Kind::logical_not:
      return "!a0";
    case Kind::member:
      return fmt::format("library::part_of<{}, {}>(a{})", spell_type(function.member, is_soft),
                         function.offset, function.argument);
    default:
      return fmt::format("a{}", function.argument);
  }
}

/// The value that changes nothing, as a member of an operation that has one. These all commute.
std::string neutral_member(const Function& function) {
  if (function.arguments != std::vector{function.result, function.result}) return "";
  const auto member = [](std::string_view value) {
    return fmt::format(
        "static Result neutral() {{ using Limits = std::numeric_limits<Result>; return "
        "static_cast<Result>({}); }}",
        value);
  };
  const bool has_nan = function.result.kind == ElementType::Kind::floating ||
                       function.result.kind == ElementType::Kind::half ||
                       function.result.kind == ElementType::Kind::bfloat16;
  using Kind = Function::Kind;
  switch (function.kind) {
    case Kind::plus:
      return member("-0.0F");
    case Kind::multiplies:
      return member("1");
    case Kind::minimum:
      return member(has_nan ? "Limits::quiet_NaN()" : "Limits::max()");
    case Kind::maximum:
      return member(has_nan ? "Limits::quiet_NaN()" : "Limits::min()");
    case Kind::bit_and:
      return member("-1");
    case Kind::bit_or:
    case Kind::bit_xor:
      return member("0");
    default:
      return "";
  }
}

/// Each call adds the parameters that an operand needs, and returns the expression that stands for it.
class InstanceWriter {
 public:
  InstanceWriter(Instance& instance, bool is_soft) : instance_(instance), is_soft_(is_soft) {}

  std::string write(const Operand& operand) {
    operand_ = &operand;
    return std::visit(*this, operand.content);
  }

  std::string operator()(const Column& column) {
    instance_.arguments.emplace_back(UntypedBuffer(column.bytes));
    return parameter(
        fmt::format("std::span<{}{}>", operand_->is_writable ? "" : "const ", spell(column.type)));
  }

  std::string operator()(const Columns& columns) {
    return fmt::format("library::columns({})", list(columns));
  }

  std::string operator()(const Rows& rows) {
    std::string text = (*this)(rows.sources());
    for (const Rows::Step& step : rows.steps()) {
      if (step.number_type) {
        text = fmt::format("library::numbered<{}>({}, {})", spell(*step.number_type), text,
                           (*this)(Value::of(step.first_number)));
      } else {
        text = fmt::format("library::{}({}, {})", step.is_filter ? "filtered" : "mapped", text,
                           list(step.functions));
      }
    }
    return text;
  }

  std::string operator()(const std::vector<Function>& functions) {
    return fmt::format("library::make_row({})", list(functions));
  }

  std::string operator()(const Function& function) {
    const std::string result = spell(function.result);
    std::string parameters;
    std::string arguments;
    for (std::size_t i = 0; i < function.arguments.size(); ++i) {
      parameters += fmt::format("{}const {}& a{}", i == 0 ? "" : ", ", spell(function.arguments[i]), i);
      arguments += fmt::format(", a{}", i);
    }
    std::string member;
    std::string initializer;
    std::string body;
    if (function.kind == Function::Kind::lambda || function.kind == Function::Kind::functor) {
      const Exported exported = find_exported(function);
      const std::string name = Instance::linked_name(instance_.linked.size());
      const std::string object = spell(exported.object.type);
      const std::string returned = spell(returned_by(function));
      instance_.linked.push_back(exported.ir);
      math_of_callables = std::min(math_of_callables.value_or(MathMode::fast), exported.math);
      declarations +=
          fmt::format("// {}\n[[clang::annotate(\"kernway.linked\")]] void {}({}&, const {}&{}{});\n",
                      exported.digest, name, returned, object, parameters.empty() ? "" : ", ", parameters);
      member = object + " object;";
      if (!function.state.empty()) initializer = (*this)(exported.object);
      body = fmt::format("{} result; {}(result, object{}); return static_cast<Result>(result);", returned,
                         name, arguments);
    } else if (function.kind == Function::Kind::text) {
      for (std::size_t i = 0; i < function.bound.size(); ++i)
        member += fmt::format("{} b{}; ", spell(function.bound[i].type), i);
      initializer = list(function.bound);
      body = function.body;
      uses_complex |= body.find("complex") != std::string::npos;
    } else {
      member = neutral_member(function);
      body = fmt::format("return static_cast<Result>({});", built_in_expression(function, is_soft_));
    }
    const std::string type = fmt::format("Function{}", function_count_++);
    declarations +=
        fmt::format("struct {} {{ using Result = {}; {} Result operator()({}) const {{ {} }} }};\n", type,
                    result, member, parameters, body);
    return fmt::format("{}{{{}}}", type, initializer);
  }

  std::string operator()(const Value& value) {
    instance_.arguments.push_back(Argument::from_bytes(std::as_bytes(std::span(value.bytes))));
    return parameter(spell(value.type));
  }

  std::string operator()(Operand::Constant constant) const {
    return fmt::format("std::integral_constant<std::size_t, {}U>{{}}", constant.value);
  }

  std::string operator()(const ElementType& type) const {
    return fmt::format("std::type_identity<{}>{{}}", spell(type));
  }

  std::string declarations;
  std::vector<std::string> parameters;
  std::optional<MathMode> math_of_callables;
  bool uses_complex = false;

 private:
  [[nodiscard]] std::string spell(const ElementType& type) const { return spell_type(type, is_soft_); }

  template <class Element>
  std::string list(const std::vector<Element>& elements) {
    std::string text;
    for (const Element& element : elements) text += (text.empty() ? "" : ", ") + (*this)(element);
    return text;
  }

  std::string parameter(std::string_view type) {
    const bool is_named = !operand_->name.empty() && std::holds_alternative<Column>(operand_->content);
    std::string name = is_named ? std::string(operand_->name) : fmt::format("operand{}", parameters.size());
    parameters.push_back(fmt::format("{} {}", type, name));
    return name;
  }

  Instance& instance_;
  const bool is_soft_;
  const Operand* operand_ = nullptr;
  std::size_t function_count_ = 0;
};

}  // namespace

std::string Instance::linked_name(std::size_t index) { return fmt::format("callable{}", index); }

Instance::Instance(const LibraryKernel& kernel, std::span<const Operand> operands, bool avoids_double)
    : math(kernel.math) {
  InstanceWriter writer(*this, avoids_double && std::ranges::all_of(operands, all_work_with_soft_double));
  std::vector<std::string> expressions;
  expressions.reserve(operands.size());
  for (const Operand& operand : operands) expressions.push_back(writer.write(operand));
  if (writer.math_of_callables && math != MathMode::strict) math = *writer.math_of_callables;
  // Only where it is named, so that other kernels are the same for every device.
  const std::string parameters = fmt::format("{}", fmt::join(writer.parameters, ", "));
  const std::string call = fmt::format("{}", fmt::join(expressions, ", "));
  const bool is_soft = (writer.declarations + parameters + call).find(soft_double) != std::string::npos;
  // The standard headers come first, so that their precompiled form is used.
  source = fmt::format(
      "#include <algorithm>\n#include <cmath>\n#include <span>\n{}{}#include \"{}\"\n// {} math\n"
      "namespace kw::builtin {{\n{}KW_KERNEL void {}({}) {{\n  library::{}({});\n}}\n}}\n",
      writer.uses_complex ? "#include <complex>\n" : "",
      is_soft ? "#include \"algorithms/kernels/soft_double.hpp\"\n" : "", kernel.header, ir::name_of(math),
      writer.declarations, kernel.function, parameters, kernel.function, call);
}

}  // namespace kw::detail
