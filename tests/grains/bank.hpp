// Two grain types that message each other. Their final states depend on each order that a silo promises, and
// on no other.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <kernway/grain.hpp>

namespace bank {

using Name = kw::StringKey<16>;

/// Each caller has its own.
inline constexpr std::size_t lane_count = 3;
inline constexpr std::size_t max_hops = 2;
inline constexpr std::uint32_t route_count = 5;

/// What the last account on a payment's way does.
enum class Deed : std::uint8_t {
  nothing,
  emit,
  route,
  report,
  proclaim,
  set_timer,
  cancel_timer,
  mark,
  scatter
};

/// Goes on to the next key for each hop, so an account hears a lane and a hop from just one sender.
struct Pay {
  Name branch;
  std::uint32_t number = 0;
  std::uint32_t value = 0;
  std::int32_t argument = 0;
  std::uint8_t lane = 0;
  std::uint8_t hop = 0;
  std::uint8_t hops = 0;
  Deed deed = Deed::nothing;
};
/// From many senders, so it commutes.
struct Credit {
  std::uint64_t amount = 0;
};
struct Wake {
  std::uint32_t value = 0;
  std::uint16_t repeats = 0;
};
struct Note {
  std::uint16_t lane = 0;
  std::uint16_t value = 0;
  std::uint16_t is_from_account = 0;
  std::uint16_t proclaims = 0;
};

struct Receipt {
  std::uint64_t chain = 0;
  std::uint32_t number = 0;
  std::uint8_t lane = 0;
  std::uint8_t hop = 0;
};

/// Counts the turns whose stamps were not above their causes'.
struct Causality {
  kw::Stamp last;
  std::uint64_t breaches = 0;

  template <class Grain>
  void note(const kw::Turn<Grain>& turn) {
    if (turn.stamp().bits <= turn.sent().bits || turn.stamp().bits <= last.bits) ++breaches;
    last = turn.stamp();
  }
};

struct Books {
  std::array<std::array<std::uint64_t, max_hops + 1>, lane_count> chains{};
  /// Not 0, so that a grain that was merely cleared shows.
  std::uint64_t credit = 1000;
  std::uint64_t woken = 0;
  std::array<std::uint32_t, 4> marks{};

  friend bool operator==(const Books&, const Books&) = default;
};

struct Branch {
  /// It must stay text in the store and in metrics.
  static constexpr std::string_view grain_name = "branch \"o'\\\n}; --";
  using Key = Name;
  using Messages = kw::Messages<Note>;

  std::array<std::uint64_t, lane_count> chains{};
  std::uint64_t reported = 0;
  Causality causality;

  std::uint64_t on(const Note& note, kw::Turn<Branch>& turn);
};

struct Account {
  static constexpr std::string_view grain_name = "account";
  static constexpr std::size_t outbox_bytes = 256;
  using Key = std::int64_t;
  using Messages = kw::Messages<Pay, Credit, Wake>;
  using Events = kw::Events<Receipt>;

  Books books;
  Causality causality;

  std::uint64_t on(const Pay& pay, kw::Turn<Account>& turn) {
    causality.note(turn);
    const std::uint64_t chain = books.chains[pay.lane][pay.hop] * 31 + pay.value;
    books.chains[pay.lane][pay.hop] = chain;
    if (pay.hop < pay.hops) {
      Pay next = pay;
      ++next.hop;
      next.value = static_cast<std::uint32_t>(chain);
      turn.send<Account>(turn.key() + 1, next);
    } else {
      act(pay, chain, turn);
    }
    return chain;
  }

  void on(const Credit& credit, kw::Turn<Account>& turn) {
    causality.note(turn);
    books.credit += credit.amount;
  }

  void on(const Wake& wake, kw::Turn<Account>& turn) {
    causality.note(turn);
    books.woken = books.woken * 31 + wake.value;
    if (wake.repeats > 0)
      turn.set_timer(std::chrono::seconds(1),
                     Wake{wake.value + 1, static_cast<std::uint16_t>(wake.repeats - 1)});
  }

  void act(const Pay& pay, std::uint64_t chain, kw::Turn<Account>& turn) {
    if (pay.deed == Deed::emit || pay.deed == Deed::mark)
      turn.emit(Receipt{chain, pay.number, pay.lane, pay.hop});
    if (pay.deed == Deed::mark) ++books.marks[pay.argument];
    if (pay.deed == Deed::route) turn.route<Account>(turn.key(), route_count, Credit{chain});
    if (pay.deed == Deed::report || pay.deed == Deed::proclaim) {
      turn.send<Branch>(pay.branch, Note{0, static_cast<std::uint16_t>(chain), 1,
                                         static_cast<std::uint16_t>(pay.deed == Deed::proclaim)});
    }
    if (pay.deed == Deed::set_timer)
      turn.set_timer(std::chrono::seconds(pay.argument),
                     Wake{pay.value, static_cast<std::uint16_t>(pay.value % 3)});
    if (pay.deed == Deed::cancel_timer) turn.cancel_timer<Wake>();
    for (std::int32_t i = 0; pay.deed == Deed::scatter && i < pay.argument; ++i)
      turn.send<Account>(turn.key() - i, Credit{chain});
  }
};

inline std::uint64_t Branch::on(const Note& note, kw::Turn<Branch>& turn) {
  causality.note(turn);
  if (note.is_from_account == 0) return chains[note.lane] = chains[note.lane] * 31 + note.value;
  reported += note.value;
  if (note.proclaims != 0) {
    turn.broadcast<Account>(Credit{note.value});
  } else {
    turn.route<Account>(turn.key(), route_count, Credit{note.value});
  }
  return 0;
}

}  // namespace bank
