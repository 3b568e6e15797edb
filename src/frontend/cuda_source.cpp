#include "frontend/cuda_source.hpp"

#include <algorithm>
#include <span>

#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>
#include <fmt/format.h>
#include <llvm/Support/MemoryBuffer.h>

namespace kw::frontend {
namespace {

struct Lexeme {
  std::size_t start;
  std::string_view text;

  [[nodiscard]] std::size_t end() const { return start + text.size(); }
  [[nodiscard]] bool is_run_of(char c) const { return text.find_first_not_of(c) == std::string_view::npos; }
};

std::vector<Lexeme> lexemes_of(const std::string& text) {
  clang::LangOptions language;
  language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = language.LineComment = 1;
  language.RawStringLiterals = 1;
  clang::Lexer lexer({}, language, text.data(), text.data(), text.data() + text.size());
  std::vector<Lexeme> lexemes;
  clang::Token token{};
  for (lexer.LexFromRawLexer(token); token.isNot(clang::tok::eof); lexer.LexFromRawLexer(token)) {
    const auto start = static_cast<std::size_t>(lexer.getBufferLocation() - text.data()) - token.getLength();
    lexemes.push_back({start, std::string_view(text).substr(start, token.getLength())});
  }
  return lexemes;
}

/// The lexeme that closes the launch's brackets, if `rest` starts with some. Editors write `<< <` and `>> >`.
const Lexeme* end_of_launch(std::span<const Lexeme> rest) {
  if (rest.size() < 2 || rest[0].text != "<<" || rest[1].text != "<") return nullptr;
  std::size_t closers = 0;
  for (auto next = rest.begin(); next != rest.end() && next->text != ";"; ++next) {
    closers = next->is_run_of('>') ? closers + next->text.size() : 0;
    if (closers >= 3 && (next + 1 == rest.end() || !(next + 1)->is_run_of('>'))) return &*next;
  }
  return nullptr;
}

/// The __device__ of `[=] __device__ (int i)`, where C++ allows no attribute.
std::span<const Lexeme> marks_of_lambda(std::span<const Lexeme> rest) {
  const auto next = std::ranges::find_if(
      rest, [](const Lexeme& one) { return one.text != "__device__" && one.text != "__host__"; });
  const bool is_lambda = next != rest.end() && (next->text == "(" || next->text == "{");
  return rest.first(is_lambda ? next - rest.begin() : 0);
}

void blank_out(std::string& text, const Lexeme& lexeme) {
  text.replace(lexeme.start, lexeme.text.size(), lexeme.text.size(), ' ');
}

void comment_out(std::string& text, std::size_t start, std::size_t end) {
  for (std::size_t at = text.find("*/", start); at < end; at = text.find("*/", at)) text[at + 1] = ' ';
  text.replace(start, 2, "/*");
  text.replace(end - 2, 2, "*/");
}

class TurnedFile : public llvm::vfs::File {
 public:
  explicit TurnedFile(std::unique_ptr<llvm::vfs::File> file) : file_(std::move(file)) {}

  llvm::ErrorOr<llvm::vfs::Status> status() override { return file_->status(); }
  llvm::ErrorOr<std::string> getName() override { return file_->getName(); }
  std::error_code close() override { return file_->close(); }

  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine& name, std::int64_t size,
                                                               bool ends_with_zero,
                                                               bool is_volatile) override {
    auto buffer = file_->getBuffer(name, size, ends_with_zero, is_volatile);
    if (!buffer) return buffer;
    std::string text = (*buffer)->getBuffer().str();
    turn_cuda_into_cpp(text);
    return llvm::MemoryBuffer::getMemBufferCopy(text, name);
  }

 private:
  std::unique_ptr<llvm::vfs::File> file_;
};

class CudaFileSystem : public llvm::vfs::ProxyFileSystem {
 public:
  using ProxyFileSystem::ProxyFileSystem;

  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine& path) override {
    auto file = ProxyFileSystem::openFileForRead(path);
    if (!file) return file;
    if (is_of_toolkit(path.str())) return std::make_error_code(std::errc::no_such_file_or_directory);
    return std::make_unique<TurnedFile>(std::move(*file));
  }

