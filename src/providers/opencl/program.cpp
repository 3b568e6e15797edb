#include "providers/opencl/program.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/cache.hpp"
#include "providers/opencl/host_process.hpp"
#include "providers/opencl/status.hpp"
#include "providers/printed/source.hpp"

namespace kw::providers::opencl {
namespace {

std::string options_for(const DeviceInfo& device, const printer::Source& source) {
  constexpr std::string_view exact_division = "-cl-fp32-correctly-rounded-divide-sqrt";
  // Without -w, drivers built on Clang count their warnings on standard error.
  std::string options = "-w";
  bool is_fast = false;
  for (const std::string& option : source.options) {
    if (option != exact_division) options += ' ' + option;
    is_fast |= option == "-cl-mad-enable";
  }
  // A device that lacks it would refuse the option, even for kernels that never divide.
  if (device.abilities.rounds_float_division && !is_fast) options.append(" ").append(exact_division);
  return options;
}

bool is_worth_keeping(const Driver& driver, const printer::Source& source) {
  // Oclgrind needs the source to quote it in its reports.
  if (driver.kind() != Driver::Kind::pocl) return driver.kind() != Driver::Kind::oclgrind;
  // A binary starts faster than PoCL's own cache, but to make one it compiles every kernel once more.
  constexpr std::size_t short_text = 16384;
  return source.kernels.size() == 1 && source.text.size() < short_text;
}

cl_int build(const Context& context, cl_program program, const std::string& options) {
  const SignalKeeper signals;
  return context.driver->clBuildProgram(program, 1, &context.device.id, options.c_str(), nullptr, nullptr);
}

// Null if the driver no longer takes it.
Owned<cl_program> program_from_binary(const Context& context, const std::string& binary,
                                      const std::string& options) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const std::size_t size = binary.size();
  auto program = context.own(context.driver->clCreateProgramWithBinary(
      context.handle(), 1, &context.device.id, &size, &bytes, nullptr, nullptr));
  if (program && build(context, program.get(), options) != CL_SUCCESS) program.reset();
  return program;
}

// Empty if the driver gives none.
std::string binary_of(const Driver& driver, cl_program program) {
  std::size_t size = 0;
  if (driver->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) != CL_SUCCESS) {
    return "";
  }
  std::string binary(size, '\0');
  char* bytes = binary.data();
  const cl_int status = driver->clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes,
                                                 static_cast<void*>(&bytes), nullptr);
  return status == CL_SUCCESS ? binary : "";
}

}  // namespace

Build build_program(const Context& context, const printer::Source& source) {
  const Driver& driver = context.driver;
  const std::string options = options_for(context.device, source);
  const bool keeps_binary = is_worth_keeping(driver, source);
  const cache::Key key = printed::cache_key_of("opencl", source).add(options).add(context.device.toolchain);
  if (const std::optional<std::string> binary = keeps_binary ? cache::get(key) : std::nullopt) {
    if (auto program = program_from_binary(context, *binary, options)) return {std::move(program)};
  }

  const char* text = source.text.c_str();
  const std::size_t size = source.text.size();
  cl_int status = CL_SUCCESS;
  auto program = context.own(driver->clCreateProgramWithSource(context.handle(), 1, &text, &size, &status));
  context.check(status, "make a program");
  status = build(context, program.get(), options);
  if (status != CL_SUCCESS && meaning_of(status) == Meaning::unsupported) {
    const std::string log = text_from([&](auto... output) {
      return driver->clGetProgramBuildInfo(program.get(), context.device.id, CL_PROGRAM_BUILD_LOG, output...);
    });
    return {.log = spell(status) + (log.empty() ? "" : "\n") + log};
  }
  context.check(status, "compile a program");

  if (keeps_binary) {
    const SignalKeeper signals;
    if (const std::string binary = binary_of(driver, program.get()); !binary.empty()) cache::put(key, binary);
  }
  return {std::move(program)};
}

}  // namespace kw::providers::opencl
