#include "frontend/opening.hpp"

#include <filesystem>

#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>
#include <llvm/Support/MemoryBuffer.h>

namespace kw::frontend {
namespace {

class OpeningReader {
 public:
  explicit OpeningReader(std::set<std::string> macros) : opening_{{}, std::move(macros)} {
    language_.CPlusPlus = language_.LineComment = 1;
  }

  /// Returns whether the text ended without anything else. A zero must follow it.
  bool read(const std::filesystem::path& path, llvm::StringRef text) {
    clang::Lexer lexer({}, language_, text.begin(), text.begin(), text.end());
    clang::Token token{};
    const auto next_word = [&] {
      lexer.LexFromRawLexer(token);
      return token.is(clang::tok::raw_identifier) && !token.needsCleaning() ? token.getRawIdentifier().str()
                                                                            : "";
    };
    bool may_be_guard = true;
    for (next_word(); token.is(clang::tok::hash); may_be_guard = false) {
      const std::string directive = next_word();
      if (directive == "include") {
        if (!include(path, text.substr(lexer.getBufferLocation() - text.begin()).ltrim(" \t"))) return false;
      } else if (directive == "define" || (directive == "ifndef" && may_be_guard)) {
        // A guard counts as open only the first time that its name is seen.
        const std::string name = next_word();
        if (name.empty() || (!opening_.macros.insert(name).second && directive == "ifndef")) return false;
      } else if (directive != "pragma" || next_word() != "once") {
        return false;
      }
      do next_word();
      while (!token.isAtStartOfLine() && token.isNot(clang::tok::eof));
    }
    return token.is(clang::tok::eof);
  }

  Opening take() { return std::move(opening_); }

 private:
  bool include(const std::filesystem::path& includer, llvm::StringRef operand) {
    const bool is_quoted = operand.starts_with('"');
    if (!is_quoted && !operand.starts_with('<')) return false;
    const llvm::StringRef name = operand.drop_front().take_until([](char c) { return c == '"' || c == '>'; });
    if (name == "kernway/kernel.hpp") {
      opening_.headers.insert("span");
      return true;
    }
    if (!is_quoted) {
      opening_.headers.insert(name.str());
      return name.find_first_of("./") == llvm::StringRef::npos;
    }
    constexpr unsigned max_files = 16;
    const std::filesystem::path path = includer.parent_path() / name.str();
    std::error_code unreadable;
    if (++files_ > max_files || !std::filesystem::is_regular_file(path, unreadable)) return false;
    const auto file = llvm::MemoryBuffer::getFile(path.string(), false, true, /*IsVolatile=*/true);
    return file && read(path, (*file)->getBuffer());
  }

  clang::LangOptions language_;
  Opening opening_;
  unsigned files_ = 0;
};

}  // namespace

Opening read_opening(const std::string& path, const std::string& text, std::set<std::string> macros) {
  OpeningReader reader(std::move(macros));
  reader.read(path, text);
  return reader.take();
}

}  // namespace kw::frontend
