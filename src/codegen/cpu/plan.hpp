#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "codegen/cpu/cpu.hpp"
#include "codegen/cpu/line_table.hpp"
#include "ir/requirements.hpp"
#include "passes/uniformity.hpp"

namespace kw::codegen::cpu {

using passes::Note;

/// Every part of scratch memory starts on a cache line.
inline constexpr std::uint64_t line_bytes = 64;

/// Where a shared or local object lies.
struct Storage {
  enum class Home : std::uint8_t {
    elsewhere,
    stack,
    scratch,  ///< The fixed part.
    frame,    ///< The vector's own part of scratch memory, which outlasts a barrier.
  };

  Home home = Home::elsewhere;
  std::uint64_t offset = 0;
  /// The lanes' copies of each element lie side by side, so that one index for all lanes needs no gather.
  bool is_interleaved = false;
};

/// The decisions about one kernel that come before any code.
struct Plan {
  const ir::Function& kernel;
  const Target& target;
  passes::Explanation& explanation;
  LineTable& lines;
  passes::Uniformity uniformity;
  ir::Requirements needs;
  unsigned lanes = 1;
  /// Whether whole vectors get a body of their own, without the mask that the last one needs.
  bool has_unmasked_body = false;
  std::vector<Storage> storage;    ///< By object.
  std::uint64_t shared_bytes = 0;  ///< At the start of scratch memory.
  std::uint64_t fixed_scratch_bytes = 0;
  /// A frame starts with the vector's resume point, then its locals. What is live at barriers comes after.
  std::uint64_t frame_bytes = 0;
  std::unordered_map<const ir::Op*, std::uint64_t> sites;
  std::vector<unsigned> use_counts;  ///< By value.

  void note(const ir::Op& op, Note kind, std::string detail = {}) const {
    explanation.note(kernel, op, kind, std::move(detail));
  }
};

Plan make_plan(const ir::Function& kernel, const Target& target, const Options& options,
               passes::Explanation& explanation, LineTable& lines);

}  // namespace kw::codegen::cpu
