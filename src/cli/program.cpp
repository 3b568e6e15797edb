#include "cli/program.hpp"

#include <csignal>
#include <cstdio>
#include <new>
#include <string>

#include "cli/output.hpp"
#include "cli/usage_error.hpp"
#include "platform/process.hpp"
#include "runtime/catalog.hpp"

namespace kw::cli {
namespace {

int report(std::string message, int status) {
  if (!message.ends_with('\n')) message += '\n';
  // What a kernel printed before it failed comes first.
  std::fflush(stdout);
  write_diagnostics(message);
  return status;
}

}  // namespace

int run_program(const std::function<int()>& body) {
  occupy_standard_descriptors();
  // A closed pipe and a file size limit become errors of the write.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const std::string prefix = "kernway: error: ";
  try {
    const int status = body();
    flush_output();
    return status;
  } catch (const UsageError& error) {
    return report(prefix + error.what(), usage_status);
  } catch (const CompileError& error) {
    return report(error.what(), failure_status);
  } catch (const KernelError& error) {
    return report(error.what(), failure_status);
  } catch (const std::bad_alloc&) {
    return report(prefix + "out of memory", failure_status);
  } catch (const std::exception& error) {
    return report(prefix + error.what(), failure_status);
  } catch (...) {
    return report(prefix + "a plug-in threw an exception that gives no reason", failure_status);
  }
}

void set_plugin_folder(const char* relative_path) {
  if (const std::filesystem::path folder = platform::current_executable().parent_path(); !folder.empty())
    detail::set_plugin_install_folder((folder / relative_path).lexically_normal());
}

}  // namespace kw::cli
