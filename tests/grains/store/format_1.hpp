// What format_1.sql and postgres_format_1.sql both hold.
#pragma once

#include <tuple>

#include "support.hpp"

namespace stored {

inline void expect_format_1(Store& store) {
  EXPECT_EQ(store.clock().bits, ~Word{1});
  EXPECT_EQ(store.last_number_of("source"), ~Word{2});

  const TypeContents numbered = store.attach(schema_with<Tally>(), {});
  EXPECT_EQ(numbered.grain_count, 2);
  std::map<Word, std::uint32_t> counts;
  store.scan(numbered.type,
             [&](auto key, auto state) { counts[*key] = kw::detail::value_from<Tally>(state).count; });
  EXPECT_EQ(counts, (decltype(counts){{5, 9}, {~Word{0}, 7}}));
  ASSERT_EQ(numbered.messages.size(), 2);
  const auto parts = [](const StoredMessage& each) {
    return std::tuple(each.key, each.kind, each.sent.bits, each.message);
  };
  EXPECT_TRUE(parts(numbered.messages[0]) == parts({{5}, 0, {77}, {11}}));
  EXPECT_TRUE(parts(numbered.messages[1]) == parts({{}, 1, {78}, {0}}));
  EXPECT_EQ(numbered.trimmed, (Trimmed{{2, 6}}));
  EXPECT_TRUE(values_of(numbered.chunks) ==
              (std::vector{*chunk_of(2, 7, {{{9}, 0, {80}, {13}}, {{}, 1, {81}, {0}}}),
                           *chunk_of(kw::detail::event_channel, 1, {{{5}, 3, {79}, {14, 15}}})}));

  const TypeContents named = store.attach(schema_with<Rich>(text_key(16), "rich"), {});
  const Words pump = words_of("pump", 16);
  ASSERT_EQ(named.timers.size(), 1);
  EXPECT_EQ(named.timers[0].key, pump);
  EXPECT_EQ(named.timers[0].due, microsecond(1'700'000'000'000'000));
  EXPECT_EQ(named.timers[0].message, Words{12});
  Rich state{};
  store.load(named.type, pump, [&](auto, auto bytes) { state = kw::detail::value_from<Rich>(bytes); });
  EXPECT_EQ(state.mode, Mode::off);
  EXPECT_EQ(state.level, 1.5);
  const StoredAttachment attachment = store.load_attachments(named.type, pump).at(0);
  EXPECT_EQ(attachment.number, 4);
  EXPECT_TRUE(attachment.bytes == (Bytes{std::byte{10}, std::byte{11}, std::byte{12}}));
}

inline void read_all_of_format_1(Store& store) {
  for (const Schema& schema : {schema_with<Tally>(), schema_with<Rich>(text_key(16), "rich")})
    store.scan(store.attach(schema, {}).type, [](auto...) {});
  store.load_attachments(2, words_of("pump", 16));
}

/// Statements that either database takes, and that each damage the journal.
inline std::vector<std::string> journal_damage() {
  return {"UPDATE chunks SET first = 8 WHERE channel = 2",
          "UPDATE chunks SET count = 1 WHERE channel = 2",
          "UPDATE chunks SET count = 2 WHERE channel > 2",
          "UPDATE chunks SET records = substr(records, 1, 55) WHERE channel = 2",
          "UPDATE chunks SET records = substr(records, 1, 32) WHERE channel > 2",
          "UPDATE chunks SET channel = 3 WHERE channel > 2",
          "DELETE FROM channels"};
}

}  // namespace stored
