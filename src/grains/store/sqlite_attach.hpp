#pragma once

#include <span>

#include "grains/store/sqlite_connection.hpp"
#include "grains/store/store.hpp"

namespace kw::detail::sqlite {

/// Store::attach, within the caller's transaction.
TypeContents attach_type(Connection& connection, const Schema& schema, std::span<const Migration> migrations);

}  // namespace kw::detail::sqlite
