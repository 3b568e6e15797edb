#include <kernway/grains/streams.hpp>

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "grains/engine.hpp"
#include "grains/outage.hpp"
#include "grains/workers.hpp"
#include "runtime/access.hpp"

namespace kw::detail {
namespace {

/// One fills the batcher while the other's launch runs.
constexpr std::size_t stream_threads = 2;

/// Items that one worker sees through the batcher.
struct Convoy {
  struct Item {
    /// Of its letter, in `letters`.
    std::size_t first_word;
    /// Once it has its outcome.
    std::optional<UntypedReply> reply{};
    std::exception_ptr error{};
    Outage outage{};
  };

  std::vector<Word> letters;
  std::vector<Item> items;
  /// Why some items have no outcome after a worker has had it.
  std::exception_ptr obstacle;

  /// For the silo's thread.
  bool is_sent = false;
  bool is_done = false;
  std::exception_ptr last_obstacle;

  [[nodiscard]] Letter letter(const Item& item) const { return Letter(&letters[item.first_word]); }
};

/// Streams have no state, so all keys share one line. Outcomes leave it in order; until then their letters
/// wait.
class StreamPopulation final : public Population {
 public:
  StreamPopulation(Engine& engine, Schema schema, const UntypedBatcher& batcher)
      : Population(engine, std::move(schema), {}, sizeof(Convoy::Item)),
        batcher_(batcher),
        convoy_items_(batcher.batch_size()),
        workers_(stream_threads, [&engine] { engine.wake(); }) {}

  [[nodiscard]] bool has_work() const override { return false; }
  void resume(Allowance& /*allowance*/) override {}
  void start_round() override {}
  void finish_round() override {}
  [[nodiscard]] Stamp::Time next_due() const override { return Stamp::Time::max(); }

  void take(Letter letter) override {
    if (line_.empty() || line_.back().is_sent || line_.back().items.size() == convoy_items_)
      line_.emplace_back();
    Convoy& convoy = line_.back();
    convoy.items.push_back({convoy.letters.size()});
    convoy.letters.insert(convoy.letters.end(), letter.words().begin(), letter.words().end());
    engine.backlog.ledger.add(letter.header());
  }

  void tend() override {
    // Enough are under way that no worker waits for a round.
    for (; sent_ < std::min(line_.size(), 4 * stream_threads); ++sent_) send(line_[sent_]);
  }

  void poll() override {
    workers_.poll();
    for (; !line_.empty() && line_.front().is_done; line_.pop_front(), --sent_) {
      for (const Convoy::Item& item : line_.front().items) hand_on(line_.front().letter(item), item);
      engine.checkpoints.note_change();
      ++convoys_;
    }
  }

  [[nodiscard]] std::exception_ptr obstacle() const override {
    return line_.empty() ? nullptr : line_.front().last_obstacle;
  }

  void release() override {
    workers_.stop();
    line_.clear();
    batcher_.reset();
  }

 private:
  [[nodiscard]] bool is_active(const Word* /*key*/) const override { return false; }
  void append_active_keys(std::vector<Word>& /*keys*/) const override {}
  void note_grains_durable() override {}

  void capture_grains(TypeChanges& changes) override {
    for (const Convoy& convoy : line_)
      for_each_letter(convoy.letters,
                      [&](Letter letter) { changes.messages.push_back(stored_form_of(letter)); });
  }

  void measure(Occupancy& occupancy) const override {
    occupancy.batches = convoys_;
    occupancy.retries = retries_;
  }

  void send(Convoy& convoy) {
    convoy.is_sent = true;
    workers_.start([this, &convoy] { run(convoy); },
                   [this, &convoy](const std::exception_ptr& error) {
                     convoy.last_obstacle = error ? error : convoy.obstacle;
                     convoy.is_done = !convoy.last_obstacle;
                     if (convoy.is_done) return;
                     ++retries_;
                     send(convoy);
                   });
  }

  /// On a worker. Kernels keep no state, so an item may run again.
  void run(Convoy& convoy) const {
    using namespace std::chrono_literals;
    if (std::exchange(convoy.obstacle, nullptr)) std::this_thread::sleep_for(20ms);
    std::deque<Convoy::Item*> under_way;
    for (Convoy::Item& item : convoy.items) {
      const Bytes input =
          std::as_bytes(convoy.letter(item).message(schema.key.words)).first(schema.messages[0].size);
      // The silo has accepted it, so it waits even for a batcher that rejects.
      while (!item.reply || is_rejected(*item.reply)) {
        if (!is_rejected(item.reply.emplace(batcher_->submit(input, Deadline::max())))) break;
        if (under_way.empty()) std::this_thread::sleep_for(100us);
        for (Convoy::Item* earlier : std::exchange(under_way, {})) await(*earlier, convoy);
      }
      if (!item.error) under_way.push_back(&item);
    }
    for (Convoy::Item* item : under_way) await(*item, convoy);
  }

  static bool is_rejected(const UntypedReply& reply) {
    return reply.ready() && error_as<QueueFullError>(reply.report().error);
  }

  void await(Convoy::Item& item, Convoy& convoy) const {
    try {
      static_cast<void>(item.reply->bytes());
    } catch (...) {
      const LaunchReport report = item.reply->report();
      const bool is_closed = report.device.empty() && error_as<CancelledError>(report.error) &&
                             batcher_->statistics().cancelled > 0;
      if (is_closed || !item.outage.explains(report.error, engine.bridge)) {
        item.error = report.error;
      } else {
        convoy.obstacle = report.error;
        item.reply.reset();
      }
    }
  }

  void hand_on(Letter letter, const Convoy::Item& item) {
    const TakenTurn turn{*this, letter.key(), engine.clock.tick(), letter.header().wave, letter.promise()};
    if (item.error) {
      engine.effects.fail(turn, item.error);
    } else {
      const Bytes result = item.reply->bytes();
      event_.assign(1 + words_for(result.size()), 0);
      event_[0] = action_word(Action::emit, 0, event_.size() - 1);
      std::ranges::copy(result, std::as_writable_bytes(std::span(event_).subspan(1)).begin());
      engine.effects.apply(turn, event_);
      if (turn.promise != nullptr) turn.promise->set_value(result);
    }
    if (turn.promise != nullptr) engine.effects.answer(turn.promise);
    engine.backlog.ledger.remove(letter.header());
    ++counts.turns;
  }

  std::optional<UntypedBatcher> batcher_;
  const std::size_t convoy_items_;
  std::deque<Convoy> line_;
  /// How many of its first ones have gone to the workers.
  std::size_t sent_ = 0;
  std::uint64_t convoys_ = 0;
  std::uint64_t retries_ = 0;
  std::vector<Word> event_;
  Workers workers_;
};

}  // namespace

UntypedGrains add_streams(const Silo& silo, std::string_view name, const Kernel& outline,
                          const UntypedBatcher& batcher) {
  Engine& engine = *Access::state(silo);
  engine.trouble->throw_if_forked();
  return UntypedGrains(
      engine.add(std::make_unique<StreamPopulation>(engine, outlined_schema(name, outline), batcher)));
}

}  // namespace kw::detail
