#include "grains/resident/resident_grain.hpp"

#include <fmt/format.h>
#include <kernway/grains/errors.hpp>

namespace kw::detail {

std::shared_ptr<const Savepoints> Safeguard::hold(const Holdings& holdings) {
  if (needs_undoing_) undo();
  const std::lock_guard lock(mutex_);
  if (!before_) before_ = std::make_shared<const Savepoints>(holdings.save());
  return before_;
}

void Safeguard::undo() {
  needs_undoing_ = true;
  for (const auto& [id, savepoint] : *before_) savepoint.restore();
  needs_undoing_ = false;
}

void Safeguard::drop() {
  const std::lock_guard lock(mutex_);
  if (!needs_undoing_) before_.reset();
}

void Safeguard::abandon() {
  needs_undoing_ = false;
  drop();
}

std::shared_ptr<const Savepoints> Safeguard::peek(const Holdings& holdings) {
  const std::lock_guard lock(mutex_);
  if (before_) return before_;
  holdings.try_to_bring_home();
  return std::make_shared<const Savepoints>(holdings.save());
}

void ResidentImage::append_to(std::vector<StoredAttachment>& attachments) const {
  try {
    if (saved) holdings.append_blocks(*saved, blocks, key, attachments);
  } catch (const std::exception& error) {
    throw StoreError(fmt::format("cannot read a resident grain's buffers for the store: {}", error.what()));
  }
}

}  // namespace kw::detail
