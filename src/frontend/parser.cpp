#include "frontend/parser.hpp"

#include <exception>
#include <filesystem>
#include <memory>

#include <clang/Basic/FileManager.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Sema/Sema.h>
#include <fmt/format.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <kernway/base/error.hpp>

#include "base/files.hpp"
#include "frontend/cuda_source.hpp"
#include "frontend/held_errors.hpp"
#include "frontend/precompiled.hpp"
#include "frontend/toolchain.hpp"
#include "frontend/watched_files.hpp"

namespace kw::frontend {
namespace {

constexpr const char* precompiled_source = "/kernway-embedded/standard-headers.hpp";
constexpr const char* precompiled_path = "/kernway-embedded/standard-headers.pch";
constexpr const char* toolkit_folder = "/kernway-embedded/toolkit";
constexpr const char* user_macros_path = "/kernway-embedded/command-line-macros.hpp";

class Consumer : public clang::ASTConsumer {
 public:
  explicit Consumer(std::function<void()> on_parsed) : on_parsed_(std::move(on_parsed)) {}
  void HandleTranslationUnit(clang::ASTContext& /*ast*/) override { on_parsed_(); }

 private:
  std::function<void()> on_parsed_;
};

class ClockWatcher : public clang::PPCallbacks {
 public:
  explicit ClockWatcher(Inputs& inputs) : inputs_(inputs) {}

  void MacroExpands(const clang::Token& token, const clang::MacroDefinition& /*macro*/,
                    clang::SourceRange /*range*/, const clang::MacroArgs* /*arguments*/) override {
    const llvm::StringRef name = token.getIdentifierInfo()->getName();
    if (name == "__DATE__" || name == "__TIME__" || name == "__TIMESTAMP__") inputs_.spoil();
  }

 private:
  Inputs& inputs_;
};

class Action : public clang::ASTFrontendAction {
 public:
  Action(Inputs& inputs, HeldErrors* held, std::function<void()> on_parsed)
      : inputs_(inputs), held_(held), on_parsed_(std::move(on_parsed)) {}

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef /*file*/) override {
    compiler.getPreprocessor().addPPCallbacks(std::make_unique<ClockWatcher>(inputs_));
    if (held_ != nullptr) held_->watch(compiler);
    return std::make_unique<Consumer>(on_parsed_);
  }

  Inputs& inputs_;
  HeldErrors* held_;
  std::function<void()> on_parsed_;
};

class PrecompileAction : public clang::GeneratePCHAction {
 public:
  explicit PrecompileAction(std::vector<std::string>& identifiers) : identifiers_(identifiers) {}

 private:
  void EndSourceFileAction() override {
    for (const auto& entry : getCompilerInstance().getPreprocessor().getIdentifierTable())
      identifiers_.push_back(entry.getKey().str());
  }

  std::vector<std::string>& identifiers_;
};

class FileRecorder : public clang::DependencyCollector {
 public:
  void add_real_files(std::vector<std::string>& files) const {
    for (const std::string& path : getDependencies()) {
      if (!path.starts_with(embedded_root)) files.push_back(path);
    }
  }

