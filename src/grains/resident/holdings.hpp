// A resident grain's buffers, and how a store keeps them. Attachment 0 lists them. Each is cut into blocks,
// which are the attachments from its `first_block` on. A block that is all zeros, or belongs to no buffer, is
// empty.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "grains/resident/savepoint.hpp"
#include "grains/store/store.hpp"

namespace kw::detail {

/// By the buffer's id.
using Savepoints = std::map<std::uint64_t, Savepoint>;
/// Numbers of attachments.
using Blocks = std::set<std::uint32_t>;

class Holdings {
 public:
  Holdings() = default;
  /// All of one grain's. Throws kw::StoreError if they do not fit together.
  Holdings(std::vector<StoredAttachment> attachments, const Schema& schema);

  /// Null if there is none.
  [[nodiscard]] const UntypedBuffer* find(std::uint64_t id) const;
  [[nodiscard]] std::uint64_t bytes() const;
  [[nodiscard]] Savepoints save() const;
  /// Returns false if devices fail. A savepoint can then still replay, once one works.
  bool try_to_bring_home() const;  // NOLINT(*-nodiscard): trying is a use.

  /// After a turn that succeeded: keeps those of its own and of the `added` buffers whose ids are among the
  /// state's words, and returns what a store must write. Throws if a change cannot be made safe.
  Blocks update(const Savepoints& before, const std::map<std::uint64_t, UntypedBuffer>& added,
                std::span<const std::byte> state);

  /// Throws kw::DeviceError if that takes a replay, and no device works.
  void append_blocks(const Savepoints& saved, const Blocks& blocks, std::span<const Word> key,
                     std::vector<StoredAttachment>& attachments) const;

 private:
  struct Held {
    UntypedBuffer buffer;
    std::uint32_t first_block;

    [[nodiscard]] Range range_of(std::uint32_t block) const;
    [[nodiscard]] std::uint32_t end_block() const;
    void add_blocks(const Range& range, Blocks& blocks) const;
  };

  [[nodiscard]] std::uint32_t first_free_block(std::size_t bytes) const;
  [[nodiscard]] std::vector<std::byte> listing() const;

  std::map<std::uint64_t, Held> held_;
};

}  // namespace kw::detail
