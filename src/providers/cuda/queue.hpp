#pragma once

#include <memory>

#include <kernway/providers/provider.hpp>

#include "providers/cuda/kernel.hpp"

namespace kw::providers::cuda {

/// What a queue knows of its own executor and of others.
class CardExecutor : public Executor {
 public:
  CardExecutor(const Driver& driver, std::size_t index) : card_(driver, index) {}

  [[nodiscard]] const Card& card() const { return card_; }

 private:
  const Card card_;
};

std::unique_ptr<Queue> make_queue(const Card& card, bool timed);

}  // namespace kw::providers::cuda
