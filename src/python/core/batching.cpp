#include <deque>
#include <utility>

#include "python/arrays/contiguous_bytes.hpp"
#include "python/core/bindings.hpp"
#include "python/core/blocking.hpp"
#include "python/core/deferred.hpp"
#include "python/core/options.hpp"
#include "python/core/targets.hpp"

namespace kw::python {
namespace {

using detail::UntypedBatcher;
using detail::UntypedReply;

/// Each is a slot's name, a buffer, the bytes of a value, or None for an empty buffer.
detail::OpenCall open_call_of(const Kernel& kernel, const nb::list& arguments) {
  detail::OpenCall call{.kernel = kernel};
  for (const nb::handle given : arguments) {
    auto& [role, argument] = call.arguments.emplace_back();
    if (nb::isinstance<nb::str>(given)) {
      role = static_cast<detail::SlotRole>(
          choice_from(given, "a slot", {"shared", "input", "offsets", "output", "output_per_element"}));
    } else if (nb::bytes bytes; nb::try_cast(given, bytes)) {
      argument = Argument::from_bytes({static_cast<const std::byte*>(bytes.data()), bytes.size()});
    } else {
      argument = given.is_none() ? UntypedBuffer() : nb::cast<UntypedBuffer>(given);
    }
  }
  return call;
}

class BatcherHandle {
 public:
  BatcherHandle(nb::handle device, const Kernel& kernel, const nb::list& arguments, nb::handle keywords) {
    read_options("Batcher", keywords,
                 {{"max_delay", options_.max_delay},
                  {"max_queued", options_.max_queued},
                  {"when_full", options_.when_full, {"block", "reject"}},
                  {"max_batch_elements", options_.max_batch_elements},
                  {"when_unproven", options_.when_unproven, {"refuse", "run_alone", "merge"}}});
    const detail::OpenCall call = open_call_of(kernel, arguments);
    const Bridge bridge = bridge_for(device);
    const nb::gil_scoped_release unlocked;
    batcher_ = std::make_unique<UntypedBatcher>(bridge, call, options_);
  }
  BatcherHandle(const BatcherHandle&) = delete;
  BatcherHandle& operator=(const BatcherHandle&) = delete;
  /// It waits for the requests that are queued, but cancels them after Ctrl-C, and once Python has ended.
  ~BatcherHandle() {
    if (Py_IsInitialized() == 0) {
      cancel_requests();
      return;
    }
    const nb::error_scope pending_error;
    try {
      run_or_stop([&] { batcher_.reset(); }, [&] { cancel_requests(); });
    } catch (nb::python_error& raised) {
      raise_later(raised, "the end of a kw.Batcher");
    }
  }

  [[nodiscard]] const UntypedBatcher& get() const { return *batcher_; }

  [[nodiscard]] UntypedReply submit(nb::handle elements, nb::handle timeout) {
    const UntypedReply reply = admit(elements, timeout);
    while (!pending_.empty() && pending_.front().ready()) pending_.pop_front();
    return pending_.emplace_back(reply);
  }

 private:
  void cancel_requests() const {
    try {
      for (const UntypedReply& reply : pending_) reply.cancel();
    } catch (const Error&) {  // NOLINT(*-empty-catch): in the child of a fork nothing waits for them.
    }
  }

  [[nodiscard]] UntypedReply admit(nb::handle elements, nb::handle timeout) const {
    const auto limit = value_from<std::optional<std::chrono::nanoseconds>>(timeout, "timeout");
    const detail::Deadline deadline = limit ? detail::deadline_after(*limit) : detail::Deadline::max();
    ContiguousBytes memory;
    if (!memory.take(elements, false)) throw nb::python_error();
    const std::span<const std::byte> bytes = memory.bytes();
    {
      const nb::gil_scoped_release unlocked;
      if (options_.when_full == WhenFull::reject ||
          std::cmp_less(get().statistics().queued, options_.max_queued))
        return get().submit(bytes, deadline);
    }
    return patiently([batcher = get(), copy = std::vector(bytes.begin(), bytes.end()), deadline] {
      return batcher.submit(copy, deadline);
    });
  }

  BatcherOptions options_;
  std::unique_ptr<UntypedBatcher> batcher_;
  /// Oldest first. Some have their outcome.
  std::deque<UntypedReply> pending_;
};

LaunchReport outcome_of(const UntypedReply& reply) {
  if (!reply.ready()) return patiently([reply] { return reply.report(); });
  run_deferred();
  return reply.report();
}

}  // namespace

void bind_batching(nb::module_& module) {
  nb::class_<UntypedReply>(module, "BatchReply")
      .def("ready", &UntypedReply::ready)
      .def("cancel", &UntypedReply::cancel, nb::call_guard<nb::gil_scoped_release>())
      .def("report", [](const UntypedReply& reply) { return plain(outcome_of(reply)); })
      .def("results", [](const UntypedReply& reply) {
        outcome_of(reply);
        const std::span<const std::byte> bytes = reply.bytes();
        return nb::bytearray(bytes.data(), bytes.size());
      });
  nb::class_<BatcherHandle>(module, "Batcher")
      .def(nb::init<nb::handle, const Kernel&, const nb::list&, nb::handle>(), nb::arg().none(), nb::arg(),
           nb::arg(), nb::arg())
      .def("submit", &BatcherHandle::submit, nb::arg(), nb::arg().none())
      .def("close", [](const BatcherHandle& handle) { handle.get().close(); })
      .def("statistics", [](const BatcherHandle& handle) { return plain(handle.get().statistics()); })
      .def("batch_size", [](const BatcherHandle& handle) { return handle.get().batch_size(); });
}

}  // namespace kw::python
