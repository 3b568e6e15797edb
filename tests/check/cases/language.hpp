// Each kernel runs 200 items in groups of 64, on 256 numbers from 1 up and 256 zeros. A comment `finds KIND` marks
// each line that a finding of the kernel above it must name; any other finding is a failure.
#include <cassert>
#include <cstdint>
#include <cstring>
#include <span>

#include <kernway/kernel.hpp>

using In = std::span<const int>;
using Out = std::span<int>;
using kw::global_id, kw::group_id, kw::local_id;
using enum kw::MemoryOrder;

// Races

KW_KERNEL void neighbour_without_barrier(In in, Out out) {
  KW_SHARED int tile[64];
  tile[local_id()] = in[global_id()];        // finds race
  out[global_id()] = tile[local_id() ^ 1];   // finds race
}
KW_KERNEL void neighbour_after_barrier(In in, Out out) {
  KW_SHARED int tile[64];
  tile[local_id()] = in[global_id()];
  kw::barrier();
  out[global_id()] = tile[local_id() ^ 1];
}
KW_KERNEL void first_reader_overwrites(In, Out out) {
  const int seen = out[group_id()];          // finds race
  if (local_id() == 0) out[group_id()] = seen + 1;  // finds race
}
KW_KERNEL void last_reader_overwrites(In, Out out) {
  const int seen = out[0];                   // finds race
  if (global_id() == 199) out[0] = seen + 1; // finds race
}
KW_KERNEL void unused_read(In, Out out) {
  [[maybe_unused]] const int seen = out[global_id() ^ 1];  // finds race
  out[global_id()] = 1;                      // finds race
}
KW_KERNEL void barrier_does_not_reach_other_groups(In, Out out) {
  if (global_id() == 3) out[255] = 1;        // finds race
  kw::barrier();
  if (global_id() == 130) out[0] = out[255]; // finds race
}
KW_KERNEL void barrier_orders_a_buffer(In in, Out out) {
  out[global_id()] = in[global_id()];
  kw::barrier();
  const int seen = out[global_id() ^ 1];
  kw::barrier();
  out[global_id()] = seen;
}
KW_KERNEL void plain_sum(In in, Out out) {
  out[0] += in[global_id()];                 // finds race
}
KW_KERNEL void atomic_sum(In in, Out out) { kw::atomic_add(out[0], in[global_id()]); }
KW_KERNEL void cleared_beside_atomics(In, Out out) {
  if (global_id() == 0) out[0] = 0;          // finds race
  kw::atomic_add(out[0], 1);                 // finds race
}
KW_KERNEL void read_beside_atomics(In, Out out) {
  kw::atomic_add(out[0], 1);                 // finds race
  if (global_id() == 199) out[1] = out[0];   // finds race
}
KW_KERNEL void last_item_reads_the_count(In in, Out out) {
  out[kw::atomic_add(out[255], 1)] = in[global_id()];  // finds race
  kw::barrier();
  if (global_id() == 199) out[254] = out[255];         // finds race
}
KW_KERNEL void last_ticket_clears_the_count(In, Out out) {
  if (kw::atomic_add(out[255], 1) == 199) out[255] = 0;
}
KW_KERNEL void early_ticket_clears_the_count(In, Out out) {
  if (kw::atomic_add(out[255], 1) == 20) out[255] = 0;  // finds race
}
KW_KERNEL void group_scope_across_groups(In, Out out) {
  kw::atomic_add(out[0], 1, relaxed, kw::MemoryScope::group);  // finds race
}
KW_KERNEL void group_scope_within_groups(In, Out out) {
  kw::atomic_add(out[group_id()], 1, relaxed, kw::MemoryScope::group);
}
KW_KERNEL void neighbouring_bytes(In, Out out) {
  KW_SHARED char bytes[64];
  bytes[local_id()] = 1;
  reinterpret_cast<char*>(out.data())[global_id()] = bytes[local_id()];
}
KW_KERNEL void byte_within_a_word(In in, Out out) {
  out[global_id()] = 1;                      // finds race
  if (global_id() == 150) reinterpret_cast<char*>(out.data())[7] = 2;  // finds race
}
KW_KERNEL void all_raise_one_flag(In in, Out out) {
  if (in[global_id()] > 5) out[0] = 1;
}
KW_KERNEL void different_flags(In, Out out) {
  out[0] = 1;                                // finds race
  if (global_id() == 0) out[0] = 2;          // finds race
}
KW_KERNEL void equal_by_luck(In, Out out) {
  if (global_id() < 100) out[global_id() / 2] = out[100 + global_id()];  // finds race
}

// Publication

