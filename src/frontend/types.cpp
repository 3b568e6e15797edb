#include "frontend/types.hpp"

#include <algorithm>

#include <clang/AST/RecordLayout.h>
#include <fmt/format.h>

namespace kw::frontend {
namespace {

using namespace clang;

constexpr std::uint64_t max_object_bytes = std::uint64_t{64} << 20U;

void find_span_parts(const Unit& unit, QualType type, std::uint64_t offset, SpanShape& shape) {
  if (type->isPointerType()) shape.pointer_offset = offset;
  if (type->isIntegerType()) shape.length_offset = offset;
  if (const RecordDecl* record = type->getAsRecordDecl()) {
    for (const Member& member : members_of(unit, *record, {}))
      find_span_parts(unit, member.type, offset + member.offset(), shape);
  }
}

std::string why_unsupported(const Unit& unit, QualType type) {
  if (type->isFunctionPointerType() || type->isFunctionReferenceType() || type->isFunctionType() ||
      type->isMemberFunctionPointerType()) {
    return "function pointers are not allowed in a kernel; pass a lambda, or make the function a template "
           "argument";
  }
  if (type->isAnyComplexType())
    return "this operation on a _Complex number is not allowed in a kernel; use std::complex";
  const char* advice = type->isRealFloatingType()
                           ? "; use float or double, or kw::half for 16 bits"
                           : (type->isIntegerType() ? "; integers have 8, 16, 32 or 64 bits" : "");
  return fmt::format("the type '{}' is not allowed in a kernel{}",
                     unit.spell(type.getCanonicalType().getUnqualifiedType()), advice);
}

}  // namespace

ir::Type scalar_type(const Unit& unit, QualType type, clang::SourceLocation at) {
  if (const auto* enumeration = type->getAs<EnumType>())
    return scalar_type(unit, enumeration->getDecl()->getIntegerType(), at);
  if (type->isBooleanType()) return ir::Type::boolean;
  if (type->isIntegerType() && !type->isBitIntType() && unit.size_of(type) <= 8)
    return ir::integer_of_size(unit.size_of(type));
  if (type->isSpecificBuiltinType(BuiltinType::Float)) return ir::Type::f32;
  if (type->isSpecificBuiltinType(BuiltinType::Double)) return ir::Type::f64;
  if (type->isNullPtrType()) return ir::Type::ptr;
  if ((type->isPointerType() || type->isReferenceType()) && !type->getPointeeType()->isFunctionType())
    return ir::Type::ptr;
  unit.refuse(at, why_unsupported(unit, type));
}

const ClassTemplateSpecializationDecl* as_standard(QualType type, llvm::StringRef name) {
  const auto* record = dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  return record != nullptr && record->isInStdNamespace() && record->getName() == name ? record : nullptr;
}

std::optional<ir::Layout::Kind> short_float_kind(QualType type) {
  const RecordDecl* record = type->getAsRecordDecl();
  if (record == nullptr) return std::nullopt;
  const std::string name = record->getQualifiedNameAsString();
  if (name == "kw::half") return ir::Layout::Kind::half;
  return name == "kw::bfloat16" ? std::optional(ir::Layout::Kind::bfloat16) : std::nullopt;
}

Member member_for(const Unit& unit, const FieldDecl& field) {
  return {field.getType(), unit.ast().getFieldOffset(&field), &field, field.getAccess() == AS_public};
}

std::vector<Member> members_of(const Unit& unit, const RecordDecl& record, clang::SourceLocation at) {
  std::vector<Member> members;
  const auto& definition = cast<CXXRecordDecl>(*record.getDefinition());
  if (definition.getNumVBases() != 0) unit.refuse(at, "virtual base classes are not allowed in a kernel");
  const ASTRecordLayout& layout = unit.ast().getASTRecordLayout(&definition);
  for (const CXXBaseSpecifier& base : definition.bases()) {
    const auto bits = unit.ast().toBits(layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl()));
    members.push_back(
        {base.getType(), static_cast<std::uint64_t>(bits), nullptr, base.getAccessSpecifier() == AS_public});
  }
  for (const FieldDecl* field : definition.fields()) {
    if (!field->isUnnamedBitField() && !field->getType()->isIncompleteArrayType())
      members.push_back(member_for(unit, *field));
  }
  return members;
}

