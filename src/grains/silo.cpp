#include <kernway/grains/silo.hpp>

#include <cstdio>

#include <fmt/format.h>

#include "grains/engine.hpp"
#include "grains/metrics.hpp"
#include "grains/validation.hpp"
#include "runtime/access.hpp"

namespace kw {
namespace {

using After = detail::Request::After;

constexpr std::chrono::minutes max_clock_lead{1};

}  // namespace

SequenceNumber Producer::number(std::uint64_t number) const {
  if (number == 0)
    throw Error(fmt::format("the numbers of producer {:?} start at 1, but 0 was given", state_->name));
  SequenceNumber numbered;
  numbered.state_ = {state_, number};
  return numbered;
}

std::uint64_t Producer::last_admitted() const { return state_->admitted; }
std::uint64_t Producer::last_durable() const { return state_->durable; }

Silo::Silo(const Bridge& bridge, const SiloOptions& options)
    : state_(std::make_shared<detail::Engine>(bridge, detail::validate(options))) {
  state_->start_thread();
}

Silo::Silo(std::shared_ptr<detail::Engine> engine) : state_(std::move(engine)) { state_->start_thread(); }

Silo::~Silo() {
  if (state_->trouble->is_forked()) return;
  try {
    close();
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "kernway: closing a silo failed: %s\n", error.what()));
  }
}

const Bridge& Silo::bridge() const noexcept { return state_->bridge; }
const SiloOptions& Silo::options() const noexcept { return state_->options; }

void Silo::start() const { state_->inbox.start(); }

Producer Silo::producer(std::string_view name) const {
  detail::check_producer_name(name);
  const auto found = std::make_shared<detail::ProducerState*>();
  state_->between_rounds([&engine = *state_, name = std::string(name), found] {
    auto known = engine.producers.find(name);
    if (known == engine.producers.end()) {
      const std::uint64_t last = engine.store().last_number_of(name);
      known = engine.producers.try_emplace(name, &engine, name, last).first;
    }
    *found = &known->second;
  });
  return detail::Access::make<Producer>(std::shared_ptr<detail::ProducerState>(state_, *found));
}

void Silo::flush() const {
  if (state_->courier.is_this_thread())
    throw Error("a subscriber cannot flush its own silo, which would wait for it");
  state_->await(After::all_messages, [&engine = *state_](const auto& promise) {
    engine.checkpoints.release_after_delivery(promise);
  });
  // The next message must not be rejected for the events that this call has just waited for.
  if (options().when_full == WhenFull::reject && state_->inbox.holds_back()) state_->between_rounds([] {});
}

void Silo::checkpoint() const {
  if (!options().store) throw Error("this silo has no store for a checkpoint; set SiloOptions::store");
  state_->await(After::callers_messages, [&engine = *state_](const auto& promise) {
    engine.checkpoints.release_after_commit(promise);
  });
}

void Silo::close() const { state_->close(); }

void Silo::abandon() const { state_->abandon(); }

Stamp Silo::now() const { return state_->clock.tick(); }

void Silo::observe(Stamp stamp) const {
  // One wrong clock would otherwise drag all later stamps along, for ever.
  if (const auto lead = stamp.time() - state_->clock.wall_time(); lead > max_clock_lead && stamp > now()) {
    throw Error(fmt::format("the stamp is {:.0f} s ahead of this silo's clock, and at most 60 s are allowed",
                            std::chrono::duration<double>(lead).count()));
  }
  state_->clock.observe(stamp);
}

std::string Silo::metrics() const { return detail::metrics_of(*state_); }

}  // namespace kw