KW_KERNEL void locked(In in, Out out) {
  while (kw::atomic_exchange(out[0], 1, acquire) != 0) {}
  ++out[1];
  kw::atomic_store(out[0], 0, release);
}
KW_KERNEL void lock_does_not_acquire(In, Out out) {
  while (kw::atomic_exchange(out[0], 1) != 0) {}
  ++out[1];                                  // finds race
  kw::atomic_store(out[0], 0, release);
}
KW_KERNEL void lock_does_not_release(In, Out out) {
  while (kw::atomic_exchange(out[0], 1, acquire) != 0) {}
  ++out[1];                                  // finds race
  kw::atomic_store(out[0], 0);
}
KW_KERNEL void two_locks_for_one_word(In, Out out) {
  int& lock = out[group_id() % 2];
  while (kw::atomic_exchange(lock, 1, acquire) != 0) {}
  ++out[2];                                  // finds race
  kw::atomic_store(lock, 0, release);
}
KW_KERNEL void chain_of_groups(In in, Out out) {
  out[global_id()] = in[global_id()];
  kw::barrier();
  if (local_id() != 0) return;
  if (group_id() != 0) {
    for (int tries = 0; kw::atomic_load(out[239 + group_id()]) == 0; ++tries) {}
    kw::fence(acquire);
    out[250] += out[5];
  }
  kw::atomic_store(out[240 + group_id()], 1, release);
}
KW_KERNEL void written_after_the_release(In, Out out) {
  if (global_id() == 0) {
    kw::atomic_store(out[0], 1, release);
    out[1] = 7;                              // finds race
  }
  if (global_id() == 70 && kw::atomic_load(out[0], acquire) != 0) out[2] = out[1];  // finds race
}
KW_KERNEL void waits_for_a_later_subgroup(In in, Out out) {
  int& flag = out[220 + group_id()];
  if (group_id() == 3) return;
  if (local_id() == 0) {
    while (kw::atomic_load(flag, acquire) == 0) {}
    out[global_id()] = out[230 + group_id()];
  }
  assert(kw::subgroup_sum(1) == 32);
  if (local_id() == 63) {
    out[230 + group_id()] = 9;
    kw::atomic_store(flag, 1, release);
  }
}

// Uninitialised memory

KW_KERNEL void ragged_tile(In in, Out out) {
  KW_SHARED int tile[64];
  tile[local_id()] = in[global_id()];
  kw::barrier();
  const int mirrored = tile[63 - local_id()];  // finds uninitialised_read
  out[global_id()] = mirrored;               // finds uninitialised_read
}
KW_KERNEL void ragged_tile_guarded(In in, Out out) {
  KW_SHARED int tile[64];
  tile[local_id()] = in[global_id()];
  kw::barrier();
  const int mirrored = tile[63 - local_id()];
  out[global_id()] = group_id() < 3 && mirrored > 0 ? mirrored : 0;
}
KW_KERNEL void bins_not_cleared(In, Out out) {
  KW_SHARED int bins[4];
  kw::atomic_add(bins[local_id() % 4], 1);   // finds uninitialised_read
  kw::barrier();
  if (local_id() == 0) out[group_id()] = bins[0];  // finds uninitialised_read
}
KW_KERNEL void dynamic_tile(In, Out out) {
  out[global_id()] = kw::dynamic_shared<int>()[local_id()];  // finds uninitialised_read
}
KW_KERNEL void sum_not_cleared(In in, Out out) {
  int sum;
  for (int i = 0; i < in[3]; ++i) sum += in[i];  // finds uninitialised_read
  out[global_id()] = sum;                    // finds uninitialised_read
}
KW_KERNEL void set_on_one_way(In in, Out out) {
  int value;
  if (in[global_id()] != 77) value = 1;
  if (value > 0) out[global_id()] = 1;       // finds uninitialised_read
}
KW_KERNEL void set_whenever_it_is_used(In in, Out out) {
  int value;
  if (in[global_id()] > 77) value = 1;
  if (in[global_id()] > 99) out[global_id()] = value;
}
KW_KERNEL void set_in_an_earlier_pass(In in, Out out) {
  for (int pass = 0; pass < in[1]; ++pass) {
    int cells[4];
    if (pass == 0) cells[in[global_id()] % 4] = 1;
    out[global_id()] += cells[in[global_id()] % 4];  // finds uninitialised_read
  }
}
struct Padded { char tag; int value; };
struct Flags { unsigned low : 3, high : 5; };
KW_KERNEL void partly_set_copies(In in, Out out) {
  KW_SHARED Padded tile[64];
  Padded own;
  own.value = in[global_id()];
  tile[local_id()] = own;
  Flags flags;
  flags.high = 9;
  if (global_id() < 50) reinterpret_cast<Padded*>(out.data())[global_id()] = tile[local_id()];
  if (global_id() == 50) std::memcpy(&out[100], &own, sizeof own);
  if (global_id() > 101) out[global_id()] = tile[local_id()].value + flags.high;
}
KW_KERNEL void unset_member_used(In, Out out) {
  Flags flags;
  flags.high = 9;                            // finds uninitialised_read
  out[global_id()] = flags.low;              // finds uninitialised_read
}
KW_KERNEL void unset_copy_in_a_later_pass(In in, Out out) {
  KW_SHARED Padded tile[2];
  if (local_id() != 0) return;
  tile[0] = {1, 2};
  for (int i = 0; i < in[1]; ++i) reinterpret_cast<Padded*>(out.data())[global_id() / 2 + i] = tile[i];  // finds uninitialised_read
}
struct Row { int cells[100]; };
KW_KERNEL void long_copies_with_unset_parts(In in, Out out) {
  if (global_id() != 0) return;
  Row row;
  row.cells[in[50]] = 1;
  *reinterpret_cast<Row*>(out.data()) = row;
  std::memcpy(&out[100], &row, in[99] * sizeof(int));
}
KW_KERNEL void unset_elements_copied(In, Out out) {
  KW_SHARED int tile[64];
  if (local_id() < 60) tile[local_id()] = 1;
  kw::barrier();
  if (global_id() == 0) std::memcpy(out.data(), tile, sizeof tile);  // finds uninitialised_read
}
KW_KERNEL void wholly_unset_copy(In, Out out) {
  KW_SHARED Padded tile[64];
  if (global_id() < 50) reinterpret_cast<Padded*>(out.data())[global_id()] = tile[local_id()];  // finds uninitialised_read
}

