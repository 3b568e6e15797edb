// The states of one grain type. The caller has a transaction open.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "grains/store/sqlite_connection.hpp"
#include "grains/store/store.hpp"
#include "grains/store/upgrade.hpp"

namespace kw::detail::sqlite {

struct StateTable {
  Connection& connection;
  TypeNumber type;
  const Schema& schema;

  [[nodiscard]] bool is_empty() const;
  void load(std::span<const Word> keys,
            const std::function<void(std::size_t place, Blob state)>& found) const;
  void scan(const Store::Visitor& visit) const;
  /// Returns how many of the keys were new.
  [[nodiscard]] std::int64_t write(std::span<const Word> keys, Blob states) const;
  /// From this schema's layout, a row at a time.
  void convert(Conversion conversion) const;
};

}  // namespace kw::detail::sqlite
