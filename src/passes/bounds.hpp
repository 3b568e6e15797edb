#pragma once

#include <functional>
#include <vector>

#include "ir/builder.hpp"

namespace kw::passes {

/// A load, store or atomic whose pointer is known to point into `object`.
struct ResolvedAccess {
  const ir::Op& op;
  ir::ObjectId object;
  ir::Value byte_offset;
};

/// "read" or "wrote".
const char* verb_of(const ir::Op& access);

/// Emits the checks that keep an access inside its object and inside each array or span that it indexes.
/// `definitions` describes the body that holds the access, and `mapped` takes its values to the new body.
void emit_bounds_checks(ir::Builder& builder, const ResolvedAccess& access,
                        const std::vector<const ir::Op*>& definitions,
                        const std::function<ir::Value(ir::Value)>& mapped);

}  // namespace kw::passes
