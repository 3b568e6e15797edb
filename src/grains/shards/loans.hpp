#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "grains/borrower.hpp"
#include "grains/directory.hpp"
#include "grains/post/mailing.hpp"

namespace kw::detail {

class KernelPopulation;

/// The grains of one type that borrowers serve. For the silo's thread, unless a comment says otherwise.
class Loans {
 public:
  explicit Loans(KernelPopulation& population) : population_(population) {}

  /// Activates the grains, and briefs the borrower, which owns the index. Throws kw::Error if another has one
  /// of the keys.
  void add(std::shared_ptr<Borrower> borrower, const Directory& index);
  /// Takes its states back for good.
  void end(const Borrower& borrower);
  /// For any thread. See Population.
  [[nodiscard]] Borrowers borrowers(const Mailing* mailing) const;
  /// Tells the borrowers what has changed.
  void brief(bool holds_back);

  [[nodiscard]] bool has_any_lent() const { return lent_ > 0; }
  /// The next batches need this grain.
  void note_use(const Word* key);
  /// Takes back the loans that are needed, so that the next batches put their states in place.
  void recall_needed();
  /// Takes back all, and puts their states in place.
  void recall_all();
  /// Carries out the borrowers' finished turns, and lends to those that want it.
  void poll();
  /// For good. What the borrowers have done since the last poll is lost.
  void release();

 private:
  struct Loan {
    std::shared_ptr<Borrower> borrower;
    std::vector<Word> keys;
    const Directory* index;
    std::vector<std::byte> states;
    DeviceState* device = nullptr;
    bool is_lent = false;
    bool is_needed = false;
  };

  void activate(const Directory& index);
  void brief(Loan& loan, bool has_news);
  void lend(Loan& loan);
  void recall(Loan& loan);
  void drain(Loan& loan);

  KernelPopulation& population_;
  /// Other threads read the list under the mutex.
  std::vector<Loan> loans_;
  mutable std::mutex mutex_;
  std::atomic<bool> has_any_ = false;
  std::size_t lent_ = 0;
  bool holds_back_ = false;
};

}  // namespace kw::detail
