#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "bridge/batching/request_queue.hpp"
#include "bridge/batching/slotted_call.hpp"

namespace kw::detail {

/// Launches batches, and gives each request its outcome.
class BatchRunner {
 public:
  BatchRunner(const Bridge& bridge, SlottedCall call, std::shared_ptr<RequestQueue> queue, bool may_merge);

  /// Returns when the queue is closed and empty.
  void serve_until_closed();

 private:
  void serve(Requests requests);
  /// After a success, the requests hold their results.
  LaunchReport launch(Requests requests);
  LaunchReport compute(Requests requests);
  [[nodiscard]] UntypedBuffer pack_offsets() const;
  [[nodiscard]] std::size_t request_of_item(std::size_t item) const;

  Bridge bridge_;
  SlottedCall call_;
  std::shared_ptr<RequestQueue> queue_;
  const bool may_merge_;
  /// Null for an item for each element.
  const ir::Parameter* const offsets_parameter_;
  /// Of the last launch: each request's first element, and then the number of elements.
  std::vector<std::size_t> offsets_;
};

}  // namespace kw::detail
