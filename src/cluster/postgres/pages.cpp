#include "cluster/postgres/pages.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <utility>

#include <fmt/format.h>

namespace kw::cluster::postgres {
namespace {

using Key = std::vector<Word>;
using Entries = std::span<const PageEntry>;

/// Of the records and the bound, so that two versions of a row fit in one of the server's blocks.
constexpr std::size_t page_bytes = 4000;
constexpr std::size_t bytes_per_statement = 1 << 20;
constexpr std::size_t most_keys_per_batch = 1 << 15;

// With a join or = ANY, a plan that was made while the table was small would read the whole series.
constexpr const char* pages_of_keys = R"(
SELECT page.* FROM (
  SELECT DISTINCT (SELECT bound FROM kernway.pages WHERE type = $1 AND series = $2 AND bound >= key
                   ORDER BY bound LIMIT 1) AS wanted FROM unnest($3) AS key
) AS bounds, LATERAL (
  SELECT bound, records FROM kernway.pages WHERE type = $1 AND series = $2 AND bound = wanted LIMIT 1
) AS page)";

/// Keys in a page may lie at any address.
int compare_keys(const void* one, const void* other, std::size_t words) {
  for (std::size_t i = 0; i < words; ++i) {
    Word left = 0;
    Word right = 0;
    std::memcpy(&left, static_cast<const std::byte*>(one) + i * sizeof(Word), sizeof(Word));
    std::memcpy(&right, static_cast<const std::byte*>(other) + i * sizeof(Word), sizeof(Word));
    if (left != right) return left < right ? -1 : 1;
  }
  return 0;
}

struct Sizes {
  explicit Sizes(const Pages& pages)
      : words(pages.schema.key.words),
        key(words * sizeof(Word)),
        record(key + pages.value_bytes),
        capacity(std::max<std::size_t>((page_bytes - key) / record, 1)),
        pages_per_statement(std::max<std::size_t>(bytes_per_statement / (capacity * record), 1)) {}

  std::size_t words;
  std::size_t key;
  std::size_t record;
  /// The most records in a page.
  std::size_t capacity;
  std::size_t pages_per_statement;
};

void sort_entries(std::vector<PageEntry>& entries, std::size_t words) {
  const auto is_before = [words](const PageEntry& one, const PageEntry& other) {
    if (one.first_word != other.first_word) return one.first_word < other.first_word;
    return compare_keys(one.key, other.key, words) < 0;
  };
  if (!std::is_sorted(entries.begin(), entries.end(), is_before))
    std::sort(entries.begin(), entries.end(), is_before);
}

/// Big-endian, so that the server orders bounds as their words.
std::vector<std::byte> bound_of(const void* key, std::size_t words) {
  std::vector<std::byte> bound(words * sizeof(Word));
  std::memcpy(bound.data(), key, bound.size());
  for (auto word = bound.begin(); word != bound.end(); word += sizeof(Word))
    std::reverse(word, word + sizeof(Word));
  return bound;
}

/// From the columns bound and records.
std::pair<Key, Blob> checked_page(const Pages& pages, const Rows& rows, int row) {
  const Sizes sizes(pages);
  const Blob bound_bytes = rows.blob(row, 0);
  const Blob records = rows.blob(row, 1);
  bool is_sound = bound_bytes.size() == sizes.key && !records.empty() && records.size() % sizes.record == 0;
  Key bound(sizes.words);
  for (std::size_t i = 0; is_sound && i < sizes.words; ++i)
    bound[i] = from_big_endian(bound_bytes.subspan(i * sizeof(Word), sizeof(Word)));
  for (std::size_t at = sizes.record; is_sound && at < records.size(); at += sizes.record)
    is_sound = compare_keys(&records[at - sizes.record], &records[at], sizes.words) < 0;
  if (is_sound && compare_keys(records.last(sizes.record).data(), bound.data(), sizes.words) <= 0)
    return {std::move(bound), records};
  pages.connection.fail_as_damaged(fmt::format("a page of the {} of the grain type {:?} cannot be read",
                                               pages.series == 0 ? "states" : "timers", pages.schema.name));
}

/// The pages in which some sorted keys belong. Asking for each key would cost more than the pages do, so it
/// asks for a sample of the keys, and then for ever denser samples of those that are still without a page.
class Cover {
 public:
  struct Page {
    /// Empty for a page that is yet to be made, after all others.
    Blob records;
    /// The least key that is known to belong here.
    const void* least = nullptr;
  };

