// Marked as language.hpp is, and run likewise, but on 192 items.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;
constexpr unsigned full = 0xffffffff;
__device__ unsigned id() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Masks

__global__ void full_mask_in_a_branch(const int* in, int* out) {
  int value = in[id()];
  if (threadIdx.x % 32 < 16) value = __shfl_sync(full, value, 0);  // finds wrong_mask
  out[id()] = value;
}
__global__ void voted_mask_in_a_branch(const int* in, int* out) {
  int value = in[id()];
  const unsigned mask = __ballot_sync(full, threadIdx.x % 32 < 16);
  if (threadIdx.x % 32 < 16) value = __shfl_sync(mask, value, 0);
  out[id()] = value;
}
__global__ void caller_left_out(const int* in, int* out) {
  out[id()] = __ballot_sync(0xffff, in[id()] & 1);  // finds wrong_mask
}
__global__ void a_mask_for_each_half(const int* in, int* out) {
  out[id()] = __shfl_xor_sync(threadIdx.x % 32 < 16 ? 0xffff : 0xffff0000, in[id()], 1);
}
__global__ void masks_disagree(const int* in, int* out) {
  out[id()] = __any_sync(threadIdx.x % 32 < 16 ? 0xffff : full, in[id()]);  // finds wrong_mask
}
__global__ void source_has_returned(const int* in, int* out) {
  if (id() >= 170) return;
  out[id()] = __shfl_down_sync(full, in[id()], 1);  // finds wrong_mask
}
__global__ void returned_lanes_are_not_read(const int* in, int* out) {
  if (id() >= 170) return;
  const int next = __shfl_down_sync(full, in[id()], 1);
  out[id()] = id() < 169 ? next : 0;
}
__global__ void lanes_leave_the_last_loop(const int* in, int* out) {
  for (unsigned i = id(); i < 200; i += 192) out[i] = __ballot_sync(full, in[i] & 1);
}
__global__ void broadcast_of_what_one_lane_set(const int* in, int* out) {
  int value;
  if (threadIdx.x % 32 == 0) value = in[id()];
  out[id()] = __shfl_sync(full, value, 0);
}
__global__ void tiles(const int* in, int* out) {
  __shared__ int cells[64];
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  cells[threadIdx.x] = cg::reduce(tile, in[id()], cg::plus<int>());
  tile.sync();
  out[id()] = cells[threadIdx.x ^ 7];
  if (in[id()] % 3 == 0) out[id()] = cg::reduce(cg::coalesced_threads(), 1, cg::plus<int>());
}

// Warps

__global__ void warp_sum(const int* in, int* out) {
  __shared__ int cells[64];
  cells[threadIdx.x] = in[id()];
  __syncthreads();
  if (threadIdx.x >= 32) return;
  for (int step = 32; step > 0; step /= 2) {
    const int sum = cells[threadIdx.x] + cells[threadIdx.x + step];
    __syncwarp();
    cells[threadIdx.x] = sum;
    __syncwarp();
  }
  out[id()] = cells[0];
}
__global__ void volatile_warp_sum(const int* in, int* out) {
  __shared__ volatile int cells[64];
  cells[threadIdx.x] = in[id()];
  __syncthreads();
  if (threadIdx.x >= 32) return;
  for (int step = 32; step > 0; step /= 2) cells[threadIdx.x] = cells[threadIdx.x] + cells[threadIdx.x + step];  // finds race
  if (threadIdx.x == 0) out[id()] = cells[0];
}
__global__ void syncwarp_across_warps(const int* in, int* out) {
  __shared__ int cells[64];
  cells[threadIdx.x] = in[id()];             // finds race
  __syncwarp();
  out[id()] = cells[threadIdx.x ^ 32];       // finds race
}
__global__ void syncwarp_across_halves(const int* in, int* out) {
  __shared__ int cells[64];
  cells[threadIdx.x] = in[id()];             // finds race
  __syncwarp(threadIdx.x % 32 < 16 ? 0xffff : 0xffff0000);
  out[id()] = cells[threadIdx.x ^ 1];
  out[id()] += cells[threadIdx.x ^ 16];      // finds race
}
__global__ void tile_sync_leaves_readers_out(const int* in, int* out) {
  __shared__ int cells[2];
  if (threadIdx.x % 32 == 0) cells[threadIdx.x / 32] = in[id()];
  __syncwarp();
  out[id()] = cells[threadIdx.x / 32];       // finds race
  cg::tiled_partition<16>(cg::this_thread_block()).sync();
  if (threadIdx.x % 32 == 0) cells[threadIdx.x / 32] = 0;  // finds race
}
__global__ void last_lane_reads_the_count(const int* in, int* out) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  out[id()] = atomicAdd(&count, 1);          // finds race
  __syncwarp();
  if (threadIdx.x == 63) out[id()] = count;  // finds race
}

