#include "grains/store/layout_difference.hpp"
#include "grains/store/schema_text.hpp"
#include "support.hpp"

namespace stored {
namespace {

class Layouts : public EachStoreTest {
 protected:
  void fill(const Schema& schema, TypeChanges changes) {
    changes.type = store->attach(schema, {}).type;
    store->commit({.types = {changes}});
  }
  void fill_tallies() { store->commit(tallies(store->attach(schema_with<Tally>(), {}).type, 2, 7)); }

  std::string refusal_of(const Schema& schema, const std::vector<kw::Migration>& migrations = {}) {
    return error_of<kw::LayoutError>([&] { return store->attach(schema, migrations); });
  }

  std::unique_ptr<Store> store = open();
};

INSTANTIATE_TEST_SUITE_P(, Layouts, ::testing::ValuesIn(durable_stores()),
                         ::testing::PrintToStringParamName());

TEST_P(Layouts, AChangedStateIsRefusedWithItsFirstDifference) {
  fill_tallies();
  const std::string refusal = refusal_of(schema_with<WideTally>());
  EXPECT_TRUE(contains(refusal, "grain type \"tally\""));
  EXPECT_TRUE(contains(refusal, "field 'count' was uint32 and is now uint64; supply a kw::migration"));
  EXPECT_TRUE(contains(refusal_of(schema_with<Renamed>()), "field 'sum' is now called 'total'"));
  EXPECT_TRUE(contains(refusal_of(schema_with<Reordered>()), "field 'sum' now comes before 'count'"));
  EXPECT_TRUE(contains(refusal_of(schema_with<Longer>()), "field 'history' is new"));
  EXPECT_TRUE(contains(refusal_of(schema_with<Shorter>()), "field 'sum' is gone"));
  EXPECT_EQ(census_of(*store, store->attach(schema_with<SameTally>(), {}).type), (Census{{7, 2}}));
}

TEST(LayoutDifferences, AreFoundAtAnyDepth) {
  const auto after = [](const std::function<void(std::vector<kw::ir::Field>&)>& change) {
    kw::ir::Layout today = layout_of<Rich>();
    change(today.fields);
    return kw::detail::first_difference(layout_of<Rich>(), today).value_or("none");
  };
  EXPECT_EQ(after([](auto& fields) { fields[1].layout.enumerators.push_back({"eco", 2}); }), "none");
  EXPECT_EQ(after([](auto& fields) { fields[1].layout.enumerators[0].bits = 0; }),
            "field 'mode' has the value 'off', which was -1 and is now 0");
  EXPECT_EQ(after([](auto& fields) { fields[1].layout.enumerators.pop_back(); }),
            "field 'mode' no longer has the value 'on'");
  EXPECT_EQ(after([](auto& fields) { fields[2].layout.kind = kw::ir::Layout::Kind::bfloat16; }),
            "field 'small' was half and is now bfloat16");
  EXPECT_EQ(after([](auto& fields) { fields[3].layout.fields[0].layout = layout_of<Renamed>(); }),
            "field 'tallies[].sum' is now called 'tallies[].total'");
  EXPECT_EQ(after([](auto& fields) { fields[3].layout.size = 24; }),
            "field 'tallies' was an array of 2 x struct and is now an array of 3 x struct");
  EXPECT_EQ(after([](auto& fields) { fields[5].offset = 32; }),
            "field 'level' was at byte 24 and is now at byte 32");
}

TEST(LayoutText, ItRoundTripsAndIsRefusedIfCutShort) {
  Schema schema = schema_with<Rich>(text_key(256));
  schema.messages[0].name = "odd \"name\" {\\\n";
  const std::string text = kw::detail::spell_schema(schema);
  const Schema parsed = kw::detail::parse_schema(text).value();
  EXPECT_EQ(kw::detail::spell_schema(parsed), text);
  EXPECT_EQ(parsed.messages[0].name, schema.messages[0].name);
  for (std::size_t size = 0; size < text.size(); ++size)
    EXPECT_FALSE(kw::detail::parse_schema(text.substr(0, size)));
}

TEST_P(Layouts, MigrationsChainInAnyOrder) {
  fill_tallies();
  std::vector migrations{kw::migration<WideTally>([](auto old) {
                           return Longer{std::uint32_t(old.count + 1), std::uint32_t(old.sum)};
                         }),
                         kw::migration<Renamed>([](auto) { return Tally{}; }),
                         kw::migration<SameTally>([](auto old) { return Renamed{old.count * 10, old.sum}; })};
  EXPECT_TRUE(contains(refusal_of(schema_with<Longer>(), migrations), "none of those given leads"));
  migrations.push_back(kw::migration<Renamed>([](auto old) { return WideTally{old.count * 2, old.total}; }));
  EXPECT_EQ(census_of(*store, store->attach(schema_with<Longer>(), migrations).type), (Census{{141, 2}}));
}

TEST_P(Layouts, ATypeWithNothingStoredChangesFreely) {
  fill(schema_with<Rich>(text_key(16)), {.messages = {{{}, 1, {}, {0}}}});
  Schema today = schema_with<Tally>();
  today.messages = {layout_of<Reset>()};
  const TypeContents contents = store->attach(today, {});
  EXPECT_EQ(contents.messages.at(0).kind, 0);
  store->commit(tallies(contents.type, 3, 1));
  EXPECT_EQ(census_of(*store, contents.type), (Census{{1, 3}}));
}

TEST_P(Layouts, WaitingMessagesFollowTheirNamesAndMigrate) {
  fill(schema_with<Tally>(), {.timers = {{{1}, 0, microsecond(9), {3}}, {{1}, 1, microsecond(8), {0}}},
                              .messages = {{{2}, 1, {5}, {0}}, {{2}, 0, {6}, {4}}}});
  Schema today = schema_with<Tally>();
  today.messages = {layout_of<Reset>(), layout_of<WideAdd>()};
  EXPECT_TRUE(
      contains(refusal_of(today), "'stored::Add' is waiting, and it is no longer among the Messages"));
  EXPECT_TRUE(contains(refusal_of(today, {kw::migration<Add>([](auto) { return Reset{}; })}), "two timers"));
  Schema changed = today;
  changed.messages[1].name = "stored::Add";
  EXPECT_TRUE(contains(refusal_of(changed), "'stored::Add' is waiting, and field 'amount' was uint32"));

  store->attach(today, std::vector{kw::migration<Add>([](auto old) { return WideAdd{old.amount, 1}; })});
  const TypeContents contents = store->attach(today, {});
  ASSERT_EQ(contents.messages.size(), 2);
  EXPECT_EQ(contents.messages[0].kind, 0);
  EXPECT_EQ(contents.messages[1].kind, 1);
  EXPECT_EQ(contents.messages[1].message, (Words{4, 1}));
  ASSERT_EQ(contents.timers.size(), 2);
  for (const StoredTimer& timer : contents.timers) {
    EXPECT_EQ(timer.due, microsecond(8 + timer.kind));
    EXPECT_EQ(timer.message, (timer.kind == 1 ? Words{3, 1} : Words{0}));
  }
}

TEST_P(Layouts, TheJournalsMessagesMigrateAndItsEventsStay) {
  const auto events = chunk_of(kw::detail::event_channel, 1, {{words_of("a", 16), 0, {4}, {1, 2, 3}}});
  fill(schema_with<Tally>(text_key(16)),
       {.chunks = {chunk_of(2, 1, {{words_of("nine long", 16), 0, {5}, {3}}, {{}, 1, {6}, {0}}}), events}});
  const std::vector widen{kw::migration<Add>([](auto old) { return WideAdd{old.amount, 1}; })};
  Schema today = schema_with<Tally>(text_key(8));
  today.messages = {layout_of<Reset>(), layout_of<WideAdd>()};
  EXPECT_TRUE(contains(refusal_of(today, widen), "a stored key has 9 bytes"));
  today.key = {};
  EXPECT_TRUE(contains(refusal_of(today, widen), "keys cannot be migrated"));
  today.key = text_key(24);
  EXPECT_TRUE(contains(refusal_of(today), "'stored::Add' is waiting"));

  const std::vector expected{
      *chunk_of(2, 1, {{words_of("nine long", 24), 1, {5}, {3, 1}}, {{}, 0, {6}, {0}}}), *events};
  EXPECT_TRUE(values_of(store->attach(today, widen).chunks) == expected);
  EXPECT_TRUE(values_of(store->attach(today, {}).chunks) == expected);
}

TEST_P(Layouts, OnlyAStringKeysCapacityMayChange) {
  fill_tallies();
  EXPECT_TRUE(contains(refusal_of(schema_with<Tally>({KeyType::Kind::signed_integer})),
                       "was uint64 and is now int64"));
  EXPECT_TRUE(contains(refusal_of(schema_with<Tally>(text_key(8))), "is now kw::StringKey<8>"));

  const auto named = [](std::size_t bytes) { return schema_with<Tally>(text_key(bytes), "named"); };
  fill(named(24), {.keys = words_of("short", 24),
                   .states = Bytes(8),
                   .timers = {{words_of("sixteen bytes ok", 24), 0, microsecond(1), {1}}}});
  EXPECT_TRUE(contains(refusal_of(named(8)), "a stored key has 16 bytes"));
  for (const std::size_t bytes : {64, 16}) {
    const TypeContents contents = store->attach(named(bytes), {});
    EXPECT_EQ(contents.timers.at(0).key, words_of("sixteen bytes ok", bytes));
    int found = 0;
    store->load(contents.type, words_of("short", bytes), [&](auto...) { ++found; });
    EXPECT_EQ(found, 1);
  }
}

}  // namespace
}  // namespace stored
