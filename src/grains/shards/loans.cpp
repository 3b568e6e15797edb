#include "grains/shards/loans.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "grains/engine.hpp"
#include "grains/shards/kernel_population.hpp"

namespace kw::detail {

void Loans::add(std::shared_ptr<Borrower> borrower, std::vector<Word> keys) {
  const Schema& schema = population_.schema;
  Directory index(schema.key.words);
  for (std::size_t at = 0; at < keys.size(); at += schema.key.words) {
    if (std::ranges::any_of(loans_,
                            [&](const Loan& loan) { return loan.index.find(&keys[at]).has_value(); })) {
      throw Error(
          fmt::format("grain {:?} {:?} is already in a ring", schema.name, spell_key(schema.key, &keys[at])));
    }
    index.find_or_add(&keys[at]);
  }
  std::vector<std::byte> states(index.size() * schema.state.size);
  const std::lock_guard lock(mutex_);
  loans_.push_back({std::move(borrower), std::move(keys), std::move(index), std::move(states)});
}

void Loans::end(const Borrower& borrower) {
  const auto loan =
      std::ranges::find_if(loans_, [&](const Loan& each) { return each.borrower.get() == &borrower; });
  if (loan == loans_.end()) return;
  recall(*loan);
  population_.run_batches();
  const std::lock_guard lock(mutex_);
  loans_.erase(loan);
}

void Loans::wait_for_queued() const {
  std::vector<std::shared_ptr<Borrower>> borrowers;
  std::unique_lock lock(mutex_);
  borrowers.reserve(loans_.size());
  for (const Loan& loan : loans_) borrowers.push_back(loan.borrower);
  lock.unlock();
  for (const auto& borrower : borrowers) borrower->wait_for_queued();
}

void Loans::note_use(const Word* key) {
  for (Loan& loan : loans_) loan.is_needed |= loan.is_lent && loan.index.find(key).has_value();
}

void Loans::recall_needed() {
  for (Loan& loan : loans_) {
    if (loan.is_needed) recall(loan);
  }
}

void Loans::recall_all() {
  if (!has_any_lent()) return;
  for (Loan& loan : loans_) recall(loan);
  population_.run_batches();
}

void Loans::poll() {
  for (Loan& loan : loans_) {
    if (loan.is_lent) {
      drain(loan);
    } else if (loan.borrower->wants_states()) {
      lend(loan);
    }
  }
}

void Loans::release() {
  for (Loan& loan : loans_) {
    if (loan.is_lent) loan.borrower->recall(loan.states);
  }
  lent_ = 0;
  const std::lock_guard lock(mutex_);
  loans_.clear();
}

void Loans::lend(Loan& loan) {
  for (std::size_t place = 0; place < loan.index.size(); ++place)
    population_.touch(loan.index.key(place), nullptr);
  population_.run_batches();
  population_.read_states(loan.keys, loan.states);
  Engine& engine = population_.engine;
  loan.borrower->lend(loan.states, engine.clock.tick());
  loan.is_lent = true;
  ++lent_;
  // Its turns tell nobody, so the next checkpoint has to look.
  engine.checkpoints.note_change();
}

void Loans::recall(Loan& loan) {
  loan.is_needed = false;
  if (!std::exchange(loan.is_lent, false)) return;
  --lent_;
  Engine& engine = population_.engine;
  engine.clock.observe(loan.borrower->recall(loan.states));
  drain(loan);
  for (std::size_t place = 0; place < loan.index.size(); ++place)
    population_.touch(loan.index.key(place), &loan.states[place * population_.schema.state.size]);
  engine.checkpoints.note_change();
  // The next poll lends again.
  engine.wake();
}

void Loans::drain(Loan& loan) {
  Engine& engine = population_.engine;
  loan.borrower->drain([&](std::size_t grain, Stamp stamp, std::span<const Word> actions) {
    engine.clock.observe(stamp);
    const TakenTurn turn{population_, loan.index.key(grain), stamp, engine.backlog.ledger.open_wave(),
                         nullptr};
    if (const std::exception_ptr error = failure_in(actions, population_.kernel.kernel, population_.schema)) {
      ++population_.counts.turns;
      ++population_.counts.posted;
      engine.effects.fail(turn, error);
    } else {
      engine.effects.apply(turn, actions);
    }
  });
}

}  // namespace kw::detail
