#include "grains/store/type_tables.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <kernway/grains/errors.hpp>

#include "grains/store/schema_text.hpp"

namespace kw::detail {
namespace {

/// Whether the chunks follow each other, and hold whole records of that schema.
bool is_journal_sound(const TypeContents& contents, const Schema& schema) {
  std::map<Channel, std::uint64_t> ends = contents.trimmed;
  return std::ranges::all_of(contents.chunks, [&](const auto& chunk) {
    if (chunk->count == 0 || std::exchange(ends[chunk->channel], chunk->last()) + 1 != chunk->first)
      return false;
    // Events stay in the layout that they were emitted in, so only their lengths can be checked.
    const bool are_events = chunk->channel == event_channel;
    std::uint64_t count = 0;
    bool all_fit = true;
    const bool is_whole =
        for_each_record(chunk->words, are_events ? 0 : schema.key.words, [&](const JournalRecord& record) {
          ++count;
          all_fit &= are_events || (record.kind < schema.messages.size() &&
                                    record.value.size() == schema.message_words(record.kind));
        });
    return is_whole && all_fit && count == chunk->count;
  });
}

}  // namespace

TypeContents TypeTables::attach(const Schema& schema, std::span<const Migration> migrations) {
  const std::string layout = spell_schema(schema);
  const std::optional row = find_type(schema.name);
  if (!row) return {add_type(schema, layout)};

  const auto damage = [&](std::string_view what, std::string_view fault) {
    return StoreError(fmt::format("{} is damaged: its {} {:?} {}", name(), what, schema.name, fault));
  };
  std::optional stored = parse_schema(row->layout);
  if (!stored || row->number < 0 || row->grain_count < 0)
    throw damage("record of the grain type", "cannot be read");
  stored->name = schema.name;
  // A silo does not look for grains in a store that counts none.
  if ((row->grain_count > 0) != has_states({row->number, *stored}))
    throw damage("count of the grains of type", "is wrong");
  TypeContents contents{row->number, static_cast<std::uint64_t>(row->grain_count)};
  read_contents(*stored, contents);
  if (!is_journal_sound(contents, *stored)) throw damage("journal of the grain type", "cannot be read");
  if (row->layout != layout) {
    upgrade({name(), *stored, schema, migrations}, contents);
    set_layout(row->number, layout);
  }
  return contents;
}

void TypeTables::upgrade(const Upgrade& upgrade, TypeContents& contents) {
  const TypeInStore stored{contents.type, upgrade.stored};
  if (upgrade.stored.key != upgrade.today.key) {
    std::optional longest = longest_key(stored);
    const auto note_key = [&](const auto& waiting) {
      if (!waiting.key.empty())
        longest = std::max(longest.value_or(0), spell_key(stored.schema.key, waiting.key.data()).size());
    };
    std::ranges::for_each(contents.messages, note_key);
    std::ranges::for_each(contents.timers, note_key);
    if (longest) upgrade.check_keys(*longest);
  }
  // Every refusal comes before the long part.
  Conversion conversion = contents.grain_count == 0 ? Conversion() : upgrade.conversion_of_states();
  upgrade.convert(contents);
  convert_states(stored, upgrade.today, std::move(conversion));
  replace_messages({contents.type, upgrade.today}, contents.messages);
  replace_timers(stored, upgrade.today, contents.timers);
  write_chunks(contents.type, contents.chunks);
}

void TypeTables::write(const Schema& schema, const TypeChanges& changes) {
  const TypeInStore type{changes.type, schema};
  if (const std::int64_t added = write_states(type, changes.keys, changes.states))
    add_to_count(changes.type, added);
  change_attachments(type, changes.attachments);
  change_timers(type, changes.timers);
  replace_messages(type, changes.messages);
  write_chunks(changes.type, changes.chunks);
  trim_journal(changes.type, changes.trimmed);
}

}  // namespace kw::detail
