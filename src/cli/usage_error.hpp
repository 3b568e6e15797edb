#pragma once

#include <kernway/base/error.hpp>

namespace kw::cli {

/// The command line itself is wrong, whatever the files hold. The exit status is 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace kw::cli
