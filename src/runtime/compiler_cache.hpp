// Keeps what the compiler made, for as long as everything that it looked at stays the same.
//
// Only the compiler knows which files those are. So one entry, keyed by the command, remembers the questions
// that it last put to the file system, and the result is keyed by the command and the answers.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/cache.hpp"
#include "runtime/compiler_client.hpp"

namespace kw {

class CachedCompilation {
 public:
  /// `command` starts with the compiler's path. `content` is the source's text or its digest.
  CachedCompilation(std::span<const std::string> command, const std::string& content);

  [[nodiscard]] std::optional<CompilerOutput> find() const;
  /// `inputs` is the encoding that the compiler gave. An empty one keeps nothing.
  void keep(const std::string& inputs, const CompilerOutput& result) const;

 private:
  [[nodiscard]] cache::Key result_key(const std::string& inputs) const;

  cache::Key inputs_key_{"inputs"};
};

}  // namespace kw