  Cover(const Pages& pages, Entries entries) : pages_(pages), sizes_(pages) {
    constexpr std::size_t few_keys = 32;
    std::vector<PageEntry> rest;
    for (std::size_t stride = sizes_.capacity; !entries.empty();
         stride = std::max<std::size_t>(stride / 4, 1)) {
      fetch(entries, entries.size() <= few_keys ? 1 : stride);
      rest = uncovered(entries);
      entries = rest;
    }
  }

  /// By bound.
  [[nodiscard]] const std::map<Key, Page>& pages() const { return found_; }

  /// Takes the entries up to a bound off the front.
  Entries take_through(const Key& bound, Entries& entries) const {
    const auto count = static_cast<std::size_t>(
        std::ranges::partition_point(
            entries,
            [&](const PageEntry& each) { return compare_keys(each.key, bound.data(), sizes_.words) <= 0; }) -
        entries.begin());
    return std::exchange(entries, entries.subspan(count)).first(count);
  }

 private:
  void fetch(Entries entries, std::size_t stride) {
    Array sample;
    for (std::size_t i = 0; i < entries.size(); i += stride)
      sample.add(bound_of(entries[i].key, sizes_.words));
    const Rows& rows =
        results_.emplace_back(pages_.connection.query(pages_of_keys, {pages_.type, pages_.series, sample}));
    for (int row = 0; row < rows.size(); ++row) {
      auto [bound, records] = checked_page(pages_, rows, row);
      found_.try_emplace(std::move(bound), Page{records, records.data()});
    }
    for (std::size_t i = 0; i < entries.size(); i += stride) {
      const Word* key = entries[i].key;
      auto page = found_.lower_bound(Key(key, key + sizes_.words));
      if (page == found_.end()) page = found_.emplace(Key(sizes_.words, ~Word{0}), Page{{}, key}).first;
      if (compare_keys(key, page->second.least, sizes_.words) < 0) page->second.least = key;
    }
  }

  [[nodiscard]] std::vector<PageEntry> uncovered(Entries entries) const {
    std::vector<PageEntry> rest;
    for (const auto& [bound, page] : found_) {
      for (const PageEntry& entry : take_through(bound, entries)) {
        if (compare_keys(entry.key, page.least, sizes_.words) >= 0) break;
        rest.push_back(entry);
      }
    }
    rest.insert(rest.end(), entries.begin(), entries.end());
    return rest;
  }

  const Pages& pages_;
  Sizes sizes_;
  std::vector<Rows> results_;
  std::map<Key, Page> found_;
};

/// Calls `visit(bound, records, entries)` for each page in which entries belong, and `end_batch()` before it
/// reads more. A page may come again in the next batch.
template <class Visit, class EndBatch>
void for_each_page_of(const Pages& pages, std::vector<PageEntry>& all, const Visit& visit,
                      const EndBatch& end_batch) {
  const Sizes sizes(pages);
  sort_entries(all, sizes.words);
  const std::size_t pages_per_batch = 4 * sizes.pages_per_statement;
  const std::size_t most_keys = std::min(most_keys_per_batch, pages_per_batch * sizes.capacity);
  std::size_t keys_per_batch = pages_per_batch;
  for (Entries rest = all; !rest.empty();) {
    Entries batch = rest.first(std::min(rest.size(), keys_per_batch));
    rest = rest.subspan(batch.size());
    const Cover cover(pages, batch);
    keys_per_batch =
        std::clamp(batch.size() * pages_per_batch / cover.pages().size(), pages_per_batch, most_keys);
    for (const auto& [bound, page] : cover.pages())
      visit(bound, page.records, cover.take_through(bound, batch));
    end_batch();
  }
}

class PageWriter {
 public:
  explicit PageWriter(const Pages& pages) : pages_(pages), sizes_(pages) {}

