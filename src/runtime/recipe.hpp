// Bytes that a bridge's launch wrote carry a recipe for making them again. Whoever else uses them first makes
// sure of them, so that a device's failure never shows.
#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>

#include <kernway/base/error.hpp>

#include "runtime/buffer_state.hpp"
#include "runtime/lock.hpp"

namespace kw::detail {

/// No device can make the bytes just now. Their recipe stays, for the next use.
class RebuildError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// It is never destroyed under the runtime's lock.
class Recipe {
 public:
  virtual ~Recipe() = default;

  /// Makes the bytes apart from the buffer, unless that is done. It may take long and launch anywhere, so the
  /// caller holds no lock, and no Claim but a loan. Throws RebuildError.
  virtual void rebuild() = 0;
  /// After rebuild(), copies the bytes of a range to `to`.
  virtual void restore(const BufferState& buffer, const Range& range, std::byte* to) const = 0;
  /// After rebuild(), what stands against a range that lies in one segment. Null if nothing does.
  [[nodiscard]] virtual std::shared_ptr<const Verdict> verdict(const BufferState& buffer,
                                                               const Range& range) const = 0;
};

/// Whether the launch was cut short or turned away, and so is to be undone and perhaps tried again.
[[nodiscard]] bool blames_device(const std::exception_ptr& error);

/// A range that its recipe must make again.
struct Damage {
  BufferState* buffer;
  Range range;
  std::shared_ptr<Recipe> recipe;
};

/// These three need a Claim on the range. The first waits for the bytes that have recipes and brings them to
/// the host. The second also drops the recipes, unless it returns damage.
std::optional<Damage> fetch(Lock& lock, BufferState& buffer, const Range& range);
std::optional<Damage> secure(Lock& lock, BufferState& buffer, const Range& range);
void drop_recipes(Lock& lock, BufferState& buffer, const Range& range);

/// Call it without a Claim, and look again afterwards.
void repair(Lock& lock, Damage damage);

}  // namespace kw::detail
