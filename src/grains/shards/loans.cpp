#include "grains/shards/loans.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "grains/engine.hpp"
#include "grains/shards/kernel_population.hpp"

namespace kw::detail {

void Loans::add(std::shared_ptr<Borrower> borrower, const Directory& index) {
  const Schema& schema = population_.schema;
  std::vector<Word> keys;
  for (std::size_t place = 0; place < index.size(); ++place) {
    const Word* key = index.key(place);
    if (std::ranges::any_of(loans_, [&](const Loan& loan) { return loan.index->find(key).has_value(); }))
      throw Error(
          fmt::format("grain {:?} {:?} is already in a ring", schema.name, spell_key(schema.key, key)));
    keys.insert(keys.end(), key, key + schema.key.words);
  }
  Loan loan{std::move(borrower), std::move(keys), &index,
            std::vector<std::byte>(index.size() * schema.state.size)};
  activate(index);
  brief(loan, true);
  const std::lock_guard lock(mutex_);
  loans_.push_back(std::move(loan));
  has_any_ = true;
}

void Loans::end(const Borrower& borrower) {
  const auto loan =
      std::ranges::find_if(loans_, [&](const Loan& each) { return each.borrower.get() == &borrower; });
  if (loan == loans_.end()) return;
  recall(*loan);
  population_.run_batches();
  const std::lock_guard lock(mutex_);
  loans_.erase(loan);
  has_any_ = !loans_.empty();
}

Borrowers Loans::borrowers(const Mailing* mailing) const {
  if (!has_any_) return {};
  population_.engine.trouble->throw_if_forked();
  const auto is_addressed = [&](const Loan& loan) {
    if (mailing == nullptr || mailing->keys == nullptr) return true;
    const auto* const keys = reinterpret_cast<const Word*>(mailing->keys);
    for (std::size_t row = 0; row < mailing->count; ++row) {
      if (loan.index->find(keys + row * mailing->key_words)) return true;
    }
    return false;
  };
  Borrowers found;
  const std::lock_guard lock(mutex_);
  for (const Loan& loan : loans_) {
    if (is_addressed(loan)) found.push_back(loan.borrower);
  }
  return found;
}

void Loans::brief(bool holds_back) {
  const bool has_news = std::exchange(holds_back_, holds_back) != holds_back;
  for (Loan& loan : loans_) brief(loan, has_news);
}

void Loans::brief(Loan& loan, bool has_news) {
  if (const Seat* seat = population_.seat_of(loan.keys.data()))
    has_news |= std::exchange(loan.device, &seat->route.state) != &seat->route.state;
  if (has_news) loan.borrower->brief(*loan.device, holds_back_);
}

void Loans::note_use(const Word* key) {
  for (Loan& loan : loans_) loan.is_needed |= loan.is_lent && loan.index->find(key).has_value();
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
  for (const Loan& loan : loans_) loan.borrower->shut(closed_error());
  lent_ = 0;
  const std::lock_guard lock(mutex_);
  loans_.clear();
}

void Loans::activate(const Directory& index) {
  for (std::size_t place = 0; place < index.size(); ++place) population_.touch(index.key(place), nullptr);
  population_.run_batches();
  population_.engine.checkpoints.note_change();
}

void Loans::lend(Loan& loan) {
  // That also notes a change. The borrower's turns tell nobody, so the next checkpoint has to look.
  activate(*loan.index);
  population_.read_states(loan.keys, loan.states);
  loan.borrower->lend(loan.states, population_.engine.clock.tick());
  loan.is_lent = true;
  ++lent_;
}

void Loans::recall(Loan& loan) {
  loan.is_needed = false;
  if (!std::exchange(loan.is_lent, false)) return;
  --lent_;
  Engine& engine = population_.engine;
  loan.borrower->recall(loan.states);
  drain(loan);
  for (std::size_t place = 0; place < loan.index->size(); ++place)
    population_.touch(loan.index->key(place), &loan.states[place * population_.schema.state.size]);
  engine.checkpoints.note_change();
  // For what its turns have left.
  engine.wake();
}

void Loans::drain(Loan& loan) {
  Engine& engine = population_.engine;
  const LentTurns finished = loan.borrower->drain();
  population_.counts.turns += finished.count;
  population_.counts.posted += static_cast<std::int64_t>(finished.count);
  population_.counts.failed += finished.failed_asks;
  std::span actions = finished.actions;
  for (const LentTurns::Turn& each : finished.turns) {
    const TakenTurn turn{population_, loan.index->key(each.grain), each.stamp,
                         engine.backlog.ledger.open_wave(), nullptr};
    if (each.error) engine.effects.fail(turn, each.error);
    engine.effects.apply(turn, actions.first(each.words));
    actions = actions.subspan(each.words);
  }
}

}  // namespace kw::detail
