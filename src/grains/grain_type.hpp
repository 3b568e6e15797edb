// Grain types that a program learns of while it runs, as Python and `kernway silo` do.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <kernway/runtime/module.hpp>

#include "grains/schema.hpp"
#include "runtime/compiler_client.hpp"

namespace kw::detail {

struct GrainType {
  /// Of an instance of take_turns.
  explicit GrainType(const Kernel& take_turns);

  Kernel kernel;
  /// Its `state.name` is the struct's name in C++.
  Schema schema;
  /// Of one key.
  ir::Layout key;
  /// By the kind of message. Empty where the handler returns nothing.
  std::vector<std::optional<ir::Layout>> replies;
  /// By kind.
  std::vector<ir::Layout> events;
};

struct GrainCompileOptions {
  /// Its `kernels` are ignored.
  CompileOptions compile{};
  /// Instances of templates, such as `Meter<float>`.
  std::vector<std::string> instances{};
  /// False leaves out the types that `instances` does not name.
  bool finds_types = true;
  /// Has native code for every processor of this kind, so that other machines can load it.
  bool is_portable = false;
  /// Where the caller's build saw the compiler.
  std::filesystem::path packaged_compiler{};
  std::optional<SourceText> text{};
};

/// An image, for Module::from_image, with each grain type that the file defines or includes. Throws
/// kw::CompileError.
std::string compile_grains(const std::filesystem::path& source, const GrainCompileOptions& options);

/// Throws kw::Error if two have one grain_name.
std::vector<GrainType> grain_types_in(const Module& module);

/// The type's instance of make_defaults, which compile_grains puts beside it.
Kernel defaults_kernel_of(const GrainType& type, const Module& module);

/// What a kw::Migration takes in place of an instance of show_layout. It cannot be launched.
Kernel kernel_that_shows(const GrainType& type, const ir::Layout& layout);

}  // namespace kw::detail
