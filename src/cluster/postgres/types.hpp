// The rows of a shard's grain types. The caller has a transaction open.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cluster/postgres/pages.hpp"
#include "grains/store/type_tables.hpp"

namespace kw::cluster::postgres {

std::unique_ptr<detail::TypeTables> type_tables_of(Connection& connection, std::uint64_t shard_id);

Pages states_of(Connection& connection, detail::TypeInStore type);
/// With `states` empty, they are for looking up.
std::vector<PageEntry> entries_of(const detail::Schema& schema, std::span<const Word> keys, Blob states = {});

std::vector<detail::StoredAttachment> attachments_of(Connection& connection, detail::TypeInStore type,
                                                     std::span<const Word> key);

}  // namespace kw::cluster::postgres
