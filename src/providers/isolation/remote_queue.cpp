#include "providers/isolation/remote_queue.hpp"

#include <algorithm>

#include "providers/isolation/remote_code.hpp"

namespace kw::providers::isolation {
namespace {

class RemoteQueue final : public Queue, private Inbox {
 public:
  RemoteQueue(Worker& worker, bool timed)
      : worker_(worker),
        channel_(worker.lease_channel()),
        start_(worker.call_on<QueueMark>(*channel_, Writer().start(Call::create_queue, timed))) {
    worker_.watch(*this);
  }
  RemoteQueue(const RemoteQueue&) = delete;
  RemoteQueue& operator=(const RemoteQueue&) = delete;

  ~RemoteQueue() override {
    worker_.forget(*this);
    send_unless_lost(order_.start(Order::close));
  }

  Ticket launch(const Dispatch& dispatch, Observer& observer) override {
    const RemoteCode& code = RemoteCode::of(dispatch);
    add_dispatch(order_.start(Order::launch), code.handle(), dispatch);
    return submit(order_, {.observer = &observer, .sites = &code.sites(dispatch.kernel)});
  }

  // The command exists only once its bytes are sent, so no loss can end it while they are being read.
  Ticket upload(std::span<const std::byte> from, Place to, Observer& observer) override {
    send(order_.start(Order::upload, to, from.size()).bytes());
    for (std::size_t sent = 0; sent < from.size(); sent += Channel::max_bulk) {
      send({}, from.subspan(sent, std::min(from.size() - sent, Channel::max_bulk)));
      worker_.note_progress();
    }
    return submit(order_.start(), {.observer = &observer});
  }

  Ticket download(Place from, std::span<std::byte> to, Observer& observer) override {
    return submit(order_.start(Order::download, from, to.size()), {.observer = &observer, .unfilled = to});
  }

  Ticket clear(Place place, std::uint64_t bytes, Observer& observer) override {
    return submit(order_.start(Order::clear, place, bytes), {.observer = &observer});
  }

  Ticket copy(Executor& /*owner*/, Place from, Place to, std::uint64_t bytes, Observer& observer) override {
    return submit(order_.start(Order::copy, from, to, bytes), {.observer = &observer});
  }

  void follow(Queue& other, Ticket ticket) override {
    const auto& earlier = static_cast<const RemoteQueue&>(other);
    if (&earlier == this || ticket <= earlier.completed_) return;
    const auto [progress, before] = earlier.start_;
    send(order_.start(Order::follow, QueueMark(progress, before + ticket)).bytes());
  }

  Ticket completed() override {
    if (const std::unique_lock lock(reading_, std::try_to_lock); lock) read_arrived();
    return completed_;
  }

  void wait(Ticket ticket) override {
    Worker::Vigil vigil(worker_, Worker::Vigil::For::queue);
    while (completed_ < std::min<Ticket>(ticket, submitted_)) {
      std::unique_lock lock(reading_);
      const Channel::Position seen = read_arrived();
      lock.unlock();
      if (completed_ < ticket && !worker_.is_lost()) channel_->await_more(seen, [&] { vigil.stall(); });
    }
  }

 private:
  struct Command {
    Observer* observer = nullptr;
    /// Null unless it is a launch.
    const Sites* sites = nullptr;
    std::span<std::byte> unfilled;
  };

  void send(std::string_view message, std::span<const std::byte> bulk = {}) {
    try {
      worker_.throw_if_lost();
      Worker::Vigil vigil(worker_, Worker::Vigil::For::queue);
      channel_->send(message, bulk, [&] {
        vigil.stall();
        worker_.throw_if_lost();
      });
    } catch (const Garbled&) {
      worker_.lose_to_garbage();
      worker_.throw_if_lost();
    }
  }

  void send_unless_lost(const Writer& order) noexcept {
    try {
      send(order.bytes());
    } catch (const DeviceError&) {  // NOLINT(*-empty-catch): the loss ends whatever is unfinished.
    }
  }

  Ticket submit(const Writer& order, const Command& command) {
    worker_.throw_if_lost();
    {
      const std::lock_guard lock(commands_mutex_);
      commands_.push_back(command);
    }
    const Ticket ticket = ++submitted_;
    send_unless_lost(order);
    return ticket;
  }

  bool read_replies() noexcept override {
    const std::lock_guard lock(reading_);
    read_arrived();
    const std::lock_guard commands_lock(commands_mutex_);
    return std::ranges::any_of(commands_, [](const Command& command) { return command.sites != nullptr; });
  }

  /// Returns how far it read. What a lost worker said before its end still counts.
  Channel::Position read_arrived() noexcept {
    const bool was_lost = worker_.is_lost();
    const Channel::Position end = channel_->arrived();
    try {
      while (!is_deaf_ && channel_->receive(end)) take_reply(Reader(channel_->message()));
    } catch (const std::exception&) {
      worker_.lose_to_garbage();
      is_deaf_ = true;
    }
    is_deaf_ |= was_lost;
    while (is_deaf_ && oldest() != nullptr) finish({.error = worker_.loss(FailureEffect::may_have_written)});
    return end;
  }

  void take_reply(Reader reply) {
    Command* command = oldest();
    if (command == nullptr) throw Garbled();
    worker_.note_progress();
    const auto words_of = [&](std::uint64_t site) {
      if (command->sites == nullptr || site >= command->sites->size()) throw Garbled();
      return (*command->sites)[site];
    };
    switch (reply.take<Reply>()) {
      case Reply::print: {
        const auto [site, words] = reply.take<std::tuple<std::uint64_t, std::vector<std::uint64_t>>>();
        if (words_of(site) != words.size()) throw Garbled();
        return command->observer->print(site, words.data());
      }
      case Reply::data:
        command->unfilled = channel_->take_bulk(command->unfilled);
        return;
      case Reply::finished: {
        const auto outcome = reply.take<Outcome>();
        if (outcome.fault && words_of(outcome.fault->site)) throw Garbled();
        if (!outcome.error && !command->unfilled.empty()) throw Garbled();
        worker_.notice(outcome.error);
        return finish(outcome);
      }
    }
  }

  Command* oldest() {
    const std::lock_guard lock(commands_mutex_);
    return commands_.empty() ? nullptr : &commands_.front();
  }

  void finish(const Outcome& outcome) {
    std::unique_lock lock(commands_mutex_);
    Observer& observer = *commands_.front().observer;
    commands_.pop_front();
    lock.unlock();
    observer.finished(outcome);
    ++completed_;
  }

  Worker& worker_;
  const Worker::Lease channel_;
  const QueueMark start_;
  Writer order_;

  std::mutex commands_mutex_;
  std::deque<Command> commands_;
  std::atomic<Ticket> submitted_ = 0;
  std::atomic<Ticket> completed_ = 0;

  /// Held while observers run, which keeps them in order.
  std::mutex reading_;
  /// Commands have been failed without their replies, so later replies would go to the wrong ones.
  bool is_deaf_ = false;
};

}  // namespace

std::unique_ptr<Queue> make_remote_queue(Worker& worker, bool timed) {
  return std::make_unique<RemoteQueue>(worker, timed);
}

}  // namespace kw::providers::isolation
