// The cooperative groups that divide a block: tiles, and the threads of a warp that are active together.
#pragma once

#include <cassert>

#include <kernway/cuda/integer_intrinsics.hpp>
#include <kernway/cuda/thread_groups.hpp>
#include <kernway/cuda/warp.hpp>

// NOLINTBEGIN(*-identifier-naming): CUDA's names.

namespace kw::detail::cu {

/// One of the parts into which a group was divided.
class Part : public cooperative_groups::thread_group {
 public:
  Part(unsigned rank, unsigned size, unsigned lanes, unsigned index, unsigned count)
      : thread_group(rank, size, lanes), index_(index), count_(count) {}

  unsigned thread_rank() const { return rank_; }
  unsigned meta_group_rank() const { return index_; }
  unsigned meta_group_size() const { return count_; }

 private:
  unsigned index_, count_;
};

/// Gives each thread the `value` of the block's thread `source`, at the cost of two barriers.
template <class T>
T exchange_in_block(T value, unsigned source) {
  struct Slot {
    alignas(T) unsigned char bytes[sizeof(T)];
  };
  KW_SHARED Slot slots[1024];
  __builtin_memcpy(&slots[cooperative_groups::thread_block::thread_rank()], &value, sizeof(T));
  barrier();
  __builtin_memcpy(&value, &slots[source], sizeof(T));
  barrier();
  return value;
}

}  // namespace kw::detail::cu

namespace cooperative_groups {

class coalesced_group : public kw::detail::cu::Part {
 public:
  explicit coalesced_group(unsigned lanes, unsigned index = 0, unsigned count = 1)
      : Part(__popc(lanes & kw::detail::cu::lower_lanes()), __popc(lanes), lanes, index, count) {}

  unsigned num_threads() const { return size_; }
  unsigned size() const { return size_; }
  void sync() const { __syncwarp(lanes_); }

  template <class T>
  T shfl(T value, unsigned rank) const {
    return kw::detail::cu::shuffle_among(lanes_, value, kw::detail::cu::nth_set_bit(lanes_, rank % size_));
  }
  template <class T>
  T shfl_up(T value, unsigned distance) const {
    return shfl(value, distance <= rank_ ? rank_ - distance : rank_);
  }
  template <class T>
  T shfl_down(T value, unsigned distance) const {
    return shfl(value, distance < size_ - rank_ ? rank_ + distance : rank_);
  }

  int any(int predicate) const { return __any_sync(lanes_, predicate); }
  int all(int predicate) const { return __all_sync(lanes_, predicate); }
  unsigned ballot(int predicate) const { return by_rank(__ballot_sync(lanes_, predicate)); }
  template <class T>
  unsigned match_any(T value) const {
    return by_rank(__match_any_sync(lanes_, value));
  }
  template <class T>
  unsigned match_all(T value, int& are_equal) const {
    return by_rank(__match_all_sync(lanes_, value, &are_equal));
  }

 private:
  unsigned by_rank(unsigned bits) const {
    unsigned packed = 0;
    for (int lane = 31; lane >= 0; --lane) packed = packed << (lanes_ >> lane & 1U) | (bits >> lane & 1U);
    return packed;
  }
};

template <unsigned width, class Parent = void>
class thread_block_tile : public thread_block_tile<width> {
 public:
  using thread_block_tile<width>::thread_block_tile;
};

/// One that is larger than a warp uses the block's barrier, so all tiles of the block must make the same
/// calls.
template <unsigned width>
class thread_block_tile<width, void> : public kw::detail::cu::Part {
  static_assert(width != 0 && width <= 1024 && (width & (width - 1)) == 0, "a tile's size is a power of two");
  static constexpr bool fits_warp = width <= 32;

 public:
  thread_block_tile(unsigned parent_rank, unsigned parent_size)
      : Part(parent_rank % width, width, fits_warp ? (~0U >> (32 - width) % 32) << first_lane() : 0,
             parent_rank / width, (parent_size + width - 1) / width) {}

  static constexpr unsigned num_threads() { return width; }
  static constexpr unsigned size() { return width; }
  static unsigned thread_rank() { return thread_block::thread_rank() % width; }

  void sync() const {
    if constexpr (fits_warp) {
      __syncwarp(lanes_);
    } else {
      kw::barrier();
    }
  }

