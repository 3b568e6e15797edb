#include "providers/cuda/queue.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "providers/cuda/parameters.hpp"
#include "providers/cuda/recording.hpp"
#include "providers/cuda/reports.hpp"
#include "providers/cuda/staging.hpp"
#include "providers/cuda/timeline.hpp"
#include "providers/printed/source.hpp"

namespace kw::providers::cuda {
namespace {

/// Each has a report of its own. The driver's own queue is about as deep.
constexpr Timeline::Position steps_in_flight = 1024;

api::Address device_address(Place place) { return place.memory + place.offset; }

class CudaQueue final : public Queue {
 public:
  CudaQueue(const Card& card, bool timed)
      : card_(card),
        context_(card.context),
        driver_(context_.driver()),
        timed_(timed),
        timeline_(std::make_shared<Timeline>(context_, timed)),
        stream_(timeline_->stream()),
        board_(context_, steps_in_flight),
        libraries_(context_, card.libraries, *timeline_) {}

  Ticket launch(const Dispatch& dispatch, Observer& observer) override {
    if (!printed::has_items(dispatch)) return submit(observer, [](Step&) {});
    context_.throw_if_lost();
    Kernel& kernel = CudaCode::kernel_of(dispatch);
    const Plan plan = kernel.plan(dispatch);
    Extras extras;
    if (kernel.prints()) extras.log = &free_log();
    if (kernel.printed().spilled_bytes != 0) extras.spills = upload_spills(kernel, dispatch);
    if (kernel.reports()) extras.board = &board_;
    extras.report = timeline_->last_position() % steps_in_flight;

    const Ticket ticket = submit(observer, [&](Step& step) {
      step.library = libraries_.start(*kernel.facts().function, dispatch, has_started_);
      if (!step.library.empty()) return;
      // It may make the driver enlarge its room for local arrays, which waits for all kernels.
      std::optional<Parking::Hold> hold;
      if (kernel.is_first_launch()) hold.emplace(driver_.parking);
      step.kernel = &kernel;
      step.extras = extras;
      step.items = dispatch.items;
      parameters_.for_each_piece(
          kernel, plan, dispatch, extras, card_.limits.grid,
          [&](const api::KernelNode& node) { start(driver_.launch(node, stream_), kernel.action()); });
    });
    if (kernel.prints()) last_printer_ = ticket;
    return ticket;
  }

  Ticket upload(std::span<const std::byte> from, Place to, Observer& observer) override {
    return submit(observer, [&](Step&) { send(from, device_address(to)); });
  }

  Ticket download(Place from, std::span<std::byte> to, Observer& observer) override {
    return submit(observer, [&](Step&) {
      in_pieces(to.size(), [&](std::size_t offset, std::span<std::byte> room) {
        start(driver_.memcpy_to_host(room.data(), device_address(from) + offset, room.size(), stream_),
              "copy to the host");
        return Step{.staged = room, .destination = to.data() + offset};
      });
    });
  }

  Ticket clear(Place place, std::uint64_t bytes, Observer& observer) override {
    return submit(observer, [&](Step&) {
      start(driver_.memset(device_address(place), 0, bytes, stream_), "clear memory");
    });
  }

  Ticket copy(Executor& owner, Place from, Place to, std::uint64_t bytes, Observer& observer) override {
    const Context& source = static_cast<const CardExecutor&>(owner).card().context;
    source.throw_if_lost();
    return submit(observer, [&](Step&) {
      if (&source == &context_) {
        start(driver_.memcpy_on_device(device_address(to), device_address(from), bytes, stream_),
              "copy memory");
        return;
      }
      // If this fails, or another library has done it, the copy still works, at worst through the host.
      if (peers_.insert(source.handle()).second) {
        const Parking::Hold hold(driver_.parking);
        driver_.ctx_enable_peer_access(source.handle(), 0);
      }
      start(driver_.memcpy_peer(device_address(to), context_.handle(), device_address(from), source.handle(),
                                bytes, stream_),
            "copy from another device");
    });
  }

  Ticket replay(Recording& any_recording, std::span<Observer* const> observers) override {
    auto& recording = static_cast<CudaRecording&>(any_recording);
    if (timed_) return launch_each(recording, observers);
    make_room();
    CudaRecording::Copy& copy = recording.next_copy();
    const Current current(context_);
    context_.throw_if_lost();
    context_.check(driver_.graph_launch(copy.graph.get(), stream_), "replay launches");
    const auto last_marking = recording.reports() ? Timeline::Marking::always : Timeline::Marking::sometimes;
    for (std::size_t i = 0; i < observers.size(); ++i) {
      const CudaRecording::Launch& launch = recording.launches()[i];
      timeline_->add({.observer = observers[i],
                      .kernel = launch.kernel,
                      .extras = recording.extras_of(copy, i),
                      .items = launch.dispatch.items},
                     i + 1 == observers.size() ? last_marking : Timeline::Marking::never);
    }
    copy.timeline = timeline_;
    copy.position = timeline_->last_position();
    return timeline_->last_ticket();
  }

