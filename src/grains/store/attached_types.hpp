#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "grains/store/store.hpp"

namespace kw::detail {

/// The schemas that a store has been given. Any thread may use it. What does not fit them gets a
/// kw::StoreError, so that it never becomes a damaged row.
class AttachedTypes {
 public:
  void add(TypeNumber type, const Schema& schema);
  [[nodiscard]] std::shared_ptr<const Schema> schema_of(TypeNumber type) const;
  [[nodiscard]] std::shared_ptr<const Schema> schema_for(const TypeChanges& changes) const;

 private:
  mutable std::mutex mutex_;
  std::map<TypeNumber, std::shared_ptr<const Schema>> schemas_;
};

}  // namespace kw::detail
