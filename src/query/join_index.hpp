#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "algorithms/engine/work.hpp"
#include "query/join.hpp"

namespace kw::detail {

inline constexpr std::string_view join_kernels = "query/kernels/join.hpp";

/// For each row of a join's left side.
struct Matches {
  /// Where in JoinIndex::values its matches begin.
  Column firsts;
  /// How many rows of the result it gives. One more element at the end is 0.
  Column copies;
  /// None gives more.
  std::uint64_t most_copies;
};

/// A join's right side, ordered so that rows with equal keys follow each other as they did before.
class JoinIndex {
 public:
  JoinIndex(Work& work, const Rows& rows, std::size_t key_count);

  [[nodiscard]] Matches find(Work& work, const Rows& keys) const;
  /// A bool for each row: whether a semi-join, or else an anti-join, keeps it.
  [[nodiscard]] Column mark(Work& work, JoinKind kind, const Rows& keys) const;

  [[nodiscard]] std::size_t size() const { return entries_.front().size(); }
  /// The columns after the key.
  [[nodiscard]] const Columns& values() const { return values_; }

 private:
  /// Returns how many there are.
  std::uint64_t choose_buckets(Work& work, const Columns& keys);
  void look_up(Work& work, const Rows& keys, const Matches& matches, std::uint64_t copies_if_unmatched) const;

  // kernels/join.hpp explains these.
  bool is_direct_ = false;
  bool has_repeats_ = false;
  Value lowest_;
  std::uint32_t shift_ = 0;
  Columns entries_;
  Column bounds_;
  Columns values_;
};

}  // namespace kw::detail
