#include "compiler/explain.hpp"

#include <array>

#include <fmt/format.h>
#include <llvm/Support/JSON.h>

namespace kw::compiler {
namespace {

using Entry = passes::Explanation::Entry;

struct Wording {
  const char* kind;
  const char* text;
};

const Wording& wording_of(const Entry& entry) {
  static constexpr std::array wordings = {
#define KW_NOTE(kind, text) Wording{#kind, text},
#include "passes/notes.def"
  };
  return wordings[static_cast<std::size_t>(entry.kind)];
}

std::string message_of(const Entry& entry) {
  return fmt::format("{}{}{}{}", entry.subject, entry.subject.empty() ? "" : ": ", wording_of(entry).text,
                     entry.detail.empty() ? "" : " (" + entry.detail + ")");
}

std::string quoted_line(const Explained& explained, const Entry& entry) {
  const auto& lines = explained.files[entry.file].lines;
  const auto line = lines.find(entry.line);
  return line != lines.end() ? line->second : "";
}

void write_string(llvm::json::OStream& json, llvm::StringRef key, llvm::StringRef text) {
  json.attribute(key, llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text));
}

void write_entry(llvm::json::OStream& json, const Explained& explained, const Entry& entry) {
  json.attribute("kind", wording_of(entry).kind);
  write_string(json, "message", message_of(entry));
  if (!entry.object.empty()) write_string(json, "object", entry.object);
  if (entry.line == 0) return;
  write_string(json, "file", explained.files[entry.file].path);
  json.attribute("line", entry.line);
  json.attribute("column", entry.column);
  write_string(json, "source", quoted_line(explained, entry));
}

}  // namespace

std::string explain_as_text(const Explained& explained) {
  if (explained.kernels.empty())
    return "The file defines no kernel. Name a template's instantiation to see it.\n";
  std::string text;
  for (std::size_t i = 0; i < explained.kernels.size(); ++i) {
    const ir::Function& kernel = explained.kernels[i];
    const passes::Explanation& explanation = explained.explanations[i];
    text += fmt::format("{}{}:{}: kernel '{}' for {}\n  width {}, because {}\n", i == 0 ? "" : "\n",
                        explained.files[kernel.location.file].path, kernel.location.line, kernel.name,
                        explained.instruction_set, explanation.lanes(), explanation.width_reason());
    std::uint32_t file = kernel.location.file;
    std::uint32_t line = 0;
    for (const Entry& entry : explanation.entries()) {
      if (entry.line == 0) {
        text += fmt::format("  {}\n", message_of(entry));
        continue;
      }
      if (entry.file != file) text += fmt::format("  in {}:\n", explained.files[entry.file].path);
      if (entry.file != file || entry.line != line)
        text += fmt::format("{:5} | {}\n", entry.line, quoted_line(explained, entry));
      file = entry.file;
      line = entry.line;
      text += fmt::format("      = column {}: {}\n", entry.column, message_of(entry));
    }
  }
  return text;
}

std::string explain_as_json(const Explained& explained) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::json::OStream json(stream);
  json.object([&] {
    write_string(json, "arch", explained.instruction_set);
    json.attributeArray("kernels", [&] {
      for (std::size_t i = 0; i < explained.kernels.size(); ++i) {
        const passes::Explanation& explanation = explained.explanations[i];
        json.object([&] {
          write_string(json, "name", explained.kernels[i].name);
          json.attribute("width", explanation.lanes());
          write_string(json, "width_reason", explanation.width_reason());
          json.attributeArray("notes", [&] {
            for (const Entry& entry : explanation.entries())
              json.object([&] { write_entry(json, explained, entry); });
          });
        });
      }
    });
  });
  return text + '\n';
}

}  // namespace kw::compiler
