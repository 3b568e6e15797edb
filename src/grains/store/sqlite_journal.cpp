#include "grains/store/sqlite_journal.hpp"

namespace kw::detail::sqlite {

void read_journal(Connection& connection, TypeContents& contents) {
  Statement channels(connection, "SELECT channel, trimmed FROM channels WHERE type = ?");
  for (channels.with(contents.type); channels.next_row();)
    contents.trimmed[static_cast<Channel>(channels.integer(0))] =
        static_cast<std::uint64_t>(channels.integer(1));
  Statement chunks(connection,
                   "SELECT channel, first, count, stamp, records FROM chunks WHERE type = ? ORDER BY 1, 2");
  for (chunks.with(contents.type); chunks.next_row();) {
    JournalChunk chunk{static_cast<Channel>(chunks.integer(0)), static_cast<std::uint64_t>(chunks.integer(1)),
                       static_cast<std::uint64_t>(chunks.integer(2)),
                       Stamp{static_cast<std::uint64_t>(chunks.integer(3))}, whole_words_of(chunks.blob(4))};
    contents.chunks.push_back(std::make_shared<const JournalChunk>(std::move(chunk)));
  }
}

void write_chunks(Connection& connection, TypeNumber type, const JournalChunks& chunks) {
  if (chunks.empty()) return;
  Statement insert(connection, "INSERT OR REPLACE INTO chunks VALUES (?,?,?,?,?,?)");
  for (const auto& chunk : chunks) {
    insert
        .with(type, std::int64_t{chunk->channel}, static_cast<std::int64_t>(chunk->first),
              static_cast<std::int64_t>(chunk->count), static_cast<std::int64_t>(chunk->stamp.bits),
              std::as_bytes(std::span(chunk->words)))
        .run();
  }
}

void trim_journal(Connection& connection, TypeNumber type, const std::map<Channel, std::uint64_t>& trimmed) {
  for (const auto& [channel, through] : trimmed) {
    for (const char* sql : {"INSERT OR REPLACE INTO channels VALUES (?,?,?)",
                            "DELETE FROM chunks WHERE type = ? AND channel = ? AND first <= ?"})
      Statement(connection, sql).with(type, std::int64_t{channel}, static_cast<std::int64_t>(through)).run();
  }
}

}  // namespace kw::detail::sqlite
