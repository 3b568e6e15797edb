// The tables of clusters in PostgreSQL. docs/grain-store.md describes them.
#pragma once

#include "cluster/postgres/connection.hpp"

namespace kw::cluster::postgres {

/// Throws kw::StoreError if they have another format. It writes nothing.
bool has_tables(Connection& connection);

/// Any number of sessions may try at once.
void create_tables(Connection& connection);

/// Frees the room of replaced rows. It skips the tables that the role does not own, or that somebody is at.
inline constexpr const char* vacuum_statement =
    "VACUUM (SKIP_LOCKED, TRUNCATE false) kernway.pages, kernway.messages, kernway.chunks, "
    "kernway.attachments";

}  // namespace kw::cluster::postgres
