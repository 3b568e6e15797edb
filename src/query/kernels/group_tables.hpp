// A slot has a word for each key, one for each value, and last the count, which is 0 if the slot is free.
#pragma once

#include <bit>

#include "algorithms/kernels/walkers.hpp"
#include "query/kernels/key_rows.hpp"

namespace kw::library {

template <class T>
std::uint64_t to_word(T value) {
  return std::bit_cast<KeyImage<T>>(value);
}

template <class T>
T from_word(std::uint64_t word) {
  return std::bit_cast<T>(static_cast<KeyImage<T>>(word));
}

/// One walker's hash table, with linear probing.
template <std::size_t key_count, class Slot>
struct GroupTable {
  /// Random keys come this far about once in 10^11, in a table that is half full.
  static constexpr std::uint32_t most_probes = 128;

  std::span<Slot> slots;
  std::uint64_t first_slot;
  std::uint32_t slot_bits;
  std::uint64_t room = std::uint64_t{1} << (slot_bits - 1);

  /// Returns false if the row has no place.
  template <class Given, class Operations>
  bool add(const Given& row, const Operations& operations) {
    const std::uint64_t mask = (std::uint64_t{1} << slot_bits) - 1;
    const std::uint64_t home = hash_of_keys<key_count>(row) >> (64 - slot_bits);
    for (std::uint32_t probe = 0; probe < most_probes; ++probe) {
      Slot& slot = slots[first_slot + ((home + probe) & mask)];
      if (slot.words[Given::width] == 0) {
        if (room == 0) return false;
        --room;
        start(slot, row);
        return true;
      }
      if (has_keys(slot, row)) {
        fold(slot, row, operations);
        return true;
      }
    }
    return false;
  }

  template <class Given>
  static bool has_keys(const Slot& slot, const Given& row) {
    bool equal = true;
    for_each_index<key_count>(
        [&](auto column) { equal &= slot.words[column] == to_word(canonical_key(get<column>(row))); });
    return equal;
  }

  template <class Given>
  static void start(Slot& slot, const Given& row) {
    for_each_index<Given::width>([&](auto column) {
      slot.words[column] = to_word(column < key_count ? canonical_key(get<column>(row)) : get<column>(row));
    });
    slot.words[Given::width] = 1;
  }

  template <class Given, class Operations>
  static void fold(Slot& slot, const Given& row, const Operations& operations) {
    for_each_index<Operations::width>([&](auto index) {
      const auto value = get<key_count + index>(row);
      std::uint64_t& word = slot.words[key_count + index];
      word = to_word(get<index>(operations)(from_word<std::remove_const_t<decltype(value)>>(word), value));
    });
    ++slot.words[Given::width];
  }
};

/// A walker that is alone takes a stretch of rows. Others take turns, so that neighbours read neighbours.
template <class IsAlone, class Source, class KeyCount, class Operations, class Slot>
void fold_into_tables(IsAlone is_alone, std::uint64_t size, const Source& source, KeyCount /*key_count*/,
                      const Operations& operations, std::uint32_t slot_bits, std::span<Slot> slots,
                      std::span<std::uint32_t> has_overflowed) {
  const std::uint64_t walker = walker_id(is_alone);
  const std::uint64_t length = (size + global_size() - 1) / global_size();
  const std::uint64_t step = is_alone ? 1 : global_size();
  const std::uint64_t end = is_alone ? std::min((walker + 1) * length, size) : size;
  GroupTable<KeyCount::value, Slot> table{slots, walker << slot_bits, slot_bits};
  for (std::uint64_t index = is_alone ? walker * length : walker; index < end; index += step) {
    typename Source::Row row;
    if (source.read(index, row) && !table.add(row, operations)) {
      atomic_or(has_overflowed[0], 1U);
      return;
    }
  }
}

}  // namespace kw::library
