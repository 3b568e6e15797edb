#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "grains/borrower.hpp"
#include "grains/directory.hpp"

namespace kw::detail {

class KernelPopulation;

/// The grains of one type that borrowers serve. For the silo's thread, unless a comment says otherwise.
class Loans {
 public:
  explicit Loans(KernelPopulation& population) : population_(population) {}

  /// The keys differ. Throws kw::Error if another borrower has one of them.
  void add(std::shared_ptr<Borrower> borrower, std::vector<Word> keys);
  /// Takes its states back for good.
  void end(const Borrower& borrower);
  /// For any thread.
  void wait_for_queued() const;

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
    Directory index;
    std::vector<std::byte> states;
    bool is_lent = false;
    bool is_needed = false;
  };

  void lend(Loan& loan);
  void recall(Loan& loan);
  void drain(Loan& loan);

  KernelPopulation& population_;
  /// Other threads read the list under the mutex.
  std::vector<Loan> loans_;
  mutable std::mutex mutex_;
  std::size_t lent_ = 0;
};

}  // namespace kw::detail
