#include "grains/store/upgrade.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <kernway/grains/errors.hpp>

#include "grains/store/layout_difference.hpp"
#include "runtime/reflection.hpp"

namespace kw::detail {
namespace {

const ir::Layout& layout_shown_by(const Kernel& kernel) { return parameters_of(kernel).front().layout; }

struct MigrationPath {
  Conversion conversion;
  const ir::Layout* end = nullptr;
};

/// The shortest path of one migration or more whose end is accepted. Of equally short ones, it prefers those
/// in which the types' names agree too.
std::optional<MigrationPath> find_path(const ir::Layout& start, std::span<const Migration> migrations,
                                       const std::function<bool(const ir::Layout&)>& accepts) {
  std::vector<MigrationPath> paths{{.end = &start}};
  std::set<const Migration*> used;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    for (const bool names_agree : {true, false}) {
      for (const Migration& step : migrations) {
        const ir::Layout& from = layout_shown_by(step.from);
        if ((from.name == paths[i].end->name) != names_agree || first_difference(*paths[i].end, from))
          continue;
        if (!used.insert(&step).second) continue;
        MigrationPath longer{paths[i].conversion, &layout_shown_by(step.to)};
        longer.conversion.append(step);
        if (accepts(*longer.end)) return longer;
        paths.push_back(std::move(longer));
      }
    }
  }
  return {};
}

[[noreturn]] void refuse_layout(const Upgrade& upgrade, const std::string& problem) {
  throw LayoutError(fmt::format("the grain type {:?} differs from what {} holds: {}", upgrade.today.name,
                                upgrade.store, problem));
}

[[noreturn]] void ask_for_migration(const Upgrade& upgrade, const std::string& difference) {
  refuse_layout(upgrade,
                difference + (upgrade.migrations.empty()
                                  ? "; supply a kw::migration from the old struct in GrainOptions"
                                  : "; supply a kw::migration from the old struct, since none of those "
                                    "given leads from the stored layout to today's"));
}

std::string describe_key(const KeyType& key) {
  if (key.kind == KeyType::Kind::text) return fmt::format("kw::StringKey<{}>", key.words * sizeof(Word));
  return key.kind == KeyType::Kind::signed_integer ? "int64" : "uint64";
}

std::optional<std::uint32_t> kind_named(const Schema& schema, const std::string& name) {
  const auto found = std::ranges::find(schema.messages, name, &ir::Layout::name);
  if (found == schema.messages.end()) return {};
  return static_cast<std::uint32_t>(found - schema.messages.begin());
}

struct MessageUpgrade {
  std::uint32_t kind = 0;
  Conversion conversion;
};

/// Messages often have equal layouts, so only a migration that returns the very type will do.
MessageUpgrade upgrade_of_message(const Upgrade& upgrade, const ir::Layout& stored) {
  const Schema& today = upgrade.today;
  const std::optional namesake = kind_named(today, stored.name);
  const std::optional<std::string> difference =
      namesake ? first_difference(stored, today.messages[*namesake]) : "it is no longer among the Messages";
  if (!difference) return {*namesake};
  const std::optional path = find_path(stored, upgrade.migrations, [&](const ir::Layout& end) {
    const std::optional kind = kind_named(today, end.name);
    return kind && (!namesake || kind == namesake) && !first_difference(end, today.messages[*kind]);
  });
  if (!path)
    ask_for_migration(upgrade, fmt::format("a message '{}' is waiting, and {}", stored.name, *difference));
  return {*kind_named(today, path->end->name), path->conversion};
}

}  // namespace

std::span<const std::byte> Conversion::operator()(std::span<const std::byte> stored) {
  for (const Migration* step : steps_) {
    spare_.assign(layout_shown_by(step->to).size, std::byte{});
    step->convert(stored, spare_);
    result_.swap(spare_);
    stored = result_;
  }
  return stored;
}

void Upgrade::check_keys(std::size_t longest) const {
  const std::string change =
      fmt::format("its Key was {} and is now {}", describe_key(stored.key), describe_key(today.key));
  if (stored.key.kind != today.key.kind) refuse_layout(*this, change + ", and keys cannot be migrated");
  if (today.key.kind == KeyType::Kind::text && longest > today.key.words * sizeof(Word))
    refuse_layout(*this, fmt::format("{}, but a stored key has {} bytes", change, longest));
}

Conversion Upgrade::conversion_of_states() const {
  const std::optional difference = first_difference(stored.state, today.state);
  if (!difference) return {};
  const std::optional path = find_path(stored.state, migrations, [&](const ir::Layout& end) {
    return !first_difference(end, today.state) &&
           (end.name == today.state.name || !kind_named(today, end.name));
  });
  if (!path) ask_for_migration(*this, "in its state, " + *difference);
  return path->conversion;
}

void Upgrade::convert(TypeContents& contents) const {
  std::map<std::uint32_t, MessageUpgrade> by_stored_kind;
  const auto convert_one = [&](auto& waiting) {
    if (!waiting.key.empty()) waiting.key.resize(today.key.words);
    const ir::Layout& layout = stored.messages[waiting.kind];
    if (!by_stored_kind.contains(waiting.kind))
      by_stored_kind[waiting.kind] = upgrade_of_message(*this, layout);
    auto& [kind, conversion] = by_stored_kind[waiting.kind];
    waiting.kind = kind;
    if (!conversion.is_needed()) return;
    const std::span bytes = conversion(std::as_bytes(std::span(waiting.message)).first(layout.size));
    waiting.message.assign(today.message_words(kind), 0);
    std::memcpy(waiting.message.data(), bytes.data(), bytes.size());
  };
  std::ranges::for_each(contents.messages, convert_one);
  for (std::shared_ptr<const JournalChunk>& chunk : contents.chunks) {
    if (chunk->channel == event_channel) continue;
    JournalChunk converted{chunk->channel, chunk->first, chunk->count, chunk->stamp};
    for_each_record(chunk->words, stored.key.words, [&](const JournalRecord& record) {
      StoredMessage message{{record.key.begin(), record.key.end()},
                            record.kind,
                            record.stamp,
                            {record.value.begin(), record.value.end()}};
      if (!message.key.empty() && stored.key != today.key)
        check_keys(spell_key(stored.key, message.key.data()).size());
      convert_one(message);
      JournalRecord{message.kind, message.sent, message.key, message.message}.append_to(converted.words);
    });
    chunk = std::make_shared<const JournalChunk>(std::move(converted));
  }
  std::set<std::pair<std::vector<Word>, std::uint32_t>> timers;
  for (StoredTimer& timer : contents.timers) {
    convert_one(timer);
    if (timers.emplace(timer.key, timer.kind).second) continue;
    refuse_layout(*this,
                  fmt::format("the migrations would give the grain {:?} two timers with the message '{}'",
                              spell_key(today.key, timer.key.data()), today.messages[timer.kind].name));
  }
}

}  // namespace kw::detail