 private:
  // A toolkit may share its folder with the system's headers, so both the name and the folder must fit.
  bool is_of_toolkit(llvm::StringRef path) {
    constexpr std::array starts{"builtin_types",
                                "channel_descriptor",
                                "cooperative_groups",
                                "crt/",
                                "cu",
                                "device_",
                                "driver_",
                                "host_",
                                "library_types",
                                "math_constants",
                                "math_functions",
                                "mma.h",
                                "nccl",
                                "npp",
                                "nv",
                                "sm_",
                                "surface_",
                                "texture_",
                                "thrust/",
                                "vector_"};
    for (std::size_t slash = path.find('/'); slash != llvm::StringRef::npos;
         slash = path.find('/', slash + 1)) {
      const llvm::StringRef folder = path.take_front(slash);
      const llvm::StringRef name = path.drop_front(slash + 1);
      const auto begins_name = [&](const char* start) { return name.starts_with(start); };
      if (std::ranges::any_of(starts, begins_name) && exists(folder + "/crt/host_defines.h")) return true;
      // A project may keep a copy of these among its own headers.
      if (std::ranges::any_of(std::array{"cub/", "cuda/std/", "nv/", "thrust/"}, begins_name) &&
          exists(folder + "/thrust/version.h")) {
        return true;
      }
    }
    return false;
  }
};

}  // namespace

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> as_seen_from_cuda(
    llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files) {
  return llvm::makeIntrusiveRefCnt<CudaFileSystem>(std::move(files));
}

std::string stand_in_text(const ToolkitHeader& header) {
  // The names in the headers that the prelude does not read, as far as files make macros of them.
  static constexpr std::array names{
      "Bits",  "Complex", "Element", "Engine", "Group", "Layout", "Order",  "Pair", "Real",   "Result",
      "State", "Sum",     "T",       "Target", "Word",  "a",      "b",      "c",    "count",  "k",
      "m",     "max",     "min",     "n",      "seed",  "size",   "stages", "step", "stride", "width"};
  std::string hide, restore;
  for (const std::string name : names) {
    hide += "#pragma push_macro(\"" + name + "\")\n#undef " + name + "\n";
    restore += "#pragma pop_macro(\"" + name + "\")\n";
  }
  return hide + "#include <kernway/" + header.ours + ".hpp>\n" + restore;
}

void turn_cuda_into_cpp(std::string& text) {
  const auto occurs = [&](const char* part) { return text.find(part) != std::string::npos; };
  if (std::ranges::none_of(std::array{"<<", "unroll", "__shared__", "__device__", "\"C\"_"}, occurs)) return;
  const std::string original = text;
  const std::vector<Lexeme> lexemes = lexemes_of(original);
  for (std::size_t i = 1; i < lexemes.size(); ++i) {
    const std::string_view before = lexemes[i - 1].text;
    const auto [start, word] = lexemes[i];
    if (const Lexeme* last = before != "operator" ? end_of_launch(std::span(lexemes).subspan(i)) : nullptr) {
      comment_out(text, start, last->end());
      i = last - lexemes.data();
    } else if (before == "pragma" && word == "unroll") {
      // The back ends choose for themselves, and Clang is stricter than nvcc about where the hint may stand.
      blank_out(text, lexemes[i]);
    } else if (before == "]") {
      for (const Lexeme& mark : marks_of_lambda(std::span(lexemes).subspan(i))) blank_out(text, mark);
    } else if (before == "extern" && word.starts_with("\"C\"_") && text[start - 1] == ' ') {
      text.replace(start - 1, 4, "\"C\" ");  // Or __global__ would be the literal's suffix.
    } else if (before == "__shared__" && word == "alignas") {
      text.replace(start, word.size(), "_Algnas");  // See kernway/cuda/prelude.hpp.
    }
  }
}

std::string take_user_macros(std::vector<std::string>& flags) {
  std::string directives;
  std::erase_if(flags, [&](llvm::StringRef flag) {
    const bool defines = flag.consume_front("-D");
    if ((!defines && !flag.consume_front("-U")) || flag.empty() || flag.starts_with("_")) return false;
    const auto [head, value] = flag.split('=');
    directives += fmt::format("#undef {}\n", head.split('(').first.str());
    if (defines)
      directives += fmt::format("#define {} {}\n", head.str(),
                                flag.contains('=') ? value.split('\n').first.str() : "1");
    return true;
  });
  // It looks at NDEBUG each time.
  return directives + "#include <assert.h>\n";
}

}  // namespace kw::frontend
