#include <lld/Common/Driver.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>
#include <kernway/base/error.hpp>

#include "base/files.hpp"
#include "codegen/cpu/backend.hpp"

LLD_HAS_DRIVER(elf)

namespace kw::codegen::cpu {

std::string link_library(const std::string& object) {
  llvm::SmallString<128> folder;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("kernway", folder)) {
    throw Error("cannot make a temporary folder for the linker; set TMPDIR to a writable one: " +
                error.message());
  }
  const auto clean_up =
      llvm::make_scope_exit([&] { std::ignore = llvm::sys::fs::remove_directories(folder); });
  const std::string input = (folder + "/kernels.o").str();
  const std::string output = (folder + "/kernels.so").str();
  write_file_atomically(input, object);

  std::string messages;
  llvm::raw_string_ostream stream(messages);
  const std::vector<const char*> arguments = {
      "ld.lld", "-shared",     "--threads=1", "--eh-frame-hdr", "--build-id=sha1", "-z",
      "now",    input.c_str(), "-o",          output.c_str()};
  if (lld::lldMain(arguments, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    throw Error("cannot link the kernels: " + messages);
  return read_file(output);
}

}  // namespace kw::codegen::cpu
