#include <kernway/grains/grains.hpp>

#include "grains/admission.hpp"
#include "grains/engine.hpp"
#include "grains/remote_grains.hpp"
#include "grains/shards/kernel_population.hpp"
#include "runtime/access.hpp"

namespace kw::detail {
namespace {

std::shared_ptr<Population> add_kernel_population(Engine& engine, std::string_view name, const Kernel& kernel,
                                                  const GrainOptions& options) {
  engine.trouble->throw_if_forked();
  return engine.add(
      std::make_unique<KernelPopulation>(engine, schema_of(name, kernel), TurnKernel(kernel), options));
}

Sender this_sender(const Population& population) {
  return population.engine.courier.is_this_thread() ? Sender::subscriber : Sender::caller;
}

}  // namespace

UntypedGrains::UntypedGrains(const Silo& silo, std::string_view name, const Kernel& kernel,
                             const GrainOptions& options)
    : state_(add_kernel_population(*Access::state(silo), name, kernel, options)) {}

void UntypedGrains::tell(std::uint32_t kind, Bytes keys, Bytes messages, const SequenceNumber& first) const {
  if (remote_) return remote_->tell(kind, keys, messages, first);
  Mailing rest = mailing_for(*state_, kind, 0, keys, messages, first);
  const Sender sender = this_sender(*state_);
  // A column that can be refused goes in whole. Any other goes a parcel at a time, and others get in between.
  if (rest.count > 1 && state_->engine.options.when_full == WhenFull::block && sender == Sender::caller) {
    Mailing part;
    for (const std::size_t most = rows_at_once(*state_, rest); rest.count > most; rest.drop_front(most)) {
      part = rest;
      part.count = most;
      admit_to(*state_, part, sender);
    }
  }
  admit_to(*state_, rest, sender);
}

UntypedAnswer UntypedGrains::ask(std::uint32_t kind, Bytes key, Bytes message,
                                 const SequenceNumber& number) const {
  if (remote_) return remote_->ask(kind, key, message, number);
  Mailing mailing = mailing_for(*state_, kind, LetterHeader::asks, key, message, number);
  mailing.promise = std::make_shared<Promise>(state_->engine.trouble);
  if (admit_to(*state_, mailing, this_sender(*state_)) == 0)
    mailing.promise->fail(std::make_exception_ptr(duplicate_error(mailing.producer->name, mailing.number)));
  return UntypedAnswer(mailing.promise);
}

void UntypedGrains::broadcast(std::uint32_t kind, Bytes message, const SequenceNumber& number) const {
  if (remote_) return remote_->broadcast(kind, message, number);
  admit_to(*state_, mailing_for(*state_, kind, LetterHeader::broadcasts, {}, message, number),
           this_sender(*state_));
}

void UntypedGrains::subscribe(std::uint32_t kind, std::function<void(Bytes, Bytes, Stamp)> subscriber) const {
  if (remote_) return remote_->subscribe({kind, std::move(subscriber)});
  state_->engine.trouble->throw_if_forked();
  state_->subscribers.add({kind, std::move(subscriber)});
}

GrainStatistics UntypedGrains::statistics() const {
  return remote_ ? remote_->statistics() : state_->statistics();
}

}  // namespace kw::detail
