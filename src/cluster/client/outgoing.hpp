#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/protocol.hpp"
#include "grains/promise.hpp"

namespace kw::cluster {

/// Messages of one kind, where the caller keeps them.
struct Posting {
  wire::Column::Mode mode = wire::Column::TELL;
  /// Null for an advance.
  const KnownType* type = nullptr;
  std::uint32_t kind = 0;
  const std::string* producer = nullptr;
  /// Null for a broadcast.
  const std::byte* keys = nullptr;
  const std::byte* messages = nullptr;
  /// The rows that are meant, rising.
  std::span<const std::uint32_t> rows;
  std::uint64_t first = 0;
  /// A row's number is `first` plus its place in the column. Otherwise it is plus its place among `rows`.
  bool numbers_by_row = false;
  /// From another shard, when its turn ran.
  Stamp sent;
  /// For an ask.
  std::shared_ptr<detail::Promise> promise;
};

/// A batch for one shard, from when it is filled until it is durable.
class Outgoing {
 public:
  struct Ask {
    std::shared_ptr<detail::Promise> promise;
    std::size_t reply_bytes;
  };

  /// Returns by how much bytes() has grown.
  std::size_t add(const Posting& posting);
  /// Returns its place in the batch's list.
  std::uint32_t mention(const std::string& producer);

  [[nodiscard]] bool is_full() const;
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// By the producer's place in the batch's list.
  [[nodiscard]] std::span<const std::uint64_t> last_numbers() const { return last_numbers_; }

  /// Gives the asks their outcomes, the first time. Throws kw::Error if those do not fit.
  void answer(const wire::Receipt& receipt);
  void fail(const std::exception_ptr& error);

  wire::Batch batch;

 private:
  std::uint32_t mention(const KnownType& type);
  wire::Column& column_for(const Posting& posting);
  void number(wire::Column& column, const Posting& posting);

  std::size_t bytes_ = 0;
  std::map<std::string, std::uint32_t> producers_;
  std::vector<std::uint64_t> last_numbers_;
  std::map<const KnownType*, std::uint32_t> types_;
  std::vector<Ask> asks_;
};

}  // namespace kw::cluster
