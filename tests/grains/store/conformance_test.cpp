// What every store must do.
#include <atomic>
#include <deque>
#include <random>
#include <thread>
#include <tuple>

#include "support.hpp"

namespace stored {
namespace {

class AnyStore : public EachStoreTest {
 protected:
  void reopen_if_durable() {
    if (!GetParam().is_durable) return;
    store.reset();
    store = open();
  }

  std::unique_ptr<Store> store = open();
};

INSTANTIATE_TEST_SUITE_P(, AnyStore, ::testing::ValuesIn(all_stores()), ::testing::PrintToStringParamName());

/// One grain type, as maps.
class TypeModel {
 public:
  TypeModel(Schema schema, std::mt19937_64& random) : schema_(std::move(schema)), random_(random) {
    const Word top = Word{1} << 63U;
    for (const Word edge : {Word{0}, Word{1}, top - 1, top, ~Word{0}})
      keys_.emplace_back(schema_.key.words, edge);
    for (std::size_t i = 0; i < 600; ++i) {
      const std::size_t bytes = schema_.key.words * sizeof(Word);
      keys_.push_back(schema_.key.kind == KeyType::Kind::text
                          ? words_of(std::to_string(i) + std::string(i % bytes, "'\xff-"[i % 3]), bytes)
                          : Words{random()});
    }
  }

  TypeChanges change() {
    TypeChanges changes{.type = type_};
    std::ranges::shuffle(keys_, random_);
    for (const Words& key : std::span(keys_).first(random_() % 300)) {
      const Bytes& state = states_[key] = random_bytes(schema_.state.size);
      changes.keys.insert(changes.keys.end(), key.begin(), key.end());
      changes.states.insert(changes.states.end(), state.begin(), state.end());
    }
    messages_.clear();
    for (const Words& key : std::span(keys_).last(random_() % 60)) {
      const std::uint32_t kind = random_() % 2;
      const Words message{random_()};
      if (random_() % 3 == 0) {
        changes.timers.push_back({key, kind});
        timers_.erase({key, kind});
      } else {
        changes.timers.push_back({key, kind, microsecond(static_cast<std::int64_t>(random_())), message});
        timers_[{key, kind}] = {*changes.timers.back().due, message};
      }
      changes.messages.push_back({random_() % 4 == 0 ? Words() : key, kind, {random_()}, message});
      changes.messages.back().goes_onward =
          !changes.messages.back().key.empty() && changes.messages.back().sent.bits % 3 == 0;
      messages_.emplace_back(changes.messages.back().key, kind, changes.messages.back().sent.bits, message);
      changes.attachments.push_back(
          {key, kind * ~0U, attachments_[key][kind * ~0U] = random_bytes(random_() % 9)});
    }
    change_journal(changes);
    return changes;
  }

  void attach_and_compare(Store& store) {
    const TypeContents contents = store.attach(schema_, {});
    type_ = contents.type;
    EXPECT_EQ(contents.grain_count, states_.size());
    decltype(messages_) messages;
    for (const auto& each : contents.messages) {
      messages.emplace_back(each.key, each.kind, each.sent.bits, each.message);
      EXPECT_EQ(each.goes_onward, !each.key.empty() && each.sent.bits % 3 == 0);
    }
    EXPECT_TRUE(messages == messages_);
    decltype(timers_) timers;
    for (const StoredTimer& each : contents.timers)
      timers[{each.key, each.kind}] = {each.due.value(), each.message};
    EXPECT_TRUE(timers == timers_);
    std::vector<JournalChunk> chunks;
    for (const auto& [channel, kept] : journal_) chunks.insert(chunks.end(), kept.begin(), kept.end());
    EXPECT_TRUE(values_of(contents.chunks) == chunks);
    EXPECT_EQ(contents.trimmed, trimmed_);
    compare_states(store);
    for (const Words& key : std::span(keys_).last(80)) {
      std::vector<Attachments::value_type> loaded;
      for (const StoredAttachment& each : store.load_attachments(type_, key))
        loaded.emplace_back(each.number, each.bytes);
      EXPECT_TRUE(std::ranges::equal(loaded, attachments_[key]));
    }
  }

 private:
  using Attachments = std::map<std::uint32_t, Bytes>;

