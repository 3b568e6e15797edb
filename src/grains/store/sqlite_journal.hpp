// The journal of one grain type. The caller has a transaction open.
#pragma once

#include "grains/store/sqlite_connection.hpp"
#include "grains/store/store.hpp"

namespace kw::detail::sqlite {

/// Sets the contents' chunks, and how far each channel is trimmed.
void read_journal(Connection& connection, TypeContents& contents);
void write_chunks(Connection& connection, TypeNumber type, const JournalChunks& chunks);
void trim_journal(Connection& connection, TypeNumber type, const std::map<Channel, std::uint64_t>& trimmed);

}  // namespace kw::detail::sqlite
