#include "cli/output.hpp"

#include <fcntl.h>

#include <cstdio>

#include <kernway/base/error.hpp>

#include "base/files.hpp"
#include "cli/usage_error.hpp"

namespace kw::cli {
namespace {

[[noreturn]] void fail_to_write() { throw Error("cannot write to standard output: " + system_message()); }

}  // namespace

void occupy_standard_descriptors() {
  // open() returns the lowest free number. Writing to these fails, as it would have before.
  Descriptor file;
  do {
    file.release();
    file = Descriptor(::open("/dev/null", O_RDONLY));
  } while (file && file.get() <= STDERR_FILENO);
}

void write_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) fail_to_write();
}

void flush_output() {
  if (std::fflush(stdout) != 0) fail_to_write();
  if (std::ferror(stdout) != 0) throw Error("cannot write to standard output");
}

void write_diagnostics(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void check_writable(const std::filesystem::path& path) {
  if (path == "-") throw UsageError("write /dev/stdout for standard output, or ./- for a file named '-'");
  // Opening and closing a pipe would tell its reader that the data has ended.
  std::error_code unknown;
  if (!std::filesystem::is_fifo(path, unknown)) const AtomicFileWriter discarded(path);
}

bool is_same_path(const std::filesystem::path& first, const std::filesystem::path& second) {
  std::error_code unknown;
  const auto resolve = [&](const std::filesystem::path& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, unknown), unknown);
  };
  const std::filesystem::path resolved = resolve(first);
  return !resolved.empty() && resolved == resolve(second) && !std::filesystem::is_other(first, unknown);
}

}  // namespace kw::cli
