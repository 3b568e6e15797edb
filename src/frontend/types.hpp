#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <clang/AST/DeclTemplate.h>

#include "frontend/unit.hpp"

namespace kw::frontend {

/// Structs, unions, arrays and complex numbers live in memory; everything else is one IR value.
inline bool is_aggregate(clang::QualType type) {
  return type->isRecordType() || type->isArrayType() || type->isAnyComplexType();
}
inline bool is_signed(clang::QualType type) { return type->isSignedIntegerOrEnumerationType(); }

/// Refuses the types that kernels do not have. A reference is a pointer.
ir::Type scalar_type(const Unit& unit, clang::QualType type, clang::SourceLocation at);

/// The type as a specialisation of the template std::NAME, or null.
const clang::ClassTemplateSpecializationDecl* as_standard(clang::QualType type, llvm::StringRef name);

/// Whether it is kw::half or kw::bfloat16, and which.
std::optional<ir::Layout::Kind> short_float_kind(clang::QualType type);

/// A direct base or a field of a record.
struct Member {
  clang::QualType type;
  std::uint64_t bit_offset = 0;
  const clang::FieldDecl* field = nullptr;  ///< Null for a base.
  bool is_public = false;

  [[nodiscard]] std::uint64_t offset() const { return bit_offset / 8; }
  [[nodiscard]] bool is_bit_field() const { return field != nullptr && field->isBitField(); }
};

Member member_for(const Unit& unit, const clang::FieldDecl& field);
/// Bases first, in the order of initialisers. Unnamed bit-fields are left out.
std::vector<Member> members_of(const Unit& unit, const clang::RecordDecl& record, clang::SourceLocation at);

struct ArrayShape {
  clang::QualType element;
  std::uint64_t length = 0;
};

/// For a built-in array, or the two parts of a _Complex number.
std::optional<ArrayShape> array_shape(const Unit& unit, clang::QualType type);
/// Also for a std::array and a std::complex.
std::optional<ArrayShape> indexed_shape(const Unit& unit, clang::QualType type);

/// How many scalars the type holds.
std::uint64_t count_scalars(const Unit& unit, clang::QualType type);
bool holds_pointer(const Unit& unit, clang::QualType type);

/// Where a std::span keeps its parts, whichever library defines it.
struct SpanShape {
  clang::QualType element;
  std::uint64_t pointer_offset = 0;
  std::uint64_t length_offset = 0;
  std::optional<std::uint64_t> fixed_length;
};

std::optional<SpanShape> span_shape(const Unit& unit, clang::QualType type);

/// A piece of memory for a variable of this type.
ir::Object object_for(const Unit& unit, ir::Space space, std::string name, clang::QualType type,
                      clang::SourceLocation at);

}  // namespace kw::frontend
