#pragma once

#include <memory>

#include "grains/store/sqlite_connection.hpp"
#include "grains/store/type_tables.hpp"

namespace kw::detail::sqlite {

/// Within the caller's transaction.
std::unique_ptr<TypeTables> type_tables_of(Connection& connection);

}  // namespace kw::detail::sqlite
