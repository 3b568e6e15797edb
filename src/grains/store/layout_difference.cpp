#include "grains/store/layout_difference.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace kw::detail {
namespace {

using Difference = std::optional<std::string>;

std::string describe_type(const ir::Layout& layout) {
  using enum ir::Layout::Kind;
  switch (layout.kind) {
    case boolean:
      return "bool";
    case signed_integer:
      return fmt::format("int{}", layout.size * 8);
    case unsigned_integer:
      return fmt::format("uint{}", layout.size * 8);
    case floating:
      return fmt::format("float{}", layout.size * 8);
    case half:
      return "half";
    case bfloat16:
      return "bfloat16";
    case array: {
      const ir::Layout& element = layout.fields.at(0).layout;
      return fmt::format("an array of {} x {}", layout.size / std::max<std::uint64_t>(element.size, 1),
                         element.kind == record ? "struct" : describe_type(element));
    }
    case record:
      return fmt::format("a struct of {} bytes", layout.size);
    case opaque:
      break;
  }
  return fmt::format("{} bytes of unions or bit-fields", layout.size);
}

std::string subject_at(const std::string& path) {
  return path.empty() ? "it" : fmt::format("field '{}'", path);
}

Difference difference_at(const std::string& path, const ir::Layout& stored, const ir::Layout& today);

Difference difference_of_fields(const std::string& path, const ir::Layout& stored, const ir::Layout& today) {
  const auto path_of = [&](const ir::Field& field) {
    return path.empty() ? field.name : path + "." + field.name;
  };
  const auto is_in = [](const ir::Layout& layout, const ir::Field* field) {
    return std::ranges::find(layout.fields, field->name, &ir::Field::name) != layout.fields.end();
  };
  for (std::size_t i = 0; i < std::max(stored.fields.size(), today.fields.size()); ++i) {
    const ir::Field* was = i < stored.fields.size() ? &stored.fields[i] : nullptr;
    const ir::Field* now = i < today.fields.size() ? &today.fields[i] : nullptr;
    const bool is_gone = was != nullptr && (now == nullptr || !is_in(today, was));
    const bool is_new = now != nullptr && (was == nullptr || !is_in(stored, now));
    if (is_gone && is_new) return fmt::format("field '{}' is now called '{}'", path_of(*was), path_of(*now));
    if (is_gone) return fmt::format("field '{}' is gone", path_of(*was));
    if (is_new) return fmt::format("field '{}' is new", path_of(*now));
    if (was->name != now->name)
      return fmt::format("field '{}' now comes before '{}'", path_of(*now), path_of(*was));
    if (Difference inner = difference_at(path_of(*was), was->layout, now->layout)) return inner;
    if (was->offset != now->offset)
      return fmt::format("field '{}' was at byte {} and is now at byte {}", path_of(*was), was->offset,
                         now->offset);
  }
  return {};
}

Difference difference_of_values(const std::string& path, const ir::Layout& stored, const ir::Layout& today) {
  const auto number = [&](const ir::Enumerator& each) {
    return stored.kind == ir::Layout::Kind::signed_integer
               ? std::to_string(static_cast<std::int64_t>(each.bits))
               : std::to_string(each.bits);
  };
  for (const ir::Enumerator& was : stored.enumerators) {
    const auto now = std::ranges::find(today.enumerators, was.name, &ir::Enumerator::name);
    if (now == today.enumerators.end())
      return fmt::format("{} no longer has the value '{}'", subject_at(path), was.name);
    if (now->bits != was.bits) {
      return fmt::format("{} has the value '{}', which was {} and is now {}", subject_at(path), was.name,
                         number(was), number(*now));
    }
  }
  return {};
}

Difference difference_at(const std::string& path, const ir::Layout& stored, const ir::Layout& today) {
  if (stored.kind == today.kind) {
    Difference inner;
    if (stored.kind == ir::Layout::Kind::record) {
      inner = difference_of_fields(path, stored, today);
    } else if (stored.kind == ir::Layout::Kind::array) {
      inner = difference_at(path + "[]", stored.fields.at(0).layout, today.fields.at(0).layout);
    } else {
      inner = difference_of_values(path, stored, today);
    }
    if (inner || stored.size == today.size) return inner;
  }
  return fmt::format("{} was {} and is now {}", subject_at(path), describe_type(stored),
                     describe_type(today));
}

}  // namespace

std::optional<std::string> first_difference(const ir::Layout& stored, const ir::Layout& today) {
  return difference_at("", stored, today);
}

}  // namespace kw::detail
