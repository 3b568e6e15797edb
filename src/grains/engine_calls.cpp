// The side of the engine that callers' threads use.
#include <utility>

#include <fmt/format.h>

#include "grains/engine.hpp"
#include "platform/thread.hpp"

namespace kw::detail {
namespace {

constexpr std::size_t max_grain_types = 4096;

}  // namespace

Engine::Engine(const Bridge& bridge, SiloOptions options, std::unique_ptr<Store> store,
               std::optional<Membership> membership)
    : bridge(bridge),
      options(std::move(options)),
      membership(std::move(membership)),
      trouble(std::make_shared<Trouble>(this->options.stall_timeout)),
      clock(this->options.clock),
      inbox(this->options, *trouble),
      courier(this->options, [this] { wake(); }),
      placement(bridge, *trouble),
      store_(std::move(store)) {
  if (!store_)
    store_ = this->options.store ? open_sqlite_store(*this->options.store) : open_temporary_store();
  clock.observe(store_->clock());
}

void Engine::start_thread() {
  // A silo that a subscriber destroys cannot be closed, so its thread keeps it.
  thread_ = platform::Thread([engine = shared_from_this()] { engine->run(); });
}

void Engine::await(Request::After after, std::function<void(const std::shared_ptr<Promise>&)> act) {
  trouble->throw_if_forked();
  if (after != Request::After::nothing) {
    for (const Population* population : all_populations()) {
      for (const auto& borrower : population->borrowers(nullptr)) borrower->wait_for_queued();
    }
  }
  const auto promise = std::make_shared<Promise>(trouble);
  inbox.submit({after, std::move(act), promise});
  promise->get();
}

void Engine::between_rounds(std::function<void()> work, Request::After after) {
  await(after, [work = std::move(work)](const std::shared_ptr<Promise>& promise) {
    work();
    promise->release();
  });
}

std::shared_ptr<Population> Engine::add(std::unique_ptr<Population> population) {
  const std::shared_ptr<Population> handle(shared_from_this(), population.get());
  between_rounds([this, owner = std::make_shared<std::unique_ptr<Population>>(std::move(population))] {
    Population& added = **owner;
    if (population_with_id(added.id) != nullptr) {
      throw Error(
          fmt::format("this silo already has a grain type named {:?}; share that handle, or give this "
                      "type another grain_name",
                      added.schema.name));
    }
    if (populations_.size() == max_grain_types)
      throw Error(fmt::format("a silo holds at most {} grain types", max_grain_types));
    added.attach(static_cast<std::uint16_t>(populations_.size()));
    const std::lock_guard lock(adding_);
    populations_.push_back(std::move(*owner));
  });
  return handle;
}

std::vector<Population*> Engine::all_populations() const {
  std::vector<Population*> all;
  const std::lock_guard lock(adding_);
  all.reserve(populations_.size());
  for (const auto& population : populations_) all.push_back(population.get());
  return all;
}

void Engine::close() {
  trouble->throw_if_forked();
  if (courier.is_this_thread())
    throw Error("a subscriber cannot close its own silo, which would wait for it");
  const std::lock_guard lock(closing_);
  if (!thread_.joinable()) return;
  trouble->note_closing();
  for (const Population* population : all_populations()) {
    for (const auto& borrower : population->borrowers(nullptr)) borrower->begin_closing();
  }
  inbox.begin_closing();
  thread_.join();
  if (closing_error_) std::rethrow_exception(closing_error_);
}

void Engine::abandon() {
  trouble->throw_if_forked();
  if (courier.is_this_thread())
    throw Error("a subscriber cannot abandon its own silo, which would wait for it");
  trouble->abandon();
  wake();
  const std::lock_guard lock(closing_);
  if (thread_.joinable()) thread_.join();
}

}  // namespace kw::detail
