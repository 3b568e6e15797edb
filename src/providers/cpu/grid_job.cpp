#include "providers/cpu/grid_job.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <exception>
#include <numeric>

#include "base/rounding.hpp"
#include "providers/cpu/floating_point.hpp"
#include "providers/cpu/host.hpp"

namespace kw::providers::cpu {
namespace {

// Enough pieces that uneven work balances, and few enough that taking one costs nothing beside running it.
constexpr std::uint64_t chunks_per_thread = 32;
// Bounds the work that other threads still do after a fault.
constexpr std::uint64_t max_chunk_items = std::uint64_t{1} << 18;
constexpr std::uint64_t max_free_group_items = 4096;

std::uint64_t product(const Size3& size) { return size[0] * size[1] * size[2]; }

image::cpu::Argument to_native(const Binding& binding) {
  // NOLINTBEGIN(*-const-cast,*-no-int-to-ptr): kernels write to no value, and here a Memory is an address.
  if (!binding.value.empty()) return {const_cast<std::byte*>(binding.value.data()), 1};
  return {reinterpret_cast<void*>(binding.place.memory + binding.place.offset), binding.length};
  // NOLINTEND(*-const-cast,*-no-int-to-ptr)
}

/// A divisor of `whole` near `wanted`. It is below `least` only if that cannot be helped.
std::uint64_t divisor_near(std::uint64_t whole, std::uint64_t wanted, std::uint64_t least) {
  const std::uint64_t power = std::gcd(whole, std::bit_floor(wanted));
  if (power >= std::min(least, std::bit_floor(wanted))) return power;
  for (std::uint64_t size = wanted; size >= least; --size) {
    if (whole % size == 0) return size;
  }
  return whole;
}

/// The code runs whole groups that follow each other, so a window must consist of those.
Size3 group_size_of(const Dispatch& dispatch, const image::cpu::Kernel& kernel, unsigned threads) {
  if (kernel.observes_groups != 0 && dispatch.group_size[0] != 0) return dispatch.group_size;
  Size3 size = fastest_group_size(dispatch.items_to_run(), kernel, threads);
  if (!dispatch.window) return size;
  const auto [dimension, first, end] = *dispatch.window;
  const std::uint64_t step = end == dispatch.items.at(dimension) ? first : std::gcd(first, end);
  size.at(dimension) = divisor_near(step, size.at(dimension), dimension == 0 ? kernel.lanes : 1);
  for (std::size_t later = dimension + 1; later < 3; ++later) size.at(later) = dispatch.items.at(later);
  return size;
}

}  // namespace

Size3 fastest_group_size(const Size3& items, const image::cpu::Kernel& kernel, unsigned threads) {
  const std::uint64_t lanes = kernel.lanes;
  const std::uint64_t rows = items[1] * items[2];
  // With fewer vectors than threads, part-filled vectors are better than idle cores.
  if (divide_up(items[0], lanes) * rows < threads) {
    return {std::max<std::uint64_t>(items[0] / divide_up(threads, rows), 1), 1, 1};
  }
  const std::uint64_t share = std::min(product(items) / (threads * chunks_per_thread), max_free_group_items);
  const std::uint64_t wanted = std::max(share / lanes, std::uint64_t{1}) * lanes;
  const std::uint64_t height =
      std::min(std::max<std::uint64_t>(share / items[0] / kernel.rows, 1) * kernel.rows, items[1]);
  // Stacks of rows are cut only if they are too few, since that would change which fault comes first.
  const bool keeps_rows_whole = kernel.rows > 1 && rows >= kernel.rows * threads * chunks_per_thread;
  return {keeps_rows_whole ? items[0] : std::min(wanted, items[0]), height, 1};
}

Outcome cancelled_outcome(bool has_begun, std::chrono::nanoseconds duration) {
  const FailureEffect effect = has_begun ? FailureEffect::may_have_written : FailureEffect::not_started;
  return {.error = std::make_exception_ptr(CancelledError("the launch was cancelled", effect)),
          .duration = duration,
          .interrupted = has_begun};
}

GridJob::GridJob(const Dispatch& dispatch, const image::cpu::Kernel& kernel, Observer& observer,
                 std::span<HostMemory> scratch, bool timed)
    : kernel_(kernel), observer_(observer), scratch_(scratch), timed_(timed) {
  if (product(dispatch.items) == 0) return;
  if (dispatch.arguments.size() > few_arguments_.size()) many_arguments_.resize(dispatch.arguments.size());
  image::cpu::Argument* arguments = many_arguments_.empty() ? few_arguments_.data() : many_arguments_.data();
  std::ranges::transform(dispatch.arguments, arguments, to_native);
  const auto threads = static_cast<unsigned>(scratch.size());
  launch_ = {
      .items = dispatch.items,
      .group_size = group_size_of(dispatch, kernel, threads),
      .dynamic_shared_bytes = dispatch.dynamic_shared_bytes,
      .arguments = arguments,
      .print = [](void* context, std::uint64_t site,
                  const std::uint64_t* words) { static_cast<Observer*>(context)->print(site, words); },
      .print_context = &observer,
      // A window's output is read back at once, however large the whole is.
      .cache_bytes = dispatch.window ? std::numeric_limits<std::uint64_t>::max() : last_cache_bytes(),
  };
  std::ranges::transform(launch_.items, launch_.group_size, launch_.group_count.begin(), divide_up);
  groups_ = product(launch_.group_count);
  if (dispatch.window) {
    const auto [dimension, first, end] = *dispatch.window;
    const std::uint64_t groups_in_a_layer = groups_ / launch_.group_count.at(dimension);
    first_group_ = first / launch_.group_size.at(dimension) * groups_in_a_layer;
    groups_ = divide_up(end, launch_.group_size.at(dimension)) * groups_in_a_layer - first_group_;
  }
  const std::uint64_t even_chunk = groups_ / (threads * chunks_per_thread);
  dealer_.divide(groups_, threads,
                 even_chunk <= 1 ? 1
                                 : std::clamp<std::uint64_t>(max_chunk_items / product(launch_.group_size), 1,
                                                             even_chunk));
}

unsigned GridJob::begin() noexcept {
  if (is_cancelled()) return 0;
  if (!observer_.starting()) {
    outcome_.skipped = true;
    return 0;
  }
  try {
    if (groups_ > 0) reserve_scratch();
  } catch (const std::exception&) {
    outcome_.error = std::make_exception_ptr(
        OutOfMemoryError("there is no memory for the kernel's local and shared variables"));
    return 0;
  }
  has_begun_ = true;
  return static_cast<unsigned>(std::min<std::uint64_t>(groups_, scratch_.size()));
}

void GridJob::reserve_scratch() {
  const std::uint64_t bytes = image::cpu::scratch_bytes(kernel_, launch_);
  // The last seat grows last, so it speaks for all even after a failed attempt.
  if (scratch_.back().size() >= bytes) return;
  for (HostMemory& block : scratch_) {
    if (block.size() < bytes) block = HostMemory(bytes, image::cpu::scratch_alignment);
  }
}

void GridJob::work(unsigned seat) noexcept {
  const DefaultFloatingPoint environment;
  GroupDealer::Hand hand(dealer_, seat);
  while (const std::optional<GroupDealer::Chunk> chunk = hand.take()) {
    if (timed_ && !has_started_ && !has_started_.exchange(true)) start_ = std::chrono::steady_clock::now();
    image::cpu::Fault fault{};
    const std::uint64_t has_failed = kernel_.run(&launch_, first_group_ + chunk->first,
                                                 first_group_ + chunk->last, scratch_[seat].data(), &fault);
    if (has_failed == 0) continue;
    dealer_.stop_at(chunk->first);
    std::atomic_ref(launch_.is_abandoned).fetch_or(image::cpu::after_fault);
    if (fault.site != image::cpu::abandoned_site) record(chunk->first, fault);
  }
}

// Every lower chunk is still handed out and will run to its end or its own fault, so the fault that is kept
// is that of the lowest group, whatever the timing, unless items wait for each other.
void GridJob::record(std::uint64_t first_group, const image::cpu::Fault& fault) {
  const std::lock_guard lock(fault_mutex_);
  if (first_group > faulting_chunk_) return;
  faulting_chunk_ = first_group;
  outcome_.fault = Fault{.site = fault.site, .index = fault.index, .count = fault.count, .item = fault.item};
}

void GridJob::cancel() noexcept {
  std::atomic_ref(launch_.is_abandoned).fetch_or(image::cpu::on_request);
  dealer_.stop_at(0);
}

bool GridJob::is_cancelled() { return (std::atomic_ref(launch_.is_abandoned) & image::cpu::on_request) != 0; }

void GridJob::end() noexcept {
  if (timed_ && has_started_) outcome_.duration = std::chrono::steady_clock::now() - start_;
  // A fault is dropped, since lower items that were cut short might have had one too.
  if (is_cancelled()) outcome_ = cancelled_outcome(has_begun_, outcome_.duration);
  observer_.finished(outcome_);
}

}  // namespace kw::providers::cpu
