// What `kernway compile --explain` reports. Each note is made by the code that takes the decision.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "ir/module.hpp"

namespace kw::passes {

enum class Note : std::uint8_t {
#define KW_NOTE(kind, text) kind,
#include "passes/notes.def"
};

/// The decisions about one kernel.
class Explanation {
 public:
  /// Entries sort in the order of the source.
  struct Entry {
    std::uint32_t file = 0;
    std::uint32_t line = 0;  ///< 0 for the whole kernel.
    std::uint32_t column = 0;
    std::string subject;  ///< Such as `load of x`.
    Note kind{};
    std::string object;
    std::string detail;

    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  /// Drops the notes made during its life, for code that is not the kernel's main body.
  class Muted {
   public:
    explicit Muted(Explanation& explanation, bool mutes = true)
        : flag_(explanation.is_muted_), was_muted_(std::exchange(flag_, flag_ || mutes)) {}
    Muted(const Muted&) = delete;
    Muted& operator=(const Muted&) = delete;
    ~Muted() { flag_ = was_muted_; }

   private:
    bool& flag_;
    bool was_muted_;
  };

  /// About an operation of `kernel`. Equal notes, as unrolling and inlining make them, count as one.
  void note(const ir::Function& kernel, const ir::Op& op, Note kind, std::string detail = {});
  void note(ir::Location location, Note kind, std::string detail = {});
  /// About the whole kernel.
  void note(Note kind, std::string detail = {}) { note(ir::Location{}, kind, std::move(detail)); }

  /// `reason` follows the word "because". Returns `lanes`.
  unsigned choose_width(unsigned lanes, std::string reason);

  [[nodiscard]] const std::set<Entry>& entries() const { return entries_; }
  [[nodiscard]] unsigned lanes() const { return lanes_; }
  [[nodiscard]] const std::string& width_reason() const { return width_reason_; }

 private:
  std::set<Entry> entries_;
  unsigned lanes_ = 0;
  std::string width_reason_;
  bool is_muted_ = false;
};

}  // namespace kw::passes
