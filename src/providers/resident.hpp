// Kernels that stay on a device, and talk to the host through memory that both can address. This is no part
// of the plug-ins' interface.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <kernway/providers/provider.hpp>

namespace kw::providers {

/// The kernel runs as one item, and takes a mailbox, a table in the device's memory, and the most polls in
/// vain and pieces of work after which it must end. It keeps in the table what it needs to go on.
struct ResidentLayout {
  std::size_t mailbox_words = 0;
  std::size_t table_words = 0;
  /// Places in the mailbox. The kernel ends soon after the first is set, and it sets the second as it begins.
  std::size_t stop_word = 0;
  std::size_t begun_word = 0;
};

/// One thread uses it, unless a comment says otherwise. After a call has thrown, it can only be destroyed.
/// Destroying it waits for the kernel.
class Resident {
 public:
  virtual ~Resident() = default;

  /// Its content is undefined at first.
  [[nodiscard]] virtual std::span<std::uint64_t> mailbox() = 0;

  /// These two are for the time between stays. A start counts as a launch, and returns false while the driver
  /// is doing something that would wait for the kernel.
  virtual void write_table(std::span<const std::uint64_t> table) = 0;
  [[nodiscard]] virtual bool start() = 0;

  /// Returns false once the stay is over. Call it all the time until then, since the CPU runs the kernel
  /// here.
  [[nodiscard]] virtual bool advance() = 0;
  /// Asks the kernel to end after its present piece of work.
  virtual void park() noexcept = 0;

  /// Any thread may call these two. A kernel may have to wait for others before it begins.
  [[nodiscard]] virtual bool has_begun() const = 0;
  /// Makes advance() throw a kw::CancelledError soon, even in a piece of work without end. Returns false if
  /// the provider cannot promise that.
  virtual bool cancel() noexcept = 0;
};

/// What a built-in provider's executor may also be.
class ResidentHost {
 public:
  /// Only the observer's print() is called. It and the code outlive the result.
  virtual std::unique_ptr<Resident> make_resident(const Code& code, std::size_t kernel,
                                                  const ResidentLayout& layout, Observer& observer) = 0;

 protected:
  ~ResidentHost() = default;
};

/// For a check that failed outside of any piece of work.
[[noreturn]] inline void throw_resident_fault() {
  throw DeviceError("a resident kernel failed a check", FailureClass::kernel_bug,
                    FailureEffect::may_have_written);
}

}  // namespace kw::providers
