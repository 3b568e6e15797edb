// The resident and stream grains of the tests.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <utility>

#include <kernway/grains/resident.hpp>
#include <kernway/grains/stream.hpp>

namespace fields {

using Cell = std::uint32_t;

KW_KERNEL void stir(std::span<Cell> cells, Cell value) {
  Cell& cell = cells[kw::global_id()];
  cell = cell * 31 + value;
}

inline std::uint64_t digest_of(std::span<const Cell> cells) {
  std::uint64_t digest = cells.size();
  for (const Cell *cell = cells.data(), *end = cell + cells.size(); cell != end; ++cell)
    digest = digest * 1000003 + *cell;
  return digest;
}

struct Change {
  enum class Work : std::uint8_t { kernel, host, allocate, swap, drop_spare };
  enum class Mishap : std::uint8_t { none, exception, bad_index };

  Work work = Work::kernel;
  /// It comes after the work.
  Mishap mishap = Mishap::none;
  std::uint32_t first = 0;
  std::uint32_t count = 0;
  Cell value = 0;
};

struct Look {};
struct View {
  std::uint64_t changes = 0;
  std::uint64_t cells = 0;
  std::uint64_t spare = 0;

  friend bool operator==(const View&, const View&) = default;
};

struct Field;
/// Does whatever a test wants.
struct Visit {};
inline std::function<void(Field&, kw::ResidentTurn<Field>&)> on_visit;

struct Field : kw::Resident {
  static constexpr std::string_view grain_name = "field";
  using Messages = kw::Messages<Change, Look, Visit>;
  using Events = kw::Events<Change>;

  std::uint64_t changes = 0;
  kw::ResidentBuffer<Cell> cells;
  std::optional<kw::ResidentBuffer<Cell>> spare;

  void on(const Change& change, kw::ResidentTurn<Field>& turn) {
    ++changes;
    turn.emit(change);
    if (change.work == Change::Work::allocate) {
      cells = turn.allocate<Cell>(change.count);
    } else if (change.work == Change::Work::swap) {
      spare = std::exchange(cells, spare.value_or(kw::ResidentBuffer<Cell>()));
    } else if (change.work == Change::Work::drop_spare) {
      spare = std::optional(kw::ResidentBuffer<Cell>());
    } else if (kw::Buffer part = turn.buffer(cells).view(change.first, change.count);
               change.work == Change::Work::kernel) {
      turn.launch<stir>(part.size(), part, change.value);
    } else {
      part.update_in_place([&](std::span<Cell> all) {
        for (Cell& cell : all) cell = cell * 31 + change.value;
      });
    }
    if (change.mishap == Change::Mishap::exception) throw std::runtime_error("a mishap");
    if (change.mishap == Change::Mishap::bad_index) turn.launch<stir>(cells.size() + 1, cells, 1U);
  }

  View on(const Look& /*look*/, kw::ResidentTurn<Field>& turn) const {
    View view{changes};
    turn.buffer(cells).read_in_place([&](std::span<const Cell> all) { view.cells = digest_of(all); });
    if (spare)
      turn.buffer(*spare).read_in_place([&](std::span<const Cell> all) { view.spare = digest_of(all); });
    return view;
  }

  void on(const Visit& /*visit*/, kw::ResidentTurn<Field>& turn) { on_visit(*this, turn); }
};

/// Two later versions of Field.
struct Slimmer : kw::Resident {
  static constexpr std::string_view grain_name = "field";
  using Messages = kw::Messages<Look>;

  kw::ResidentBuffer<Cell> cells;

  Cell on(const Look& /*look*/, kw::ResidentTurn<Slimmer>& turn) const {
    return turn.buffer(cells).read().at(0);
  }
};

struct Floats : kw::Resident {
  static constexpr std::string_view grain_name = "field";
  using Messages = kw::Messages<Look>;

  std::uint64_t changes = 0;
  kw::ResidentBuffer<float> cells;
  std::optional<kw::ResidentBuffer<Cell>> spare;

  static void on(const Look& /*look*/) {}
};

struct Sample {
  std::uint16_t index = 0;
  std::uint16_t number = 0;
};

KW_KERNEL void weigh(std::span<const Sample> samples, std::span<const Cell> weights,
                     std::span<Cell> results) {
  const Sample sample = samples[kw::global_id()];
  results[kw::global_id()] = weights[sample.index] + sample.number;
}

struct Scale : kw::StreamGrain<Sample, Cell> {
  static constexpr std::string_view grain_name = "scale";
  using Key = kw::StringKey<16>;
};

/// A kernel grain that passes messages on to those.
struct Relay {
  static constexpr std::string_view grain_name = "relay";
  using Messages = kw::Messages<Change, Sample, Look>;

  std::uint64_t passed = 0;

  void on(const Change& change, kw::Turn<Relay>& turn) {
    ++passed;
    turn.send<Field>(turn.key(), change);
  }
  static void on(const Sample& sample, kw::Turn<Relay>& turn) { turn.send<Scale>("relayed", sample); }
  [[nodiscard]] std::uint64_t on(const Look& /*look*/) const { return passed; }
};

}  // namespace fields