  Bytes random_bytes(std::size_t count) {
    Bytes bytes(count);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random_());
    return bytes;
  }

  void change_journal(TypeChanges& changes) {
    for (const Channel channel : {Channel{0}, Channel{9}, kw::detail::event_channel}) {
      std::deque<JournalChunk>& kept = journal_[channel];
      std::uint64_t& last = last_numbers_[channel];
      for (std::size_t dropped = random_() % 3; dropped > 0 && !kept.empty(); --dropped, kept.pop_front())
        changes.trimmed[channel] = trimmed_[channel] = kept.front().last();
      for (std::size_t added = random_() % 4; added > 0; --added) {
        std::vector<StoredMessage> records(1 + random_() % 400);
        for (StoredMessage& each : records) {
          each = {random_() % 5 == 0 ? Words() : keys_[random_() % keys_.size()],
                  random_() % 2 == 0 ? 0U : 1U,
                  {random_()},
                  Words(channel == kw::detail::event_channel ? random_() % 4 : 1, random_())};
        }
        kept.push_back(*changes.chunks.emplace_back(chunk_of(channel, last + 1, records)));
        last += records.size();
      }
    }
  }

  void compare_states(Store& store) const {
    std::map<Words, Bytes> seen;
    const auto note = [&](const Word* key, std::span<const std::byte> state) {
      EXPECT_TRUE(
          seen.emplace(Words(key, key + schema_.key.words), Bytes(state.begin(), state.end())).second);
    };
    store.scan(type_, note);
    EXPECT_TRUE(std::exchange(seen, {}) == states_);
    Words all;
    for (const Words& key : keys_) all.insert(all.end(), key.begin(), key.end());
    store.load(type_, all, [&](std::size_t place, auto state) { note(keys_.at(place).data(), state); });
    EXPECT_TRUE(seen == states_);
  }