std::optional<ArrayShape> array_shape(const Unit& unit, QualType type) {
  if (const auto* number = type->getAs<ComplexType>()) return ArrayShape{number->getElementType(), 2};
  const ConstantArrayType* array = unit.ast().getAsConstantArrayType(type);
  if (array == nullptr) return std::nullopt;
  return ArrayShape{array->getElementType(), array->getZExtSize()};
}

std::optional<ArrayShape> indexed_shape(const Unit& unit, QualType type) {
  if (const auto* number = as_standard(type, "complex"))
    return ArrayShape{number->getTemplateArgs()[0].getAsType(), 2};
  const ClassTemplateSpecializationDecl* array = as_standard(type, "array");
  if (array == nullptr) return array_shape(unit, type);
  const TemplateArgumentList& arguments = array->getTemplateArgs();
  const std::uint64_t length = arguments[1].getAsIntegral().getZExtValue();
  return length != 0 ? std::optional(ArrayShape{arguments[0].getAsType(), length}) : std::nullopt;
}

std::uint64_t count_scalars(const Unit& unit, QualType type) {
  if (const auto array = array_shape(unit, type)) return array->length * count_scalars(unit, array->element);
  const RecordDecl* record = type->getAsRecordDecl();
  if (record == nullptr) return 1;
  std::uint64_t count = 0;
  for (const Member& member : members_of(unit, *record, record->getLocation()))
    count += count_scalars(unit, member.type);
  return count;
}

bool holds_pointer(const Unit& unit, QualType type) {
  const QualType element = unit.ast().getBaseElementType(type);
  const RecordDecl* record = element->getAsRecordDecl();
  if (record == nullptr)
    return element->isPointerType() || element->isReferenceType() || element->isNullPtrType();
  return record->getDefinition() != nullptr &&
         std::ranges::any_of(members_of(unit, *record, record->getLocation()),
                             [&](const Member& member) { return holds_pointer(unit, member.type); });
}

std::optional<SpanShape> span_shape(const Unit& unit, QualType type) {
  const ClassTemplateSpecializationDecl* span = as_standard(type, "span");
  if (span == nullptr) return std::nullopt;
  SpanShape shape{span->getTemplateArgs()[0].getAsType()};
  if (const llvm::APSInt extent = span->getTemplateArgs()[1].getAsIntegral(); !extent.isAllOnes()) {
    shape.fixed_length = extent.getZExtValue();
  }
  find_span_parts(unit, type, 0, shape);
  return shape;
}

ir::Object object_for(const Unit& unit, ir::Space space, std::string name, QualType type,
                      clang::SourceLocation at) {
  if (type->isVariablyModifiedType())
    unit.refuse(at, "variable-length arrays are not allowed in a kernel; give the array a constant size");
  if (type->isIncompleteType()) unit.refuse(at, fmt::format("the size of '{}' is not known here", name));
  if (const QualType element = unit.ast().getBaseElementType(type); !is_aggregate(element))
    scalar_type(unit, element, at);
  if (const RecordDecl* record = unit.ast().getBaseElementType(type)->getAsRecordDecl())
    members_of(unit, *record, at);
  const std::uint64_t size = std::max<std::uint64_t>(unit.size_of(type), 1);
  if (size > max_object_bytes) {
    unit.refuse(at, fmt::format("'{}' has {} bytes; the limit is {}, so pass it as a buffer", name, size,
                                max_object_bytes));
  }
  const auto array = indexed_shape(unit, type);
  return {.space = space,
          .name = std::move(name),
          .size = size,
          .element_size = array && array->length != 0 ? size / array->length : size,
          .alignment = unit.alignment_of(type)};
}

}  // namespace kw::frontend
