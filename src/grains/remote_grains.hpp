#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <kernway/grains/grains.hpp>
#include <kernway/grains/snapshot.hpp>

#include "grains/subscribers.hpp"

namespace kw::detail {

/// What stands behind a kw::Grains of a kw::Cluster. The calls are those of UntypedGrains.
class RemoteGrains {
 public:
  virtual ~RemoteGrains() = default;

  virtual void tell(std::uint32_t kind, Bytes keys, Bytes messages, const SequenceNumber& first) = 0;
  virtual UntypedAnswer ask(std::uint32_t kind, Bytes key, Bytes message, const SequenceNumber& number) = 0;
  virtual void broadcast(std::uint32_t kind, Bytes message, const SequenceNumber& number) = 0;
  virtual void subscribe(Subscribers::Subscriber subscriber) = 0;
  virtual GrainStatistics statistics() = 0;
  /// This is the first of them. Any other may be null, or of another cluster, which throws.
  virtual std::vector<UntypedSnapshot> take_snapshots(std::span<RemoteGrains* const> types) = 0;
};

}  // namespace kw::detail