 private:
  bool needSystemDependencies() override { return true; }
};

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files_with_embedded_headers(
    const Source& source, Inputs& inputs, const HeaderSet& set,
    std::unique_ptr<llvm::MemoryBuffer> precompiled = nullptr) {
  auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(
      source.is_cuda() ? as_seen_from_cuda(watched_files(inputs)) : watched_files(inputs));
  if (auto carried = carried_clang_headers()) files->pushOverlay(std::move(carried));
  auto embedded = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  files->pushOverlay(embedded);
  for (const EmbeddedHeader& header : embedded_headers()) {
    embedded->addFile(embedded_root + std::string(header.path), 0,
                      llvm::MemoryBuffer::getMemBufferCopy(header.text));
  }
  for (const auto& [name, text] : source.bundled)
    embedded->addFile(embedded_root + name, 0, llvm::MemoryBuffer::getMemBufferCopy(text));
  if (std::vector<std::string> flags = source.clang_flags; source.is_cuda()) {
    embedded->addFile(user_macros_path, 0, llvm::MemoryBuffer::getMemBufferCopy(take_user_macros(flags)));
    for (const ToolkitHeader& header : toolkit_headers) {
      embedded->addFile(fmt::format("{}/{}", toolkit_folder, header.name), 0,
                        llvm::MemoryBuffer::getMemBufferCopy(stand_in_text(header)));
    }
  }
  std::string includes;
  for (const std::string& header : set.headers) includes += "#include <" + header + ">\n";
  embedded->addFile(precompiled_source, 0, llvm::MemoryBuffer::getMemBufferCopy(includes));
  if (precompiled) embedded->addFile(precompiled_path, 0, std::move(precompiled));
  return files;
}

std::shared_ptr<clang::CompilerInvocation> make_invocation(const Source& source, Inputs& inputs) {
  const std::vector<std::string> driver = driver_command();
  std::vector<const char*> arguments = {
      "-fsyntax-only",
      "-std=c++20",
      "-D__KERNWAY__=1",
      "-D__OPTIMIZE_SIZE__",            // Keeps vector types out of the algorithms of libc++.
      "-D_LIBCPP_ENABLE_EXPERIMENTAL",  // For the std::stop_token of <kernway/kernway.hpp>.
      "-Wno-pragma-once-outside-header",
      "-Wno-deprecated-declarations",
      "-Wno-undefined-internal",
      "-fno-color-diagnostics"};
  for (const std::string& word : llvm::reverse(driver)) arguments.insert(arguments.begin(), word.c_str());
  std::vector<std::string> flags = source.clang_flags;
  if (source.is_cuda()) {
    take_user_macros(flags);
    // These stand in front of a real toolkit's headers. nvcc only warns of what the next three turn off.
    flags.insert(flags.begin(),
                 {fmt::format("-I{}", toolkit_folder), "-Wno-c++11-narrowing", "-Wno-register",
                  "-Wno-reserved-user-defined-literal", "-fno-spell-checking", "-ferror-limit=0", "-w"});
  }
  for (const std::string& flag : flags) arguments.push_back(flag.c_str());
  // The real name goes in afterwards, so that the driver cannot take it for an option.
  arguments.insert(arguments.end(), {"-isystem", embedded_root, "-x", "c++", "-"});
  clang::CreateInvocationOptions options;
  options.VFS = watched_files(inputs);
  options.Diags = clang::CompilerInstance::createDiagnostics(new clang::DiagnosticOptions);
  std::shared_ptr invocation = clang::createInvocation(arguments, options);
  if (!invocation || options.Diags->hasErrorOccurred()) return nullptr;
  settle_header_folders(invocation->getHeaderSearchOpts());
  // C++20 turns these on. From macOS 27, <math.h> then leaves INFINITY and NAN to the <float.h> of Clang 22.
  invocation->getLangOpts().Modules = invocation->getLangOpts().CPlusPlusModules = 0;
  clang::FrontendInputFile& input = invocation->getFrontendOpts().Inputs.front();
  input = clang::FrontendInputFile(source.path == "-" ? "./-" : source.path, input.getKind());
  if (source.is_cuda()) {
    std::vector<std::string>& includes = invocation->getPreprocessorOpts().Includes;
    includes.insert(includes.begin(), {cuda_prelude, user_macros_path});
  }
  return invocation;
}

void report(const clang::ASTContext& ast, clang::DiagnosticsEngine::Level level, const Remark& remark) {
  clang::DiagnosticsEngine& diagnostics = ast.getDiagnostics();
  diagnostics.Report(remark.at, diagnostics.getCustomDiagID(level, "%0")) << remark.message;
}

/// From here on diagnostics are printed. Returns whether any kernel can be trusted.
bool stop_holding_errors(clang::CompilerInstance& compiler, HeldErrors& held) {
  held.assign_blame();
  compiler.getDiagnostics().setClient(
      new clang::TextDiagnosticPrinter(llvm::errs(), &compiler.getDiagnosticOpts()));
  compiler.getDiagnosticClient().BeginSourceFile(compiler.getLangOpts(), &compiler.getPreprocessor());
  for (const auto& [at, message] : held.warnings()) {
    const clang::PresumedLoc place = compiler.getSourceManager().getPresumedLoc(at);
    llvm::errs() << fmt::format("{}:{}: warning: {}\n", place.getFilename(), place.getLine(), message);
  }
  for (const HeldError* error : held.general_errors()) report(compiler.getASTContext(), *error);
  return held.general_errors().empty();
}

}  // namespace

void report(const clang::ASTContext& ast, const HeldError& error) {
  report(ast, clang::DiagnosticsEngine::Error, error);
  for (const Remark& note : error.notes) report(ast, clang::DiagnosticsEngine::Note, note);
}

