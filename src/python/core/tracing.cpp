#include "python/core/tracing.hpp"

#include <any>

#include "python/arrays/waiting.hpp"
#include "python/core/deferred.hpp"
#include "python/core/reports.hpp"

namespace kw::python {
namespace {

using Held = std::shared_ptr<const nb::object>;

struct ContextCapture {
  Held function;

  std::any operator()() const {
    const Captured& captured = latest();
    return captured.function == function ? captured.context : std::any();
  }

  struct Captured {
    Held function;
    Held context;
  };
  /// The main thread's is also read by its deputy, while the main thread waits for that.
  static Captured& latest() {
    static auto& of_main_thread = *new Captured;
    thread_local Captured own;
    return takes_signals() || is_deputy() ? of_main_thread : own;
  }
};

}  // namespace

void set_sinks(BridgeOptions& options, nb::handle log_sink, nb::handle span_sink,
               nb::handle capture_context) {
  TelemetryOptions& telemetry = options.telemetry;
  if (!log_sink.is_none()) {
    telemetry.log_sink = [sink = hold(log_sink)](LogLevel level, std::string_view message) {
      defer([sink, level, text = std::string(message)] { (*sink)(plain(level), plain(text)); });
    };
  }
  if (!span_sink.is_none()) {
    telemetry.span_sink = [sink = hold(span_sink)](const TraceSpan& span) {
      defer([sink, span] {
        const Held* parent = std::any_cast<Held>(&span.parent);
        (*sink)(report_of(span, parent != nullptr ? **parent : nb::none()));
      });
    };
  }
  if (!capture_context.is_none()) telemetry.capture_context = ContextCapture{hold(capture_context)};
}

void capture_context_for(const Bridge& bridge) {
  if (const auto* capture = bridge.options().telemetry.capture_context.target<ContextCapture>())
    ContextCapture::latest() = {capture->function, hold((*capture->function)())};
}

}  // namespace kw::python