// Barriers

KW_KERNEL void barrier_in_each_arm(In, Out out) {
  if (local_id() < 5) {
    kw::barrier();                           // finds divergent_barrier
    out[global_id()] = 1;
  } else {
    kw::barrier();                           // finds divergent_barrier
  }
}
KW_KERNEL void barrier_passed_by(In, Out out) {
  if (local_id() < 5) kw::barrier();         // finds divergent_barrier
  out[global_id()] = 1;                      // finds divergent_barrier
}
KW_KERNEL void uneven_loop(In, Out out) {
  for (std::size_t i = 0; i < local_id() % 3; ++i) kw::barrier();  // finds divergent_barrier
  out[global_id()] = 1;                      // finds divergent_barrier
}
KW_KERNEL void return_after_a_barrier_in_a_loop(In in, Out out) {
  for (int round = 0; round < in[5]; ++round) {
    if (round % 2 == 0) {
      kw::barrier();
      if (local_id() % 2 == 0) continue;
    }
    out[global_id()] += round;
    if (local_id() % 6 == round) return;
  }
  out[global_id()] = 0;
}
KW_KERNEL void whole_groups_choose(In, Out out) {
  if (group_id() < 2) {
    kw::barrier();
    out[global_id()] = 1;
  } else {
    kw::barrier();
  }
}
KW_KERNEL void returned_items_have_arrived(In, Out out) {
  if (local_id() % 3 == 0) return;
  kw::barrier();
  out[global_id()] = 1;
}

// Addresses

struct alignas(16) Four { int x, y, z, w; };
KW_KERNEL void misaligned_struct(In in, Out out) {
  const Four four = *reinterpret_cast<const Four*>(&in[1]);  // finds misaligned_access
  out[global_id()] = four.w;
}
KW_KERNEL void aligned_struct(In in, Out out) {
  const Four four = *reinterpret_cast<const Four*>(&in[4]);
  out[global_id()] = four.w + reinterpret_cast<const Four*>(in.data())[global_id() % 8].y;
}
KW_KERNEL void misaligned_word(In in, Out out) {
  out[global_id()] = *reinterpret_cast<const int*>(reinterpret_cast<const char*>(in.data()) + 2);  // finds misaligned_access
}
KW_KERNEL void word_through_memcpy(In in, Out out) {
  std::memcpy(&out[global_id()], reinterpret_cast<const char*>(in.data()) + 2, sizeof(int));
}
KW_KERNEL void past_the_end(In in, Out out) {
  out[global_id()] = in[global_id() + 57];   // finds bad_index
}
KW_KERNEL void up_to_the_end(In in, Out out) { out[global_id()] = in[global_id() + 56]; }
KW_KERNEL void divides_by_zero(In in, Out out) {
  out[global_id()] = 1000 / (in[global_id()] - 100);  // finds failed_check
}
