#include "grains/store/attached_types.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <kernway/grains/errors.hpp>

namespace kw::detail {
namespace {

bool changes_fit(const TypeChanges& changes, const Schema& schema) {
  const std::size_t words = schema.key.words;
  const auto has_key = [&](const auto& each) { return each.key.size() == words; };
  const auto has_message = [&](const auto& each) {
    return each.kind < schema.messages.size() && each.message.size() == schema.message_words(each.kind);
  };
  return changes.keys.size() % words == 0 &&
         changes.states.size() == changes.keys.size() / words * schema.state.size &&
         std::ranges::all_of(changes.attachments, has_key) &&
         std::ranges::all_of(
             changes.timers,
             [&](const StoredTimer& each) { return has_key(each) && (!each.due || has_message(each)); }) &&
         std::ranges::all_of(changes.messages, [&](const StoredMessage& each) {
           return (each.key.empty() || has_key(each)) && has_message(each);
         });
}

}  // namespace

void AttachedTypes::add(TypeNumber type, const Schema& schema) {
  const std::scoped_lock guard(mutex_);
  schemas_[type] = std::make_shared<const Schema>(schema);
}

std::shared_ptr<const Schema> AttachedTypes::schema_of(TypeNumber type) const {
  const std::scoped_lock guard(mutex_);
  const auto found = schemas_.find(type);
  if (found == schemas_.end())
    throw StoreError(fmt::format("grain type {} is not attached to the store", type));
  return found->second;
}

std::shared_ptr<const Schema> AttachedTypes::schema_for(const TypeChanges& changes) const {
  std::shared_ptr<const Schema> schema = schema_of(changes.type);
  if (changes_fit(changes, *schema)) return schema;
  throw StoreError(fmt::format("a checkpoint does not fit the sizes of the grain type {:?}", schema->name));
}

}  // namespace kw::detail