  Schema schema_;
  std::mt19937_64& random_;
  TypeNumber type_ = 0;
  std::vector<Words> keys_;
  std::map<Words, Bytes> states_;
  std::map<Words, Attachments> attachments_;
  std::map<std::pair<Words, std::uint32_t>, std::pair<kw::Stamp::Time, Words>> timers_;
  std::vector<std::tuple<Words, std::uint32_t, std::uint64_t, Words>> messages_;
  std::map<Channel, std::deque<JournalChunk>> journal_;
  std::map<Channel, std::uint64_t> last_numbers_;
  Trimmed trimmed_;
};

TEST_P(AnyStore, EqualsAModel) {
  using namespace std::string_literals;
  const std::vector names{"a"s, "A"s, "a\0b"s, "'; DROP TABLE types; --\xff"s, ""s};
  std::mt19937_64 random(7);
  std::vector<TypeModel> types{{schema_with<Tally>({}, names[0]), random},
                               {schema_with<Rich>({KeyType::Kind::signed_integer}, names[1]), random},
                               {schema_with<Tally>(text_key(8), names[2]), random},
                               {schema_with<Reset>(text_key(32), names[3]), random}};
  std::map<std::string, std::uint64_t> producers;
  for (int round = 0; round < 8; ++round) {
    SCOPED_TRACE(round);
    for (TypeModel& type : types) type.attach_and_compare(*store);
    Checkpoint checkpoint{.clock = {random()}};
    for (const std::string& name : names) {
      EXPECT_EQ(store->last_number_of(name), producers[name]);
      if (random() % 2 == 0) checkpoint.producers[name] = producers[name] = random();
    }
    for (TypeModel& type : types) {
      if (random() % 4 != 0) checkpoint.types.push_back(type.change());
    }
    store->commit(checkpoint);
    if (round % 3 == 0) store->commit(checkpoint);
    if (round % 2 == 0) continue;
    reopen_if_durable();
    EXPECT_EQ(store->clock().bits, GetParam().is_durable ? checkpoint.clock.bits : 0);
  }
}

TEST_P(AnyStore, KeepsRunsAndScatteringsOfManyKeys) {
  constexpr Word range = 30'000;
  std::mt19937_64 random(11);
  const Schema schema = schema_with<Tally>();
  const TypeNumber type = store->attach(schema, {}).type;
  std::map<Word, Word> states;
  std::map<Word, Word> timers;
  const auto some_keys = [&] {
    const Word step = std::array{1, 1, 3, 40, 900}[random() % 5];
    const Word start = random() % range;
    Words keys;
    for (Word key = start, end = start + random() % (6000 * step); key < std::min(end, range);
         key += 1 + random() % step)
      keys.push_back(key);
    std::ranges::shuffle(keys, random);
    return keys;
  };
  for (int round = 0; round < 24; ++round) {
    SCOPED_TRACE(round);
    TypeChanges changes{.type = type, .keys = some_keys()};
    Words values;
    for (const Word key : changes.keys) values.push_back(states[key] = random());
    const std::span bytes = std::as_bytes(std::span(values));
    changes.states.assign(bytes.begin(), bytes.end());
    for (const Word key : some_keys()) {
      timers.erase(key);
      changes.timers.push_back(round % 2 == 1
                                   ? StoredTimer{{key}, 0}
                                   : StoredTimer{{key}, 0, microsecond(1), {timers[key] = random()}});
    }
    store->commit({.types = {changes}});

    const Words wanted = some_keys();
    std::vector<std::optional<Word>> loaded(wanted.size());
    store->load(type, wanted, [&](std::size_t place, auto state) {
      loaded.at(place) = kw::detail::value_from<Word>(state);
    });
    for (std::size_t i = 0; i < wanted.size(); ++i)
      ASSERT_EQ(loaded[i], states.contains(wanted[i]) ? std::optional(states[wanted[i]]) : std::nullopt);
  }
  reopen_if_durable();
  const TypeContents contents = store->attach(schema, {});
  EXPECT_EQ(contents.grain_count, states.size());
  std::map<Word, Word> seen;
  store->scan(type, [&](const Word* key, auto state) { seen[*key] = kw::detail::value_from<Word>(state); });
  EXPECT_TRUE(std::exchange(seen, {}) == states);
  for (const StoredTimer& timer : contents.timers) seen[timer.key.at(0)] = timer.message.at(0);
  EXPECT_TRUE(seen == timers);
}

TEST_P(AnyStore, KeepsLargeStatesAndLongQueues) {
  Schema schema = schema_with<Tally>();
  schema.state.size = 70'000;
  TypeChanges changes{.type = store->attach(schema, {}).type, .states = Bytes(70 * schema.state.size)};
  for (Word key = 70; key > 0; --key) changes.keys.push_back(key);
  for (std::size_t i = 0; i < changes.states.size(); i += 997) changes.states[i] = static_cast<std::byte>(i);
  for (Word i = 0; i < 40'000; ++i) changes.messages.push_back({{i % 7}, 0, {i}, {i * 3}});
  store->commit({.types = {changes}});
  reopen_if_durable();

  const TypeContents contents = store->attach(schema, {});
  EXPECT_TRUE(std::ranges::equal(contents.messages, changes.messages, {}, &StoredMessage::message,
                                 &StoredMessage::message));
  std::size_t equal = 0;
  const auto compare = [&](std::size_t place, auto state) {
    equal += std::memcmp(state.data(), &changes.states.at(place * schema.state.size), schema.state.size) == 0;
  };
  store->load(contents.type, changes.keys, compare);
  store->scan(contents.type, [&](const Word* key, auto state) { compare(70 - *key, state); });
  EXPECT_EQ(equal, 140);
}

TEST_P(AnyStore, ReplacesLargeAttachmentsWhole) {
  const TypeNumber type = store->attach(schema_with<Tally>(), {}).type;
  for (const std::size_t size : {(2U << 20U) + 5, 1U << 20U, 0U}) {
    Bytes bytes(size);
    for (std::size_t i = 0; i < size; i += 1021) bytes[i] = static_cast<std::byte>(i + size / 7);
    store->commit({.types = {{.type = type, .attachments = {{{4}, 2, bytes}, {{4}, 3, Bytes(1)}}}}});
    const std::vector loaded = store->load_attachments(type, Words{4});
    ASSERT_EQ(loaded.size(), 2);
    EXPECT_TRUE(std::ranges::equal(loaded[0].bytes, bytes));
  }
}

TEST_P(AnyStore, ARefusedCheckpointChangesNothing) {
  const TypeNumber type = store->attach(schema_with<Tally>(), {}).type;
  store->commit(tallies(type, 10, 1));
  for (const TypeChanges& wrong : {TypeChanges{.type = type + 1}, TypeChanges{.type = type, .keys = {1}},
                                   TypeChanges{.type = type, .messages = {{{1}, 2, {}, {1}}}}}) {
    Checkpoint checkpoint = tallies(type, 20, 2);
    checkpoint.types.push_back(wrong);
    EXPECT_THROW(store->commit(checkpoint), kw::StoreError);
  }
  EXPECT_EQ(census_of(*store, type), (Census{{1, 10}}));
  EXPECT_EQ(store->last_number_of("source"), 1);
}

TEST_P(AnyStore, AGrainThatComesTwiceIsStoredOnce) {
  const TypeNumber type = store->attach(schema_with<Tally>(), {}).type;
  store->commit({.types = {{.type = type, .keys = {0, 0}, .states = Bytes(2 * sizeof(Tally))}}});
  EXPECT_EQ(census_of(*store, type), (Census{{0, 1}}));
  EXPECT_EQ(store->attach(schema_with<Tally>(), {}).grain_count, 1);
}

TEST_P(AnyStore, AVisitorMayReadOrThrow) {
  const TypeNumber type = store->attach(schema_with<Tally>(), {}).type;
  store->commit(tallies(type, 3, 1));
  int visits = 0;
  store->scan(type, [&](auto...) { visits += static_cast<int>(census_of(*store, type).at(1)); });
  EXPECT_EQ(visits, 9);
  EXPECT_THROW(store->scan(type, [](auto...) { throw std::range_error("enough"); }), std::range_error);
  store->commit(tallies(type, 3, 2));
  EXPECT_EQ(census_of(*store, type), (Census{{2, 3}}));
}

TEST_P(AnyStore, ReadersSeeWholeCheckpoints) {
  constexpr std::uint32_t count = 1000;
  constexpr std::uint32_t last = 20;
  const TypeNumber type = store->attach(schema_with<Tally>(), {}).type;
  const Checkpoint first = tallies(type, count, 0);
  store->commit(first);
  std::atomic<std::uint32_t> committed = 0;
  const std::jthread writer([&] {
    for (std::uint32_t value = 1; value <= last; committed = value++)
      store->commit(tallies(type, count, value));
  });
  for (std::uint32_t at_least = 0; at_least < last;
       std::this_thread::sleep_for(std::chrono::microseconds(100))) {
    at_least = committed;
    Census loaded;
    store->load(type, first.types[0].keys,
                [&](auto, auto state) { ++loaded[kw::detail::value_from<Tally>(state).count]; });
    for (const Census& census : {loaded, census_of(*store, type)}) {
      ASSERT_EQ(census.size(), 1);
      ASSERT_GE(census.begin()->first, at_least);
      ASSERT_EQ(census.begin()->second, count);
    }
  }
}

TEST_P(AnyStore, MigratesAllStatesOrNone) {
  constexpr std::uint32_t count = 3000;
  const TypeNumber type = store->attach(schema_with<Tally>(), {}).type;
  store->commit(tallies(type, count, 5));
  reopen_if_durable();
  std::uint32_t calls = 0;
  const std::vector migrations{kw::migration<Tally>([&](const Tally& old) {
    if (++calls == count) throw std::range_error("not this one");
    return Longer{old.count + 1, old.sum};
  })};
  EXPECT_THROW(store->attach(schema_with<Longer>(), migrations), std::range_error);
  EXPECT_EQ(census_of(*store, store->attach(schema_with<Tally>(), {}).type), (Census{{5, count}}));
  for (int opening = 0; opening < 2; ++opening) {
    reopen_if_durable();
    EXPECT_EQ(store->attach(schema_with<Longer>(), migrations).grain_count, count);
    EXPECT_EQ(census_of(*store, type), (Census{{6, count}}));
  }
  EXPECT_EQ(calls, 2 * count);
  store->commit(tallies<Longer>(type, count + 100, 7));
  EXPECT_EQ(census_of(*store, type), (Census{{7, count + 100}}));
  EXPECT_EQ(store->attach(schema_with<Longer>(), {}).grain_count, count + 100);
}

}  // namespace
}  // namespace stored
