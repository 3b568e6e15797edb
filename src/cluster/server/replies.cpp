#include "cluster/server/replies.hpp"

namespace kw::cluster {

std::shared_ptr<Replies::OfBatch> Replies::of_batch(std::uint64_t id, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  forget(id - 1);
  if (id == 0 || bytes == 0) return std::make_shared<OfBatch>();
  if (const auto known = by_id_.find(id); known != by_id_.end()) return known->second->batch;
  while (!kept_.empty() && bytes_ + bytes > max_bytes) forget(kept_.front().id);
  by_id_[id] = kept_.insert(kept_.end(), {id, bytes, std::make_shared<OfBatch>()});
  bytes_ += bytes;
  return kept_.back().batch;
}

void Replies::forget(std::uint64_t id) {
  const auto known = by_id_.extract(id);
  if (!known) return;
  bytes_ -= known.mapped()->bytes;
  kept_.erase(known.mapped());
}

}  // namespace kw::cluster
