#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <kernway/runtime/buffer.hpp>

#include "runtime/segments.hpp"

namespace kw::detail {

/// A whole buffer as it once was. Like an entry of the bridge's log it copies nothing: it borrows the host's
/// bytes until they are overwritten, and remembers the launches that made those on a device. Any thread may
/// use it.
class Savepoint {
 public:
  explicit Savepoint(UntypedBuffer buffer);

  /// In order, all that was written since, and perhaps more.
  [[nodiscard]] std::vector<Range> changes() const;

  /// These may replay launches, and throw kw::DeviceError while no device works. Reading needs prepare().
  void prepare(std::span<const Range> ranges) const;
  void read(const Range& range, std::span<std::byte> to) const;
  void restore() const;

 private:
  /// Zeros, if it has neither a snapshot nor a recipe.
  struct Part {
    Range range;
    std::shared_ptr<const Snapshot> snapshot;
    std::shared_ptr<Recipe> recipe;

    [[nodiscard]] bool is_still(const Segment& segment) const;
  };

  [[nodiscard]] std::span<const Part> parts_in(const Range& range) const;

  UntypedBuffer buffer_;
  BufferState& state_;
  std::vector<Part> parts_;
};

/// Afterwards no device is needed to read it. Throws what has spoilt it.
void bring_home(const UntypedBuffer& buffer);
/// The same, for those parts of a whole buffer that a bridge could not make again.
void protect(const UntypedBuffer& buffer);

}  // namespace kw::detail
