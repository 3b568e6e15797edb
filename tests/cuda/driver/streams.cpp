#include "machine.hpp"

namespace test_driver {

void Stream::advance() {
  if (card->sticky_error != 0) operations.clear();
  if (operations.empty()) return;
  if (const std::shared_ptr<Moment> after = operations.front().after; after && !after->time) {
    after->stream->advance();
    return;
  }
  if (operations.front().is_kernel && machine().kernels_hang) return;
  const Operation operation = std::move(operations.front());
  operations.pop_front();
  try {
    if (operation.run) operation.run();
  } catch (const Refusal& refusal) {
    card->sticky_error = refusal.result;
  }
}

void Stream::drain() {
  while (!operations.empty()) {
    require(!operations.front().is_kernel || !machine().kernels_hang, not_ready,
            "the call would wait for ever for a kernel that hangs");
    advance();
  }
}

void Stream::stay(const Rest& rest) {
  const auto run = [this, rest] {
    machine().failing_kernel.tick();
    if (rest()) stay(rest);
  };
  operations.push_front({nullptr, run, true, true});
}

void wait_for_resident_kernels() {
  constexpr unsigned most_stretches = 200;
  for (const auto& [handle, object] : machine().objects) {
    auto* const stream = dynamic_cast<Stream*>(object.get());
    for (unsigned stretches = 0; stream != nullptr && !stream->operations.empty() &&
                                 stream->operations.front().is_resident && !machine().kernels_hang;
         ++stretches) {
      require(stretches < most_stretches, not_ready,
              "the call would wait for a resident kernel that was not parked");
      stream->advance();
    }
  }
}

namespace calls {
namespace {

struct EventState : Object {
  bool is_timed = false;
  std::shared_ptr<Moment> moment;
};

/// So that polling ends, yet never succeeds at once, every second query runs one operation.
void advance_for_query(test_driver::Stream& stream) {
  if (++machine().queries % 2 == 0) stream.advance();
  machine().current();
  throw Refusal{not_ready};
}

}  // namespace

void stream_create(Stream* stream, unsigned flags) {
  wait_for_resident_kernels();
  require(flags == 1, invalid_value, "a blocking stream would wait for other libraries' default stream");
  *stream = machine().add<Stream>(std::make_shared<test_driver::Stream>());
}

void stream_destroy(Stream stream) {
  machine().get<test_driver::Stream>(stream)->drain();
  machine().remove<test_driver::Stream>(stream);
}

void stream_query(Stream handle) {
  const auto stream = machine().get<test_driver::Stream>(handle);
  machine().current();
  if (!stream->operations.empty()) advance_for_query(*stream);
}

void stream_synchronize(Stream stream) {
  machine().get<test_driver::Stream>(stream)->drain();
  machine().current();
}

void stream_wait_event(Stream stream, Event event, unsigned flags) {
  machine().current();
  const std::shared_ptr<Moment> moment = machine().get<EventState>(event)->moment;
  require(flags == 0 && moment != nullptr, invalid_value, "the event was never recorded");
  machine().get<test_driver::Stream>(stream)->operations.push_back({moment, nullptr});
}

void event_create(Event* event, unsigned flags) {
  const auto state = std::make_shared<EventState>();
  state->is_timed = (flags & 2) == 0;
  *event = machine().add<Event>(state);
}

void event_destroy(Event event) { machine().remove<EventState>(event); }

void event_record(Event event, Stream stream) {
  machine().current();
  const auto moment = std::make_shared<Moment>();
  moment->stream = machine().get<test_driver::Stream>(stream);
  machine().get<EventState>(event)->moment = moment;
  moment->stream->operations.push_back(
      {nullptr, [moment] { moment->time = std::chrono::steady_clock::now(); }});
}

void event_query(Event event) {
  machine().current();
  const std::shared_ptr<Moment> moment = machine().get<EventState>(event)->moment;
  if (moment && !moment->time) advance_for_query(*moment->stream);
}

void event_elapsed_time(float* milliseconds, Event start, Event end) {
  machine().current();
  const auto time_of = [](Event handle) {
    const auto event = machine().get<EventState>(handle);
    require(event->is_timed && event->moment != nullptr, invalid_handle,
            "the event has no timer or no record");
    require(event->moment->time.has_value(), not_ready, "the event has not happened");
    return *event->moment->time;
  };
  *milliseconds = std::chrono::duration<float, std::milli>(time_of(end) - time_of(start)).count();
}

}  // namespace calls
}  // namespace test_driver
