// Databases hold a whole row in memory, and limit its size, so an attachment is stored in pieces. The last is
// shorter than the others, even if that leaves it empty.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "grains/store/store.hpp"

namespace kw::detail {

inline constexpr std::size_t attachment_piece_bytes = 1 << 20;

/// Calls `visit(start, piece)`.
template <class Visit>
void for_each_piece(std::span<const std::byte> bytes, const Visit& visit) {
  for (std::size_t start = 0; start <= bytes.size(); start += attachment_piece_bytes)
    visit(start, bytes.subspan(start, std::min(attachment_piece_bytes, bytes.size() - start)));
}

/// Joins the pieces of one grain's attachments.
class AttachmentJoiner {
 public:
  explicit AttachmentJoiner(std::span<const Word> key) : key_(key) {}

  /// In the order of their numbers and starts.
  void add(std::uint64_t number, std::uint64_t start, std::span<const std::byte> piece);
  /// Throws kw::StoreError, which calls the store by that name, if a piece is missing.
  std::vector<StoredAttachment> finish(std::string_view store, const Schema& schema);

 private:
  std::span<const Word> key_;
  std::vector<StoredAttachment> all_;
  bool is_whole_ = true;
  bool is_sound_ = true;
};

}  // namespace kw::detail