bool parse(const Source& source, const ParseOptions& options, std::vector<std::string>& files_read,
           const std::function<void(const ParsedFile&)>& use) {
  Inputs unwanted;
  Inputs& inputs = options.inputs != nullptr ? *options.inputs : unwanted;
  std::string text = source.text.value_or("");
  if (!source.text) {
    text = source.bundled.empty() ? read_file(source.path) : source.bundled.at(source.path);
    inputs.read(source.path, text);
  }
  if (source.is_cuda()) turn_cuda_into_cpp(text);
  text += options.epilogue;
  const std::shared_ptr invocation = make_invocation(source, inputs);
  if (!invocation) return false;
  invocation->getPreprocessorOpts().addRemappedFile(
      invocation->getFrontendOpts().Inputs.front().getFile(),
      llvm::MemoryBuffer::getMemBufferCopy(text, source.path).release());
  if (options.ignores_errors) invocation->getDiagnosticOpts().ErrorLimit = 0;
  invocation->getFrontendOpts().SkipFunctionBodies = options.skips_bodies;

  const std::optional<HeaderSet> set = choose_precompiled(source, text, *invocation, inputs);
  std::unique_ptr<llvm::MemoryBuffer> precompiled;
  if (set) {
    if (auto file = llvm::MemoryBuffer::getFile(set->file().string())) precompiled = std::move(*file);
  }
  if (precompiled) {
    invocation->getPreprocessorOpts().ImplicitPCHInclude = precompiled_path;
    std::erase(invocation->getPreprocessorOpts().Includes, cuda_prelude);
    // Clang would go by the headers' times, which copying changes. Their contents have been compared.
    invocation->getPreprocessorOpts().DisablePCHOrModuleValidation =
        clang::DisableValidationForModuleKind::PCH;
  }

  HeldErrors held;
  clang::CompilerInstance compiler;
  compiler.setInvocation(invocation);
  const bool holds_errors = source.is_cuda() && !options.ignores_errors;
  if (source.is_cuda()) {
    compiler.createDiagnostics(&held, false);
  } else {
    compiler.createDiagnostics(options.ignores_errors ? new clang::IgnoringDiagConsumer : nullptr);
  }
  compiler.setVerboseOutputStream(llvm::nulls());
  compiler.createFileManager(
      files_with_embedded_headers(source, inputs, set.value_or(HeaderSet{}), std::move(precompiled)));
  const auto recorder = std::make_shared<FileRecorder>();
  compiler.addDependencyCollector(recorder);

  // Exceptions must not unwind through Clang, which is built without them.
  std::exception_ptr failure;
  bool was_parsed = false;
  Action action(inputs, source.is_cuda() ? &held : nullptr, [&] {
    was_parsed = true;
    const bool is_usable =
        holds_errors ? stop_holding_errors(compiler, held) : !compiler.getDiagnostics().hasErrorOccurred();
    if (!is_usable && !options.ignores_errors) return;
    try {
      use({compiler.getASTContext(),
           [&](clang::SourceLocation at, clang::QualType type) {
             return compiler.getSema().isCompleteType(at, type);
           },
           compiler.getPreprocessor().getCounterValue(), holds_errors ? &held : nullptr});
    } catch (...) {
      failure = std::current_exception();
    }
  });
  const bool succeeded = compiler.ExecuteAction(action);
  if (failure) std::rethrow_exception(failure);
  if (holds_errors && !was_parsed) throw Error("Clang could not start on this file");
  recorder->add_real_files(files_read);
  return succeeded;
}

std::vector<std::string> included_files(const Source& source) {
  Inputs unwanted;
  const std::shared_ptr invocation = make_invocation(source, unwanted);
  if (!invocation) return {};
  invocation->getDiagnosticOpts().ErrorLimit = 0;
  clang::CompilerInstance compiler;
  compiler.setInvocation(invocation);
  compiler.createDiagnostics(new clang::IgnoringDiagConsumer);
  compiler.setVerboseOutputStream(llvm::nulls());
  compiler.createFileManager(files_with_embedded_headers(source, unwanted, {}));
  const auto recorder = std::make_shared<FileRecorder>();
  compiler.addDependencyCollector(recorder);
  clang::PreprocessOnlyAction action;
  compiler.ExecuteAction(action);
  std::vector<std::string> files;
  recorder->add_real_files(files);
  return files;
}

void precompile_standard_headers() {
  for (const HeaderSet& set : precompiled_sets()) {
    Inputs of_driver;
    const std::shared_ptr invocation = make_invocation({precompiled_source, {}}, of_driver);
    if (!invocation) throw Error("cannot start Clang");
    std::filesystem::create_directories(set.file().parent_path());
    invocation->getFrontendOpts().OutputFile = set.file();
    invocation->getFrontendOpts().IncludeTimestamps = 0;
    invocation->getLangOpts().PCHInstantiateTemplates = 1;
    // Folders that the environment adds are the user's, and are looked at when the result is used.
    std::erase_if(invocation->getHeaderSearchOpts().UserEntries,
                  [](const auto& folder) { return folder.Group == clang::frontend::Angled; });

    Provenance provenance;
    clang::CompilerInstance compiler;
    compiler.setInvocation(invocation);
    compiler.createDiagnostics();
    compiler.createFileManager(files_with_embedded_headers({}, provenance.inputs, set));
    const auto recorder = std::make_shared<FileRecorder>();
    compiler.addDependencyCollector(recorder);
    PrecompileAction action(provenance.identifiers);
    if (!compiler.ExecuteAction(action)) throw Error("cannot precompile " + set.file().string());
    provenance.files_read = recorder->getDependencies();
    record_provenance(set, *invocation, provenance);
  }
}

}  // namespace kw::frontend