// Barriers

__global__ void barrier_passed_by(const int* in, int* out) {
  if (threadIdx.x < 16) __syncthreads();     // finds divergent_barrier
  out[id()] = in[id()];                      // finds divergent_barrier
}
__global__ void barrier_under_a_guard(const int* in, int* out) {
  if (id() < 170) {
    __syncthreads();
    out[id()] = in[id()];
  } else {
    out[id()] = 0;
  }
}
__global__ void barrier_in_a_shrinking_branch(const int* in, int* out) {
  __shared__ int cells[64];
  cells[threadIdx.x] = in[id()];
  __syncthreads();
  for (unsigned step = 32; step > 0; step /= 2) {
    if (threadIdx.x < step) {                // finds divergent_barrier
      cells[threadIdx.x] += cells[threadIdx.x + step];
      __syncthreads();                       // finds divergent_barrier
    }
  }
  if (threadIdx.x == 0) out[blockIdx.x] = cells[0];
}
__global__ void barrier_skipped_in_the_last_pass(const int* in, int* out) {
  int sum = 0;
  for (int first = 0; first < 256; first += 64) {
    if (first + threadIdx.x < in[239]) {     // finds divergent_barrier
      sum += in[first + threadIdx.x];
      __syncthreads();                       // finds divergent_barrier
    }
  }
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}
__global__ void counting_barrier(const int* in, int* out) {
  for (int round = 0; round < 3; ++round) out[id()] += __syncthreads_count(in[id()] % 3 == round);
}

// Atomics

__device__ void multiply(int* product, int factor) {
  int seen = *product, guess;
  do {
    guess = seen;
    seen = atomicCAS(product, guess, (guess + 1) * factor % 1000);
  } while (seen != guess);
}
__global__ void plain_guess_for_a_swap(const int* in, int* out) { multiply(&out[id() % 2], in[id()]); }
__global__ void plain_read_beside_a_swap(const int* in, int* out) {
  out[id()] = out[255];                      // finds race
  atomicCAS(&out[255], 0, in[id()]);         // finds race
}
__global__ void last_block_clears_the_count(const int* in, int* out) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) is_last = atomicInc(reinterpret_cast<unsigned*>(out), gridDim.x) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return;
  if (threadIdx.x == 5) out[0] = 0;
}

// Fences

__global__ void last_block_sums(const int* in, int* out) {
  __shared__ bool is_last;
  out[id()] = in[id()];
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicInc(reinterpret_cast<unsigned*>(&out[255]), gridDim.x) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return;
  atomicAdd(&out[254], out[threadIdx.x] + out[threadIdx.x + 64]);
  if (threadIdx.x == 0) out[255] = 0;
}
__global__ void last_block_without_a_fence(const int* in, int* out) {
  if (threadIdx.x != 0) return;
  out[blockIdx.x] = in[id()];                // finds race
  if (atomicAdd(&out[255], 1) == gridDim.x - 1) out[254] = out[0] + out[1];  // finds race
}
__global__ void last_block_with_a_block_fence(const int* in, int* out) {
  if (threadIdx.x != 0) return;
  out[blockIdx.x] = in[id()];                // finds race
  __threadfence_block();
  if (atomicAdd(&out[255], 1) == gridDim.x - 1) out[254] = out[0] + out[1];  // finds race
}
__global__ void spin_lock(const int* in, int* out) {
  while (atomicCAS(&out[255], 0, 1) != 0) {}
  __threadfence();
  out[254] += in[id()];
  __threadfence();
  atomicExch(&out[255], 0);
  __syncwarp();
  out[id()] = __shfl_sync(full, in[id()], 3);
}
__global__ void volatile_flag(const int* in, int* out) {
  volatile int* flag = &out[255];
  if (id() == 40) {
    out[254] = in[0];
    __threadfence();
    *flag = 1;
  } else {
    while (*flag == 0) {}
    out[id()] = out[254];
  }
}
__global__ void volatile_sum_after_a_fence(const int* in, int* out) {
  volatile int* sum = out;
  __threadfence();
  if (threadIdx.x == 0) *sum = *sum + in[id()];  // finds race
}

// Vectors

__global__ void misaligned_vector(const int* in, int* out) {
  if (id() < 32) reinterpret_cast<int4*>(out + 2)[id()] = make_int4(1, 2, 3, in[0]);  // finds misaligned_access
}
__global__ void aligned_vector(const int* in, int* out) {
  if (id() < 32) reinterpret_cast<int4*>(out + 4)[id()] = make_int4(1, 2, 3, in[0]);
}
