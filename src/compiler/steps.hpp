// What the compiler's commands do. Each returns false once it has printed diagnostics, or throws
// kw::Error.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "codegen/cpu/cpu.hpp"
#include "frontend/frontend.hpp"

namespace kw::compiler {

struct Job {
  frontend::Source source;
  std::string output;  ///< Standard output if empty.
  std::string depfile;

  frontend::Request request;
  std::string instances_file;
  bool compiles_grains = false;
  std::string emit;
  std::vector<std::string> instruction_sets;
  bool all_instruction_sets = false;
  const codegen::cpu::System* system = &codegen::cpu::host_system();
  bool unchecked = false;
  codegen::cpu::Options cpu;
  std::string dump_after;
  std::string explanation_file;
  bool tells_inputs = false;

  /// Exported functions that the source calls, by the names that it gives them.
  std::map<std::string, std::string> linked;

  std::vector<std::string> scanned_sources;
  std::vector<std::string> listed_sources;
};

bool compile(const Job& job);
/// Compiles the image::Bundle on standard input.
bool compile_bundle(Job job);
bool scan(const Job& job);

}  // namespace kw::compiler
