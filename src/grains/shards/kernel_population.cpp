#include "grains/shards/kernel_population.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "grains/engine.hpp"

namespace kw::detail {
namespace {

std::int64_t bytes_for_turn_of(const TurnKernel& kernel, std::int64_t max_batch) {
  const auto state_bytes = static_cast<std::int64_t>(kernel.state_bytes);
  const auto other_bytes = static_cast<std::int64_t>(
      (kernel.key_words + kernel.envelope_words + kernel.outbox_words) * sizeof(Word));
  // An outbox is mostly untouched, but every state is copied, so states have a smaller budget of their own.
  const std::int64_t states_budget = std::max(std::int64_t{4} << 20U, max_batch * 128);
  return std::max(other_bytes + state_bytes, state_bytes * max_round_bytes / states_budget);
}

/// Found out later, this would stall all other types of the silo too.
void check_some_device_supports(const Bridge& bridge, const TurnKernel& kernel, std::string_view name) {
  if (bridge.options().fallback_to_cpu) return;
  const std::vector<Device> devices = bridge.devices();
  if (std::ranges::count(devices, "cpu", &Device::provider) != 0) return;
  std::string reasons;
  for (const Device& device : devices) {
    try {
      UntypedBuffer state(1, kernel.state_bytes, kernel.state_alignment);
      TurnLauncher launcher(kernel);
      const Batch trial{.slices = {{0, no_envelope, Slice::is_new}},
                        .keys = std::vector<Word>(kernel.key_words)};
      launcher.launch(Queue(device, {.timeout = bridge.options().launch_timeout}), trial, state);
      return launcher.wait();
    } catch (const UnsupportedError& error) {
      reasons += fmt::format("\n  {}: {}", device.id(), error.what());
    } catch (const Error&) {
      return;  // It may work later.
    }
  }
  throw UnsupportedError(fmt::format("no device of the bridge can run grain type {:?}:{}", name, reasons));
}

}  // namespace

KernelPopulation::KernelPopulation(Engine& engine, Schema schema, const TurnKernel& kernel,
                                   GrainOptions options)
    : Population(engine, std::move(schema), std::move(options),
                 bytes_for_turn_of(kernel, engine.options.max_batch)),
      kernel(kernel),
      idleness_(this->options.idle_timeout) {
  check_some_device_supports(engine.bridge, kernel, this->schema.name);
  for (std::int64_t shard = 0; shard < engine.options.shards; ++shard)
    shards_.push_back(std::make_unique<Shard>(*this));
}

void KernelPopulation::resume(Allowance& allowance) {
  if (mailbox_count_ == 0) return;
  // Half of a round is left for the other grains.
  const std::int64_t half = allowance.turns(bytes_for_turn) / 2;
  const std::int64_t turns =
      std::clamp<std::int64_t>(half / static_cast<std::int64_t>(mailbox_count_), 1, engine.options.max_turns);
  for (const auto& shard : shards_) {
    allowance.spend(shard->resume(turns), bytes_for_turn);
    if (loans.has_any_lent()) shard->for_each_mailbox_key([&](const Word* key) { loans.note_use(key); });
  }
}

void KernelPopulation::take_alike(const LikeLetters& letters) {
  if (loans.has_any_lent())
    for_each_letter(letters.words, [&](Letter letter) { loans.note_use(letter.key()); });
  const auto deal_out = [this, header = letters.header, words = letters.words](
                            std::size_t key_words, std::size_t message_words) __attribute__((always_inline)) {
    for (std::size_t at = 0; at < words.size(); at += header.words) {
      const Letter letter(&words[at]);
      const std::span key(letter.key(), key_words);
      shards_[shard_number(key)]->take(letter, header, key, {letter.key() + key_words, message_words});
    }
  };
  // With these sizes known, the loop has neither calls nor inner loops.
  if (const std::size_t words = schema.message_words(letters.header.kind);
      kernel.key_words == 1 && words == 1) {
    deal_out(1, 1);
  } else {
    deal_out(kernel.key_words, words);
  }
}

void KernelPopulation::start_round() {
  loans.recall_needed();
  for (const auto& shard : shards_) shard->start();
}

void KernelPopulation::finish_round() {
  mailbox_count_ = 0;
  for (const auto& shard : shards_) {
    shard->finish();
    mailbox_count_ += shard->mailbox_count();
  }
}

void KernelPopulation::run_batches() {
  start_round();
  finish_round();
}

void KernelPopulation::release() {
  loans.release();
  for (const auto& shard : shards_) shard->clear();
}

std::size_t KernelPopulation::active_count() const {
  std::size_t count = 0;
  for (const auto& shard : shards_) count += shard->directory.size();
  return count;
}

void KernelPopulation::append_active_keys(std::vector<Word>& keys) const {
  std::size_t next = keys.size();
  keys.resize(next + active_count() * kernel.key_words);
  for (const auto& shard : shards_) {
    for (std::size_t slot = 0; slot < shard->directory.size(); ++slot, next += kernel.key_words)
      copy_words(shard->directory.key(slot), kernel.key_words, &keys[next]);
  }
}

void KernelPopulation::copy_all(std::span<std::byte> keys, std::span<std::byte> states) {
  const auto put_key = [&](const Word* key) {
    copy_words(key, kernel.key_words, reinterpret_cast<Word*>(keys.data()));
    keys = keys.subspan(kernel.key_words * sizeof(Word));
  };
  for (const auto& shard : shards_) {
    const Directory& directory = shard->directory;
    for (std::size_t slot = 0; slot < directory.size(); ++slot) put_key(directory.key(slot));
    shard->states.read_all(states.first(directory.size() * kernel.state_bytes));
    states = states.subspan(directory.size() * kernel.state_bytes);
  }
  const auto miscounted = [&] {
    return StoreError(
        fmt::format("the store is damaged: it should have {} evicted grains of type {:?}, but has not",
                    counts.evicted, schema.name));
  };
  scan_evicted([&](const Word* key, Bytes state) {
    if (keys.empty()) throw miscounted();
    put_key(key);
    std::ranges::copy(state, states.begin());
    states = states.subspan(state.size());
  });
  if (!keys.empty()) throw miscounted();
}

void KernelPopulation::read_states(std::span<const Word> keys, std::span<std::byte> states) {
  const std::size_t size = kernel.state_bytes;
  std::vector<std::vector<std::size_t>> places_by_shard(shards_.size());
  for (std::size_t place = 0; place < keys.size() / kernel.key_words; ++place)
    places_by_shard[shard_number(keys.subspan(place * kernel.key_words, kernel.key_words))].push_back(place);
  for (std::size_t number = 0; number < shards_.size(); ++number) {
    const std::span places = places_by_shard[number];
    std::vector<std::uint32_t> slots;
    for (const std::size_t place : places)
      slots.push_back(shards_[number]->directory.find(&keys[place * kernel.key_words]).value());
    std::vector<std::byte> read(slots.size() * size);
    shards_[number]->states.read(slots, read);
    for (std::size_t i = 0; i < places.size(); ++i)
      std::memcpy(&states[places[i] * size], &read[i * size], size);
  }
}

void KernelPopulation::capture_grains(TypeChanges& changes) {
  for (const auto& shard : shards_) shard->capture(changes);
  captured_mark = next_mark;
}

void KernelPopulation::measure(Occupancy& occupancy) const {
  for (const auto& shard : shards_) {
    const Tenancy& tenancy = shard->states.tenancy;
    occupancy.active += shard->directory.size();
    if (shard->directory.size() > 0) occupancy.overhead_bytes += shard->directory.bytes();
    occupancy.batches += shard->batches;
    occupancy.retries += tenancy.retries;
    occupancy.shard_moves += tenancy.moves;
    if (tenancy.present() != nullptr)
      occupancy.devices.emplace_back(&tenancy.present()->route.device.id(), 1);
  }
  occupancy.state_bytes = occupancy.active * kernel.state_bytes;
}

}  // namespace kw::detail
