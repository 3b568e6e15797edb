// A map from keys to values of one size, as rows of some KiB that each cover a range of keys. A record is in
// the page with the least bound that is not below its key. The caller has a transaction open.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "cluster/postgres/connection.hpp"

namespace kw::cluster::postgres {

using detail::Word;

struct PageEntry {
  /// A copy, which spares a sort most of its cache misses.
  Word first_word;
  const Word* key;
  /// Null to look the key up, or to erase it.
  const std::byte* value = nullptr;
};

struct Pages {
  using Visitor = std::function<void(const Word* key, Blob value)>;

  Connection& connection;
  detail::TypeNumber type;
  const detail::Schema& schema;
  std::size_t series;
  std::size_t value_bytes;

  [[nodiscard]] bool is_empty() const;
  /// The visitor gets the entries' own pointers.
  void load(std::vector<PageEntry> entries, const Visitor& found) const;
  /// In the order of the keys.
  void scan(const Visitor& visit) const;
  /// Each key once. Returns by how many records the map grew.
  std::int64_t write(std::vector<PageEntry> entries) const;

  /// Gives the records the sizes of `today`, which is the same series.
  void convert(const Pages& today, const std::function<Blob(Blob)>& conversion) const;
  /// As write, but quicker, for a series that is empty.
  void fill(std::vector<PageEntry> entries) const;
  void clear() const;
};

}  // namespace kw::cluster::postgres