  template <class T>
  T shfl(T value, int rank) const {
    if constexpr (fits_warp) {
      return kw::detail::cu::shuffle_among(lanes_, value, kw::detail::cu::indexed_lane(rank, width));
    } else {
      return kw::detail::cu::exchange_in_block(value, thread_block::thread_rank() - rank_ + rank % width);
    }
  }
  template <class T>
  T shfl_up(T value, unsigned distance) const
    requires fits_warp
  {
    return kw::detail::cu::shuffle_among(lanes_, value, kw::detail::cu::lane_below(distance, width));
  }
  template <class T>
  T shfl_down(T value, unsigned distance) const
    requires fits_warp
  {
    return kw::detail::cu::shuffle_among(lanes_, value, kw::detail::cu::lane_above(distance, width));
  }
  template <class T>
  T shfl_xor(T value, unsigned bits) const
    requires fits_warp
  {
    return kw::detail::cu::shuffle_among(lanes_, value, kw::detail::cu::flipped_lane(bits, width));
  }

  int any(int predicate) const {
    int found = __any_sync(fits_warp ? lanes_ : kw::detail::cu::all_lanes, predicate);
    if constexpr (!fits_warp) {
      for (unsigned step = 32; step < width; step *= 2) found |= shfl(found, rank_ ^ step);
    }
    return found;
  }
  int all(int predicate) const { return any(predicate == 0) == 0; }
  unsigned ballot(int predicate) const
    requires fits_warp
  {
    return __ballot_sync(lanes_, predicate) >> first_lane();
  }
  template <class T>
  unsigned match_any(T value) const
    requires fits_warp
  {
    return __match_any_sync(lanes_, value) >> first_lane();
  }
  template <class T>
  unsigned match_all(T value, int& are_equal) const
    requires fits_warp
  {
    return __match_all_sync(lanes_, value, &are_equal) >> first_lane();
  }

  operator coalesced_group() const
    requires fits_warp
  {
    return coalesced_group(lanes_, meta_group_rank(), meta_group_size());
  }

 private:
  static unsigned first_lane() { return kw::detail::cu::own_lane() & (0 - width); }
};

inline coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }
inline thread_block_tile<1> this_thread() { return {0, 1}; }

template <unsigned width, class Parent>
thread_block_tile<width, Parent> tiled_partition(const Parent& parent) {
  return {static_cast<unsigned>(parent.thread_rank()), static_cast<unsigned>(parent.size())};
}

inline coalesced_group tiled_partition(const coalesced_group& parent, unsigned width) {
  assert(width != 0 && width <= 32 && (width & (width - 1)) == 0);
  const unsigned index = parent.thread_rank() / width;
  const auto from_rank = [&](unsigned rank) {
    return rank < parent.size() ? ~0U << kw::detail::cu::nth_set_bit(parent.lanes(), rank) : 0;
  };
  return coalesced_group(parent.lanes() & from_rank(index * width) & ~from_rank((index + 1) * width), index,
                         (parent.size() + width - 1) / width);
}

inline thread_group tiled_partition(const thread_group& parent, unsigned width) {
  const unsigned first_of_warp = thread_block::thread_rank() & ~31U;
  const unsigned in_warp = thread_block::size() - first_of_warp;
  const unsigned existing = in_warp < 32 ? (1U << in_warp) - 1 : kw::detail::cu::all_lanes;
  const auto tile = tiled_partition(coalesced_group(parent.lanes() != 0 ? parent.lanes() : existing), width);
  return {tile.thread_rank(), tile.size(), tile.lanes()};
}

template <class Label>
coalesced_group labeled_partition(const kw::detail::cu::Part& parent, Label label) {
  const unsigned lanes = __match_any_sync(parent.lanes(), label);
  const unsigned leaders = __ballot_sync(parent.lanes(), (lanes & kw::detail::cu::lower_lanes()) == 0);
  return coalesced_group(lanes, __popc(leaders & ((lanes & (0 - lanes)) - 1)), __popc(leaders));
}

inline coalesced_group binary_partition(const kw::detail::cu::Part& parent, bool predicate) {
  const unsigned holds = __ballot_sync(parent.lanes(), predicate);
  const unsigned fails = __ballot_sync(parent.lanes(), !predicate);
  const bool is_split = holds != 0 && fails != 0;
  return coalesced_group(predicate ? holds : fails, is_split && predicate ? 1 : 0, is_split ? 2 : 1);
}

}  // namespace cooperative_groups

// NOLINTEND(*-identifier-naming)
