#include "grains/checkpoints.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "grains/engine.hpp"

namespace kw::detail {
namespace {

template <class T>
void move_to_end(std::vector<T>& from, std::vector<T>& to) {
  std::ranges::move(from, std::back_inserter(to));
  from.clear();
}

}  // namespace

Checkpoints::Checkpoints(Engine& engine)
    : engine_(engine), options_(engine.options.store ? &*engine.options.store : nullptr) {}

void Checkpoints::note_change() {
  if (options_ != nullptr && !due_)
    due_ = time_after(std::chrono::steady_clock::now(), options_->checkpoint_interval);
}

void Checkpoints::hold_for_commit(Outputs& outputs) {
  if (options_ == nullptr) return;
  if (options_->replies == Delivery::after_commit) move_to_end(outputs.replies, held_.replies);
  if (options_->events == Delivery::after_commit) {
    move_to_end(outputs.events, held_.events);
    move_to_end(outputs.event_words, held_.event_words);
  }
}

void Checkpoints::release_after_commit(std::shared_ptr<Promise> promise) {
  held_.replies.push_back(std::move(promise));
}

void Checkpoints::release_after_delivery(std::shared_ptr<Promise> promise) {
  const bool delays_outputs = options_ != nullptr && (options_->replies == Delivery::after_commit ||
                                                      options_->events == Delivery::after_commit);
  if (delays_outputs && held_.size() > 0) return held_.flushes.push_back(std::move(promise));
  if (delays_outputs && job_ && job_->outputs.size() > 0)
    return job_->outputs.flushes.push_back(std::move(promise));
  Outputs outputs{.flushes = {std::move(promise)}};
  engine_.courier.deliver(outputs);
}

void Checkpoints::tend(bool is_urgent) {
  if (options_ == nullptr) return;
  if (writing_.valid()) {
    if (!is_written_) return;
    finish();
  }
  const SteadyTime now = std::chrono::steady_clock::now();
  if (job_) {
    if (held_.is_awaited() || job_->outputs.is_awaited() || now >= retry_due_) write(job_->checkpoint);
    return;
  }
  const bool is_due = due_ && now >= *due_;
  const bool is_wanted = is_due || preparing_until_ || held_.is_awaited() || (is_urgent && held_.size() > 0);
  if (is_wanted && is_prepared(now)) begin_next();
}

bool Checkpoints::is_prepared(SteadyTime now) {
  constexpr std::chrono::milliseconds patience{250};
  if (!due_) return true;
  bool all_are = true;
  for (const auto& population : engine_.populations()) all_are &= population->prepare_capture();
  if (!preparing_until_) preparing_until_ = now + patience;
  return all_are || now >= *preparing_until_;
}

SteadyTime Checkpoints::next_due() const {
  if (writing_.valid()) return SteadyTime::max();
  if (preparing_until_) return *preparing_until_;
  if (held_.is_awaited() || (job_ && job_->outputs.is_awaited())) return {};
  return job_ ? retry_due_ : due_.value_or(SteadyTime::max());
}

void Checkpoints::commit_now() {
  if (options_ == nullptr) return;
  const auto wait = [&] {
    if (writing_.valid()) finish();
    if (error_) std::rethrow_exception(error_);
  };
  if (job_ && !writing_.valid()) write(job_->checkpoint);
  wait();
  begin_next();
  wait();
}

void Checkpoints::begin_next() {
  preparing_until_.reset();
  engine_.gather_states();
  if (!std::exchange(due_, std::nullopt)) return engine_.courier.deliver(held_);
  job_ = capture();
  write(job_->checkpoint);
}

Checkpoints::Job Checkpoints::capture() {
  Job job;
  Checkpoint& checkpoint = job.checkpoint;
  for (const auto& population : engine_.populations()) checkpoint.types.push_back(population->capture());
  engine_.backlog.for_each_begun([&](Letter letter) {
    const std::size_t type = letter.header().type;
    checkpoint.types[type].messages.push_back(engine_.populations()[type]->stored_form_of(letter));
  });
  for (auto& [name, producer] : engine_.producers) {
    if (producer.begun == producer.durable) continue;
    checkpoint.producers.emplace(name, producer.begun);
    job.marks.push_back({&producer, producer.begun});
  }
  checkpoint.clock = engine_.clock.tick();
  job.outputs = std::exchange(held_, {});
  return job;
}

void Checkpoints::write(Checkpoint& checkpoint) {
  is_written_ = false;
  writing_ = std::async(std::launch::async, [this, &checkpoint, &store = engine_.store()] {
    const SteadyTime start = std::chrono::steady_clock::now();
    std::exception_ptr error;
    try {
      const std::vector<Population*> populations = engine_.all_populations();
      for (std::size_t type = 0; type < checkpoint.types.size(); ++type)
        populations[type]->complete_capture(checkpoint.types[type]);
      store.commit(checkpoint);
    } catch (...) {
      error = std::current_exception();
    }
    commit_nanoseconds += static_cast<std::uint64_t>((std::chrono::steady_clock::now() - start).count());
    is_written_ = true;
    engine_.wake();
    if (error) std::rethrow_exception(error);
  });
}

void Checkpoints::finish() {
  using namespace std::chrono_literals;
  if (!job_) return;
  try {
    writing_.get();
  } catch (const OwnershipError&) {
    throw Abandoned{std::current_exception()};
  } catch (const StoreError&) {
    ++failed_commits;
    if (!error_) engine_.effects.report(std::current_exception());
    error_ = std::current_exception();
    retry_due_ = std::chrono::steady_clock::now() +
                 std::clamp<std::chrono::nanoseconds>(options_->checkpoint_interval, 50ms, 1s);
    job_->outputs.fail_waiters(error_);
    held_.fail_waiters(error_);
    return engine_.effects.dispatch();
  }
  ++commits;
  error_ = nullptr;
  for (const ProducerMark& mark : job_->marks) mark.producer->durable = mark.number;
  // Types that were added since come after these.
  for (std::size_t type = 0; type < job_->checkpoint.types.size(); ++type)
    engine_.populations()[type]->note_durable(job_->checkpoint.types[type]);
  engine_.courier.deliver(job_->outputs);
  job_.reset();
}

void Checkpoints::abandon(const std::exception_ptr& error) {
  if (writing_.valid()) std::exchange(writing_, {}).wait();
  if (job_) job_->outputs.fail_waiters(error);
  held_.fail_waiters(error);
  job_.reset();
  held_ = {};
}

}  // namespace kw::detail
