// What stores do alike with a grain type, whatever their database.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "grains/store/store.hpp"
#include "grains/store/upgrade.hpp"

namespace kw::detail {

struct TypeRow {
  TypeNumber number = 0;
  std::int64_t grain_count = 0;
  std::string layout;
};

struct TypeInStore {
  TypeNumber number;
  /// The layout that its rows have.
  const Schema& schema;
};

/// A database's rows of grain types, within one transaction.
class TypeTables {
 public:
  virtual ~TypeTables() = default;

  /// Store::attach.
  TypeContents attach(const Schema& schema, std::span<const Migration> migrations);
  void write(const Schema& schema, const TypeChanges& changes);

 private:
  void upgrade(const Upgrade& upgrade, TypeContents& contents);

  /// Such as "the store 'twins.db'".
  [[nodiscard]] virtual const std::string& name() const = 0;

  virtual std::optional<TypeRow> find_type(const std::string& name) = 0;
  virtual TypeNumber add_type(const Schema& schema, const std::string& layout) = 0;
  virtual void set_layout(TypeNumber type, const std::string& layout) = 0;
  virtual void add_to_count(TypeNumber type, std::int64_t added) = 0;

  virtual bool has_states(TypeInStore type) = 0;
  /// In bytes, of text. Empty if no state or attachment has a key.
  virtual std::optional<std::size_t> longest_key(TypeInStore type) = 0;
  /// Sets the messages, timers, chunks, and how far each channel is trimmed.
  virtual void read_contents(const Schema& schema, TypeContents& contents) = 0;

  /// Returns how many of the keys were new.
  virtual std::int64_t write_states(TypeInStore type, std::span<const Word> keys,
                                    std::span<const std::byte> states) = 0;
  /// Their keys too.
  virtual void convert_states(TypeInStore type, const Schema& today, Conversion conversion) = 0;
  virtual void change_attachments(TypeInStore type, std::span<const StoredAttachment> attachments) = 0;
  virtual void change_timers(TypeInStore type, std::span<const StoredTimer> timers) = 0;
  virtual void replace_timers(TypeInStore type, const Schema& today, std::span<const StoredTimer> timers) = 0;
  virtual void replace_messages(TypeInStore type, std::span<const StoredMessage> messages) = 0;
  /// A chunk replaces the one that begins at its number.
  virtual void write_chunks(TypeNumber type, const JournalChunks& chunks) = 0;
  virtual void trim_journal(TypeNumber type, const std::map<Channel, std::uint64_t>& trimmed) = 0;
};

}  // namespace kw::detail
