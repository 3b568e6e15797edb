#include "grains/store/schema_text.hpp"

#include <algorithm>
#include <array>
#include <iomanip>
#include <locale>
#include <sstream>
#include <string_view>
#include <utility>

namespace kw::detail {
namespace {

constexpr int schema_text_version = 1;
constexpr int max_layout_depth = 1024;
constexpr std::size_t max_key_bytes = 256;

template <class Kind>
using KindWord = std::pair<Kind, std::string_view>;

constexpr auto layout_words = std::to_array<KindWord<ir::Layout::Kind>>({
    {ir::Layout::Kind::boolean, "bool"},
    {ir::Layout::Kind::signed_integer, "int"},
    {ir::Layout::Kind::unsigned_integer, "uint"},
    {ir::Layout::Kind::floating, "float"},
    {ir::Layout::Kind::half, "half"},
    {ir::Layout::Kind::bfloat16, "bfloat"},
    {ir::Layout::Kind::array, "array"},
    {ir::Layout::Kind::record, "struct"},
    {ir::Layout::Kind::opaque, "bytes"},
});

constexpr auto key_words = std::to_array<KindWord<KeyType::Kind>>({
    {KeyType::Kind::unsigned_integer, "uint"},
    {KeyType::Kind::signed_integer, "int"},
    {KeyType::Kind::text, "text"},
});

template <class Kind, std::size_t Count>
std::string_view word_of(const std::array<KindWord<Kind>, Count>& words, Kind kind) {
  return std::ranges::find(words, kind, &KindWord<Kind>::first)->second;
}

std::string next_word(std::istream& in) {
  std::string word;
  in >> word;
  return word;
}

template <class Kind, std::size_t Count>
bool read_kind(std::istream& in, const std::array<KindWord<Kind>, Count>& words, Kind& kind) {
  const auto found = std::ranges::find(words, next_word(in), &KindWord<Kind>::second);
  if (found != words.end()) kind = found->first;
  return found != words.end();
}

void write_layout(std::ostream& out, const ir::Layout& layout) {
  out << word_of(layout_words, layout.kind) << ' ' << layout.size << " {";
  for (const ir::Enumerator& each : layout.enumerators)
    out << " value " << std::quoted(each.name) << ' ' << each.bits;
  for (const ir::Field& field : layout.fields) {
    out << " field " << std::quoted(field.name) << ' ' << field.offset << ' ';
    write_layout(out, field.layout);
  }
  out << " }";
}

bool read_layout(std::istream& in, ir::Layout& layout, int depth = 0) {
  if (depth > max_layout_depth || !read_kind(in, layout_words, layout.kind)) return false;
  if (!(in >> layout.size) || next_word(in) != "{") return false;
  for (std::string word = next_word(in); word != "}"; word = next_word(in)) {
    if (word == "value") {
      ir::Enumerator& each = layout.enumerators.emplace_back();
      in >> std::quoted(each.name) >> each.bits;
    } else if (word == "field") {
      ir::Field& field = layout.fields.emplace_back();
      in >> std::quoted(field.name) >> field.offset;
      if (!read_layout(in, field.layout, depth + 1)) return false;
    } else {
      return false;
    }
  }
  return layout.kind != ir::Layout::Kind::array || layout.fields.size() == 1;
}

bool read_key_type(std::istream& in, KeyType& key) {
  std::size_t bytes = 0;
  if (next_word(in) != "key" || !read_kind(in, key_words, key.kind) || !(in >> bytes)) return false;
  key.words = bytes / sizeof(Word);
  return bytes % sizeof(Word) == 0 && bytes > 0 &&
         bytes <= (key.kind == KeyType::Kind::text ? max_key_bytes : sizeof(Word));
}

}  // namespace

std::string spell_schema(const Schema& schema) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << "layout " << schema_text_version << "\nkey " << word_of(key_words, schema.key.kind) << ' '
      << schema.key.words * sizeof(Word) << "\nstate ";
  write_layout(out, schema.state);
  for (const ir::Layout& message : schema.messages) {
    out << "\nmessage " << std::quoted(message.name) << ' ';
    write_layout(out, message);
  }
  out << "\nend";
  return out.str();
}

std::optional<Schema> parse_schema(const std::string& text) {
  std::istringstream in(text);
  in.imbue(std::locale::classic());
  Schema schema;
  if (next_word(in) != "layout" || next_word(in) != std::to_string(schema_text_version)) return {};
  if (!read_key_type(in, schema.key) || next_word(in) != "state" || !read_layout(in, schema.state)) return {};
  for (std::string word = next_word(in); word != "end"; word = next_word(in)) {
    ir::Layout& message = schema.messages.emplace_back();
    if (word != "message" || !(in >> std::quoted(message.name)) || !read_layout(in, message)) return {};
  }
  return schema;
}

}  // namespace kw::detail