  /// As few pages as will hold them, equally full. The last has the bound.
  void put(Blob records, const void* bound) {
    if (records.empty()) {
      pages_.connection.send("DELETE FROM kernway.pages WHERE type = $1 AND series = $2 AND bound = $3",
                             {pages_.type, pages_.series, Blob(bound_of(bound, sizes_.words))});
    }
    for (std::size_t left = (records.size() / sizes_.record + sizes_.capacity - 1) / sizes_.capacity;
         left > 0; --left) {
      const Blob page = records.first(records.size() / sizes_.record / left * sizes_.record);
      records = records.subspan(page.size());
      bounds_.add(bound_of(left == 1 ? bound : page.last(sizes_.record).data(), sizes_.words));
      records_.add(page);
      if (records_.bytes().size() >= bytes_per_statement) send();
    }
  }

  void put(Blob records) {
    if (!records.empty()) put(records, records.last(sizes_.record).data());
  }

  void send() {
    if (bounds_.is_empty()) return;
    pages_.connection.send(
        "INSERT INTO kernway.pages SELECT $1, $2, unnest($3), unnest($4) "
        "ON CONFLICT (type, series, bound) DO UPDATE SET records = excluded.records",
        {pages_.type, pages_.series, std::exchange(bounds_, Array()), std::exchange(records_, Array())});
  }

 private:
  const Pages& pages_;
  Sizes sizes_;
  Array bounds_;
  Array records_;
};

/// The result lies in `room`.
Blob merge_records(const Sizes& sizes, Blob old, Entries entries, std::vector<std::byte>& room) {
  room.resize(std::max(room.size(), old.size() + entries.size() * sizes.record));
  std::byte* end = room.data();
  for (const PageEntry& entry : entries) __builtin_prefetch(entry.value);
  for (const PageEntry& entry : entries) {
    const Word* key = sizes.words == 1 ? &entry.first_word : entry.key;
    // A key that came twice would make the page unreadable.
    if (end != room.data() && compare_keys(end - sizes.record, key, sizes.words) == 0) continue;
    std::size_t before = 0;
    while (before < old.size() && compare_keys(&old[before], key, sizes.words) < 0) before += sizes.record;
    end = std::copy_n(old.data(), before, end);
    old = old.subspan(before);
    if (!old.empty() && compare_keys(old.data(), key, sizes.words) == 0) old = old.subspan(sizes.record);
    if (entry.value == nullptr) continue;
    end = std::copy_n(reinterpret_cast<const std::byte*>(key), sizes.key, end);
    end = std::copy_n(entry.value, sizes.record - sizes.key, end);
  }
  return {room.data(), std::copy_n(old.data(), old.size(), end)};
}

/// It sees the pages as they were when it was made.
class Cursor {
 public:
  explicit Cursor(const Pages& pages) : pages_(pages) {
    static std::atomic<std::uint64_t> count;
    number_ = ++count;
    pages.connection.send(
        fmt::format("DECLARE pages_{} NO SCROLL CURSOR FOR SELECT bound, records FROM kernway.pages "
                    "WHERE type = {} AND series = {} ORDER BY bound",
                    number_, pages.type, pages.series));
  }

