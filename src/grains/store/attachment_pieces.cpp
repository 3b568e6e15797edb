#include "grains/store/attachment_pieces.hpp"

#include <utility>

#include <fmt/format.h>
#include <kernway/grains/errors.hpp>

namespace kw::detail {

void AttachmentJoiner::add(std::uint64_t number, std::uint64_t start, std::span<const std::byte> piece) {
  if (!is_sound_) return;
  if (is_whole_) all_.push_back({{key_.begin(), key_.end()}, static_cast<std::uint32_t>(number)});
  std::vector<std::byte>& bytes = all_.back().bytes;
  is_sound_ = number == all_.back().number && start == bytes.size();
  bytes.insert(bytes.end(), piece.begin(), piece.end());
  is_whole_ = piece.size() < attachment_piece_bytes;
}

std::vector<StoredAttachment> AttachmentJoiner::finish(std::string_view store, const Schema& schema) {
  if (is_sound_ && is_whole_) return std::move(all_);
  throw StoreError(
      fmt::format("{} is damaged: a piece of attachment {} of the grain {:?} of type {:?} is missing", store,
                  all_.back().number, spell_key(schema.key, key_.data()), schema.name));
}

}  // namespace kw::detail
