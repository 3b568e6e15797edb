#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "grains/idleness.hpp"
#include "grains/population.hpp"
#include "grains/shards/loans.hpp"
#include "grains/shards/shard.hpp"

namespace kw::detail {

/// A grain type whose handlers are kernel code.
class KernelPopulation final : public Population {
 public:
  /// On a caller's thread. Throws kw::UnsupportedError if no device of the bridge can run the kernel.
  KernelPopulation(Engine& engine, Schema schema, const TurnKernel& kernel, GrainOptions options);

  const TurnKernel kernel;
  Loans loans{*this};
  /// See Shard. A new grain's mark is 0, and all below `captured_mark` are in a checkpoint.
  Word next_mark = 1;
  Word captured_mark = 1;

  using Population::stored_type;

  [[nodiscard]] std::size_t active_count() const;
  /// Of the active and the evicted grains. The spans have room for exactly those.
  void copy_all(std::span<std::byte> keys, std::span<std::byte> states);
  /// The grains are active.
  void read_states(std::span<const Word> keys, std::span<std::byte> states);
  /// See Shard::touch.
  void touch(const Word* key, const std::byte* state) { shard_of(key).touch(key, state); }
  /// Between rounds, for the grains that were touched.
  void run_batches();
  /// Where that grain's shard is. Null if it is empty.
  [[nodiscard]] const Seat* seat_of(const Word* key) const { return shard_of(key).states.tenancy.present(); }

  [[nodiscard]] Borrowers borrowers(const Mailing* mailing) const override {
    return loans.borrowers(mailing);
  }
  [[nodiscard]] bool has_work() const override { return mailbox_count_ > 0; }
  void resume(Allowance& allowance) override;
  void take(Letter letter) override { take_alike({letter.header(), letter.words()}); }
  void take_alike(const LikeLetters& letters) override;
  void start_round() override;
  void finish_round() override;
  void poll() override { loans.poll(); }
  void brief_borrowers(bool holds_back) override { loans.brief(holds_back); }
  void gather_states() override { loans.recall_all(); }
  void tend() override;
  [[nodiscard]] Stamp::Time next_due() const override { return idleness_.next_due(); }
  void release() override;

 private:
  [[nodiscard]] std::size_t shard_number(std::span<const Word> key) const {
    return (Directory::hash_key(key, 0) >> 32U) * shards_.size() >> 32U;
  }
  [[nodiscard]] Shard& shard_of(const Word* key) const {
    return *shards_[shard_number({key, kernel.key_words})];
  }

  [[nodiscard]] bool is_active(const Word* key) const override {
    return shard_of(key).directory.find(key).has_value();
  }
  void append_active_keys(std::vector<Word>& keys) const override;
  void capture_grains(TypeChanges& changes) override;
  void note_grains_durable() override { durable_mark_ = captured_mark; }
  void measure(Occupancy& occupancy) const override;

  /// How many grains may stay active.
  [[nodiscard]] std::size_t active_limit(std::size_t active) const;
  /// Of the grain that was used longest ago among the `count` newest.
  [[nodiscard]] Word mark_of_newest(std::size_t count) const;
  /// Throws kw::StoreError.
  void evict_used_before(Word bound);

  std::vector<std::unique_ptr<Shard>> shards_;
  std::size_t mailbox_count_ = 0;
  Idleness idleness_;
  Word durable_mark_ = 1;
  /// `next_mark` when tend() last ran.
  Word tended_mark_ = 1;
};

}  // namespace kw::detail