  void visit_all(const Pages::Visitor& visit) const {
    const Sizes sizes(pages_);
    Key key(sizes.words);
    Key last_bound;
    for (bool has_more = true; has_more;) {
      const Rows rows =
          pages_.connection.query(fmt::format("FETCH {} FROM pages_{}", sizes.pages_per_statement, number_));
      has_more = std::cmp_equal(rows.size(), sizes.pages_per_statement);
      for (int row = 0; row < rows.size(); ++row) {
        auto [bound, records] = checked_page(pages_, rows, row);
        if (!last_bound.empty() && compare_keys(records.data(), last_bound.data(), sizes.words) <= 0)
          pages_.connection.fail_as_damaged(
              fmt::format("pages of the grain type {:?} overlap", pages_.schema.name));
        last_bound = std::move(bound);
        for (; !records.empty(); records = records.subspan(sizes.record)) {
          std::memcpy(key.data(), records.data(), sizes.key);
          visit(key.data(), records.subspan(sizes.key, pages_.value_bytes));
        }
      }
    }
    pages_.connection.send(fmt::format("CLOSE pages_{}", number_));
  }

 private:
  const Pages& pages_;
  std::uint64_t number_ = 0;
};

}  // namespace

bool Pages::is_empty() const {
  return connection.query("SELECT FROM kernway.pages WHERE type = $1 AND series = $2 LIMIT 1", {type, series})
             .size() == 0;
}

void Pages::load(std::vector<PageEntry> entries, const Visitor& found) const {
  const Sizes sizes(*this);
  const auto look_in = [&](const Key&, Blob records, Entries wanted) {
    for (const PageEntry& entry : wanted) {
      while (!records.empty() && compare_keys(records.data(), entry.key, sizes.words) < 0)
        records = records.subspan(sizes.record);
      if (!records.empty() && compare_keys(records.data(), entry.key, sizes.words) == 0)
        found(entry.key, records.subspan(sizes.key, value_bytes));
    }
  };
  for_each_page_of(*this, entries, look_in, [] {});
}

void Pages::scan(const Visitor& visit) const { Cursor(*this).visit_all(visit); }

std::int64_t Pages::write(std::vector<PageEntry> entries) const {
  const Sizes sizes(*this);
  PageWriter writer(*this);
  std::vector<std::byte> room;
  std::int64_t added_bytes = 0;
  const auto change = [&](const Key& bound, Blob old, Entries changes) {
    const Blob merged = merge_records(sizes, old, changes, room);
    added_bytes += std::ssize(merged) - std::ssize(old);
    if (merged.size() != old.size() ||
        (!old.empty() && std::memcmp(merged.data(), old.data(), old.size()) != 0))
      writer.put(merged, bound.data());
  };
  for_each_page_of(*this, entries, change, [&] { writer.send(); });
  return added_bytes / static_cast<std::int64_t>(sizes.record);
}

void Pages::convert(const Pages& today, const std::function<Blob(Blob)>& conversion) const {
  const Cursor old(*this);
  clear();
  const Sizes sizes(today);
  const std::size_t common_key_bytes = std::min(sizes.key, Sizes(*this).key);
  PageWriter writer(today);
  std::vector<std::byte> page;
  old.visit_all([&](const Word* key, Blob value) {
    const std::size_t start = page.size();
    page.resize(start + sizes.record);
    std::memcpy(&page[start], key, common_key_bytes);
    std::memcpy(&page[start + sizes.key], conversion(value).data(), today.value_bytes);
    if (page.size() < sizes.capacity * sizes.record) return;
    writer.put(page);
    page.clear();
  });
  writer.put(page);
  writer.send();
}

void Pages::fill(std::vector<PageEntry> entries) const {
  const Sizes sizes(*this);
  sort_entries(entries, sizes.words);
  PageWriter writer(*this);
  std::vector<std::byte> room;
  writer.put(merge_records(sizes, {}, entries, room));
  writer.send();
}

void Pages::clear() const {
  // No other statement's time grows with the shard.
  connection.query_with_patience(std::chrono::minutes(30),
                                 "DELETE FROM kernway.pages WHERE type = $1 AND series = $2", {type, series});
}

}  // namespace kw::cluster::postgres
