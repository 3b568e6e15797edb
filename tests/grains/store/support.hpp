#pragma once

#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "../../runtime/checks.hpp"
#include "grains/store/store.hpp"
#include "layouts.hpp"
#include "runtime/reflection.hpp"

#ifdef WITH_POSTGRES
#include "../../support/local_postgres.hpp"
#include "cluster/postgres/postgres.hpp"
#endif

namespace stored {

using kw::detail::Channel;
using kw::detail::Checkpoint;
using kw::detail::JournalChunk;
using kw::detail::KeyType;
using kw::detail::Schema;
using kw::detail::Store;
using kw::detail::StoredAttachment;
using kw::detail::StoredMessage;
using kw::detail::StoredTimer;
using kw::detail::TypeChanges;
using kw::detail::TypeContents;
using kw::detail::TypeNumber;
using kw::detail::Word;

using Words = std::vector<Word>;
using Bytes = std::vector<std::byte>;
using Trimmed = std::map<Channel, std::uint64_t>;

#define EXPECT_REFUSAL(Exception, expression, part) \
  EXPECT_TRUE(contains(error_of<kw::Exception>([&] { return expression; }), part))

template <class T>
kw::ir::Layout layout_of() {
  const kw::Kernel kernel = kw::detail::embedded_kernel<kw::detail::show_layout<T>>();
  return kw::parameters_of(kernel).front().layout;
}

template <class State>
Schema schema_with(const KeyType& key = {}, const std::string& name = "tally") {
  return {name, key, layout_of<State>(), {layout_of<Add>(), layout_of<Reset>()}};
}

inline KeyType text_key(std::size_t bytes) { return {KeyType::Kind::text, bytes / sizeof(Word)}; }

inline Words words_of(std::string_view text, std::size_t bytes) {
  Words words(bytes / sizeof(Word));
  text.copy(reinterpret_cast<char*>(words.data()), bytes);
  return words;
}

inline kw::Stamp::Time microsecond(std::int64_t count) {
  return kw::Stamp::Time(std::chrono::microseconds(count));
}

inline std::shared_ptr<const JournalChunk> chunk_of(Channel channel, std::uint64_t first,
                                                    const std::vector<StoredMessage>& records) {
  JournalChunk chunk{channel, first, records.size()};
  for (const StoredMessage& each : records) {
    kw::detail::JournalRecord{each.kind, each.sent, each.key, each.message}.append_to(chunk.words);
    chunk.stamp = std::max(chunk.stamp, each.sent);
  }
  return std::make_shared<const JournalChunk>(std::move(chunk));
}

inline std::vector<JournalChunk> values_of(const kw::detail::JournalChunks& chunks) {
  std::vector<JournalChunk> values;
  for (const auto& chunk : chunks) values.push_back(*chunk);
  return values;
}

/// Gives the keys from 0 up to `count` a state that starts with `value` and the key.
template <class State = Tally>
Checkpoint tallies(TypeNumber type, std::uint32_t count, std::uint32_t value) {
  TypeChanges changes{.type = type, .keys = Words(count), .states = Bytes(count * sizeof(State))};
  for (std::uint32_t key = 0; key < count; ++key) {
    const Tally tally{value, key};
    changes.keys[key] = key;
    std::memcpy(&changes.states[key * sizeof(State)], &tally, sizeof tally);
  }
  Checkpoint checkpoint{.clock = {value}, .producers = {{"source", value}}};
  checkpoint.types.push_back(std::move(changes));
  return checkpoint;
}

/// How many grains have each of the values that tallies() gives.
using Census = std::map<std::uint32_t, std::uint32_t>;
inline Census census_of(Store& store, TypeNumber type) {
  Census census;
  store.scan(type, [&](const Word* key, std::span<const std::byte> state) {
    const auto tally = kw::detail::value_from<Tally>(state.first(sizeof(Tally)));
    EXPECT_EQ(tally.sum, *key);
    ++census[tally.count];
  });
  return census;
}

class StoreFileTest : public ::testing::Test {
 protected:
  [[nodiscard]] std::unique_ptr<Store> open(kw::WhenOwned when_owned = kw::WhenOwned::refuse) const {
    return kw::detail::open_sqlite_store({.file = file, .when_owned = when_owned});
  }

  TemporaryFolder folder;
  std::filesystem::path file = folder.path() / "grains.db";
};

struct Implementation {
  const char* name;
  /// Each file stands for a store of its own.
  std::unique_ptr<Store> (*open)(const kw::StoreOptions& options);
  bool is_durable;
};

inline void PrintTo(const Implementation& implementation, std::ostream* out) { *out << implementation.name; }

inline std::vector<Implementation> durable_stores() {
  std::vector<Implementation> all{{"sqlite", kw::detail::open_sqlite_store, true}};
#ifdef WITH_POSTGRES
  const auto open_shard = [](const kw::StoreOptions& options) -> std::unique_ptr<Store> {
    return kw::cluster::open_shard_store({local_postgres::connection_string(), options.file, 1, 3}, options);
  };
  all.push_back({"postgres", open_shard, true});
#endif
  return all;
}

inline std::vector<Implementation> all_stores() {
  std::vector all = durable_stores();
  all.push_back({"temporary", [](auto&) { return kw::detail::open_temporary_store(); }, false});
  return all;
}

class EachStoreTest : public ::testing::TestWithParam<Implementation> {
 protected:
  [[nodiscard]] std::unique_ptr<Store> open(
      kw::WhenOwned when_owned = kw::WhenOwned::refuse,
      std::chrono::nanoseconds timeout = std::chrono::seconds(60)) const {
    return GetParam().open({.file = file, .when_owned = when_owned, .owner_timeout = timeout});
  }

  TemporaryFolder folder;
  std::filesystem::path file = folder.path() / "grains.db";
};

}  // namespace stored
