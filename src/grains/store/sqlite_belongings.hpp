// The messages, timers and attachments of one grain type. The caller has a transaction open.
#pragma once

#include <span>
#include <vector>

#include "grains/store/sqlite_connection.hpp"
#include "grains/store/store.hpp"

namespace kw::detail::sqlite {

struct Belongings {
  Connection& connection;
  TypeNumber type;
  const Schema& schema;

  [[nodiscard]] std::vector<StoredMessage> messages() const;
  void replace_messages(std::span<const StoredMessage> messages) const;

  [[nodiscard]] std::vector<StoredTimer> timers() const;
  void change_timers(std::span<const StoredTimer> timers) const;
  void replace_timers(std::span<const StoredTimer> timers) const;

  [[nodiscard]] std::vector<StoredAttachment> attachments_of(std::span<const Word> key) const;
  void change_attachments(std::span<const StoredAttachment> attachments) const;
};

}  // namespace kw::detail::sqlite
