#include <kernway/grains/ring.hpp>

#include <cstdio>
#include <mutex>
#include <new>
#include <utility>

#include <fmt/format.h>

#include "grains/engine.hpp"
#include "grains/ring/steward.hpp"
#include "grains/shards/kernel_population.hpp"
#include "grains/validation.hpp"
#include "runtime/access.hpp"

namespace kw::detail {
namespace {

/// All of them are copied whenever the silo takes the states back.
constexpr std::size_t max_ring_keys = 1 << 20;
constexpr std::size_t max_ring_bytes = 256 << 20;

Directory directory_of_ring(Bytes keys, const RingShape& shape) {
  const std::size_t count = keys.size() / (shape.key_words * sizeof(Word));
  if (count == 0 || count > max_ring_keys)
    throw Error(fmt::format("a ring has 1 to {} keys, but {} were given", max_ring_keys, count));
  if (const std::size_t bytes = count * shape.row_words() * sizeof(Word); bytes > max_ring_bytes) {
    throw Error(fmt::format("a ring's keys and states take at most {} bytes, but those of {} grains take {}",
                            max_ring_bytes, count, bytes));
  }
  Directory directory(shape.key_words);
  for (std::size_t i = 0; i < count; ++i)
    directory.find_or_add(reinterpret_cast<const Word*>(keys.data()) + i * shape.key_words);
  return directory;
}

}  // namespace

class RingState {
 public:
  RingState(const std::shared_ptr<Population>& population, Bytes keys, const Kernel& kernel,
            const RingShape& shape, const RingOptions& options)
      : queue(
            std::make_shared<RingQueue>(population, directory_of_ring(keys, shape), kernel, shape, options)),
        engine_(population->engine),
        loans_(dynamic_cast<KernelPopulation&>(*population).loans) {
    try {
      engine_.between_rounds([&loans = loans_, queue = queue] { loans.add(queue, queue->keys); });
      // Closing tells only the rings that it finds.
      if (engine_.trouble->is_closing()) std::rethrow_exception(closed_error());
      steward_ = std::make_unique<Steward>(*queue, kernel, shape);
    } catch (...) {
      end_loan();
      throw;
    }
  }
  RingState(const RingState&) = delete;
  RingState& operator=(const RingState&) = delete;

  ~RingState() {
    // Its threads stayed with the parent.
    if (engine_.trouble->is_forked()) {
      [[maybe_unused]] const auto* left_behind = new (std::nothrow) std::pair(queue, std::move(steward_));
      return;  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)
    }
    try {
      close();
    } catch (const std::exception& error) {
      static_cast<void>(std::fprintf(stderr, "kernway: closing a ring failed: %s\n", error.what()));
    }
  }

  const std::shared_ptr<RingQueue> queue;

  void close() {
    engine_.trouble->throw_if_forked();
    queue->refuse_callers(std::make_exception_ptr(Error("the kw::Ring is closed")));
    std::exception_ptr stall;
    try {
      queue->wait_for_queued();
    } catch (const Error&) {
      stall = std::current_exception();
    }
    const std::lock_guard lock(closing_);
    if (!steward_) return;
    // What a stalled silo has not run stays with it.
    queue->begin_closing();
    end_loan();
    steward_.reset();
    if (stall) std::rethrow_exception(stall);
  }

 private:
  void end_loan() {
    queue->dismiss_steward();
    try {
      engine_.between_rounds([&loans = loans_, queue = queue] { loans.end(*queue); });
    } catch (const Error&) {
      return;  // A silo that has ended has no loans, and one that is stalled will get to the request.
    }
  }

  Engine& engine_;
  Loans& loans_;
  std::mutex closing_;
  std::unique_ptr<Steward> steward_;
};

UntypedRing::UntypedRing(const UntypedGrains& grains, Bytes keys, const Kernel& kernel,
                         const RingShape& shape, const RingOptions& options) {
  if (grains.remote() != nullptr)
    throw Error("a ring serves the grains of a silo in this process, not of a cluster");
  state_ = std::make_shared<RingState>(Access::state(grains), keys, kernel, shape, validate(options));
}

void UntypedRing::tell(std::uint32_t kind, Bytes key, Bytes message) const {
  state_->queue->send(kind, key, message, nullptr);
}

UntypedAnswer UntypedRing::ask(std::uint32_t kind, Bytes key, Bytes message) const {
  const std::shared_ptr<RingQueue>& queue = state_->queue;
  auto promise = std::make_shared<Promise>(queue->population->engine.trouble, queue);
  queue->send(kind, key, message, promise);
  return UntypedAnswer(std::move(promise));
}

void UntypedRing::flush() const { state_->queue->flush(); }
void UntypedRing::close() const { state_->close(); }
RingStatistics UntypedRing::statistics() const { return state_->queue->statistics(); }

}  // namespace kw::detail
