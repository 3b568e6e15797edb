#pragma once

#include <kernway/base/error.hpp>

namespace kw {

/// A silo's store cannot be opened, read or written.
class StoreError : public Error {
 public:
  using Error::Error;
};

/// Another silo owns the store. This one commits nothing more.
class OwnershipError : public StoreError {
 public:
  using StoreError::StoreError;
};

/// The store holds a grain type with another layout, and no migration takes that.
class LayoutError : public StoreError {
 public:
  using StoreError::StoreError;
};

/// The silo already had this numbered message, so it did not run again, and its reply is gone.
class DuplicateError : public Error {
 public:
  using Error::Error;
};

}  // namespace kw