  void follow(Queue& other, Ticket ticket) override {
    if (const Mark mark = static_cast<CudaQueue&>(other).timeline_->mark_after(ticket)) {
      const Current current(context_);
      context_.check(driver_.stream_wait_event(stream_, mark->get(), 0), "order two queues");
    }
  }

  Ticket completed() override { return timeline_->completed(); }
  void wait(Ticket ticket) override { timeline_->wait(ticket); }

 private:
  /// Frees the report of the next step.
  void make_room() {
    const Timeline::Position next = timeline_->last_position() + 1;
    if (next > steps_in_flight) timeline_->wait_for_step(next - steps_in_flight);
  }

  /// Takes the result of a call that gives the stream work.
  void start(api::Result result, std::string_view action) {
    context_.check(result, action,
                   has_started_ ? FailureEffect::may_have_written : FailureEffect::not_started);
    has_started_ = true;
    // More pieces would fill a stream that no longer moves, and the driver would then block.
    if (is_abandoned(context_)) std::rethrow_exception(context_.loss(FailureEffect::may_have_written));
  }

  /// Makes a command of what `work` starts. Once some of it is under way, a failure goes to the observer.
  template <class Work>
  Ticket submit(Observer& observer, const Work& work) {
    make_room();
    const Current current(context_);
    Step step{.observer = &observer};
    if (timed_) step.start = timeline_->mark();
    context_.throw_if_lost();
    has_started_ = false;
    try {
      work(step);
    } catch (const DeviceError&) {
      if (!has_started_) throw;
      step.error = std::current_exception();
    }
    timeline_->add(std::move(step), timed_ ? Timeline::Marking::always : Timeline::Marking::sometimes);
    return timeline_->last_ticket();
  }

  /// `copy(offset, room)` starts one piece and returns its step.
  template <class Copy>
  void in_pieces(std::size_t bytes, const Copy& copy) {
    if (!staging_) staging_.emplace(context_, *timeline_);
    const auto marking =
        bytes > Staging::largest_piece ? Timeline::Marking::always : Timeline::Marking::sometimes;
    for (std::size_t offset = 0; offset < bytes; offset += Staging::largest_piece) {
      timeline_->add(copy(offset, staging_->take(std::min(Staging::largest_piece, bytes - offset))), marking);
    }
  }

  void send(std::span<const std::byte> from, api::Address to) {
    in_pieces(from.size(), [&](std::size_t offset, std::span<std::byte> room) {
      std::ranges::copy(from.subspan(offset, room.size()), room.begin());
      start(driver_.memcpy_to_device(to + offset, room.data(), room.size(), stream_), "copy from the host");
      return Step{};
    });
  }

  /// One block serves every launch, since the stream overwrites it only after the previous kernel.
  api::Address upload_spills(const Kernel& kernel, const Dispatch& dispatch) {
    const std::vector<std::byte> bytes = printed::pack_spills(kernel.printed(), dispatch.arguments);
    if (bytes.size() > spill_capacity_) {
      timeline_->wait_for_step(timeline_->last_position());
      spills_ = context_.allocate(bytes.size());
      spill_capacity_ = bytes.size();
    }
    const Current current(context_);
    has_started_ = false;
    send(bytes, spills_.get());
    return spills_.get();
  }

  const PrintLog& free_log() {
    timeline_->wait(last_printer_);
    return log_ ? *log_ : log_.emplace(context_);
  }

  /// A graph has no time for each of its kernels.
  Ticket launch_each(const CudaRecording& recording, std::span<Observer* const> observers) {
    for (std::size_t i = 0; i < observers.size(); ++i) {
      try {
        launch(recording.launches()[i].dispatch, *observers[i]);
      } catch (const Error&) {
        if (i == 0) throw;
        timeline_->add({.observer = observers[i], .error = std::current_exception()},
                       Timeline::Marking::never);
      }
    }
    return timeline_->last_ticket();
  }

  const Card& card_;
  const Context& context_;
  const Driver& driver_;
  const bool timed_;
  const std::shared_ptr<Timeline> timeline_;
  api::Stream stream_;
  const ReportBoard board_;
  LibraryCalls libraries_;
  Parameters parameters_;
  /// Whether the stream has some of the command that is being queued.
  bool has_started_ = false;
  std::optional<Staging> staging_;
  std::optional<PrintLog> log_;
  Ticket last_printer_ = 0;
  Owned<api::Address> spills_;
  std::size_t spill_capacity_ = 0;
  std::set<api::Context> peers_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(const Card& card, bool timed) {
  return std::make_unique<CudaQueue>(card, timed);
}

}  // namespace kw::providers::cuda
