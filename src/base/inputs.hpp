#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace kw {

/// Every question that a compilation put to the file system, with the answer that it went by. The same
/// command gives the same result for as long as the answers stay the same.
class Inputs {
 public:
  enum class Presence : char { nothing = '-', file = 'f', folder = 'd', other = '?' };

  void saw(std::string_view path, Presence presence);
  /// `bytes` must be the very ones that were used, since the file may have changed by now.
  void read(std::string_view path, std::string_view bytes);
  /// Call it before listing the folder.
  void will_list(std::string_view folder);
  /// This process's executable and libraries. They are too large to hash, so size and time stand for them.
  void add_running_program();
  /// All that went into an earlier result, which this one builds on.
  void add_encoded(std::string_view encoding);
  /// The result also depends on something else, such as the time.
  void spoil() { is_spoilt_ = true; }

  /// Empty if the answers do not settle the result.
  [[nodiscard]] std::string encode() const;

  /// Asks the questions of an encoding again, and encodes today's answers.
  static std::string refresh(std::string_view encoding);

  /// What tells one version of a program's file from the next.
  static std::string stamp_of(const std::string& path);

 private:
  void note(char question, std::string_view path, const std::string& answer);

  std::map<std::pair<char, std::string>, std::string> answers_;
  bool is_spoilt_ = false;
};

/// The digest of a regular file. Nothing else is read, so a pipe keeps its bytes.
std::optional<std::string> digest_of_file(const std::string& path);

/// Joins the encoded inputs and a result into one run of bytes.
std::string with_inputs(std::string_view encoding, std::string_view result);

/// Takes the encoded inputs off the front of `bytes`. They are empty if there are none.
std::string take_inputs(std::string& bytes);

}  // namespace kw
