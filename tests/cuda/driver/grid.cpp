#include "grid.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <numeric>

#include "warp.hpp"

namespace test_driver {
namespace {

constexpr std::size_t most_threads = 1024;
constexpr std::size_t stack_bytes = 2 << 20;
/// After this many accesses a thread lets the others run, in case it spins on a lock.
constexpr unsigned accesses_in_a_turn = 20000;
/// Of mapped memory. It is a prime, so that stretches end at all points of a loop.
constexpr unsigned accesses_in_a_stretch = 101;

/// Visits each number below `count` once.
class Scramble {
 public:
  explicit Scramble(std::uint64_t count) : count_(count), step_(count * 5 / 8 + 1), value_(count / 3) {
    while (std::gcd(step_, count_) != 1) ++step_;
  }

  Index next(const std::array<unsigned, 3>& size) {
    value_ = (value_ + step_) % count_;
    return {static_cast<unsigned>(value_ % size[0]), static_cast<unsigned>(value_ / size[0] % size[1]),
            static_cast<unsigned>(value_ / size[0] / size[1])};
  }

 private:
  std::uint64_t count_, step_, value_;
};

std::uint64_t volume(const std::array<unsigned, 3>& size) {
  return std::uint64_t{size[0]} * size[1] * size[2];
}

struct Range {
  std::uintptr_t begin = 0;
  std::uint64_t size = 0;

  Range() = default;
  Range(const volatile void* first, std::uint64_t bytes)
      : begin(reinterpret_cast<std::uintptr_t>(first)), size(bytes) {}

  [[nodiscard]] bool holds(std::uintptr_t place, std::uint64_t bytes) const {
    return place - begin < size && bytes <= size - (place - begin);
  }
};

/// A fiber takes one thread after another until one has to wait, so a kernel without barriers needs just one.
class Grid {
 public:
  Grid(const Card& card, Link& link, const KernelInfo& kernel, const api::KernelNode& launch)
      : card_(card), link_(link), kernel_(kernel), launch_(launch), threads_(volume(launch.block)) {
    take_over();
  }
  Grid(const Grid&) = delete;
  Grid& operator=(const Grid&) = delete;
  ~Grid() {
    if (lone_.stack != nullptr) spare_stacks.push_back(lone_.stack);
  }

  /// These two return whether the thread has more to do.
  bool start_alone() {
    prepare_block({0, 0, 0});
    if (!spare_stacks.empty()) {
      lone_.stack = spare_stacks.back();
      spare_stacks.pop_back();
    }
    start(lone_);
    return carry_on();
  }
  bool go_on_alone() {
    take_over();
    link_.block = {0, 0, 0};
    recent_ = {};
    resume(lone_);
    return carry_on();
  }

  void run_block(Index block) {
    prepare_block(block);
    std::size_t fiber_count = 0;
    for (; unstarted_ > 0; ++fiber_count) start(fibers.at(fiber_count));

    const auto in_use = std::ranges::subrange(fibers.begin(), fibers.begin() + fiber_count);
    const auto any_is = [&](State state) { return std::ranges::count(in_use, state, &Fiber::state) != 0; };
    // A barrier opens once no thread can run, so those that have exited count as arrived.
    while (any_is(State::ready) || any_is(State::at_barrier) || any_is(State::in_warp_call)) {
      for (Fiber& fiber : in_use) {
        if (fiber.state == State::in_warp_call && !warps_.is_waiting(number_of(fiber)))
          fiber.state = State::ready;
      }
      require(any_is(State::ready) || !any_is(State::in_warp_call), illegal_instruction,
              "a _sync function waits for a thread that never calls it");
      const State next = any_is(State::ready) ? State::ready : State::at_barrier;
      for (Fiber& fiber : in_use) {
        if (fiber.state == next) resume(fiber);
      }
    }
  }

 private:
  enum class State : std::uint8_t { ready, in_warp_call, at_barrier, after_stretch, exited };

  struct Fiber {
    ucontext_t context;
    char* stack;
    Index thread;
    State state;
  };

  void take_over() {
    running = this;
    link_.access = [](const volatile void* place, unsigned long size, unsigned long alignment) {
      running->access(reinterpret_cast<std::uintptr_t>(place), size, alignment);
    };
    link_.barrier = [] { running->pause(State::at_barrier); };
    link_.warp = [](WarpCall call, unsigned mask, unsigned long value, unsigned lane) {
      return running->meet_warp({call, mask, value, lane});
    };
    link_.convert = convert_as_ptx;
    link_.block_size = {launch_.block[0], launch_.block[1], launch_.block[2]};
    link_.grid_size = {launch_.grid[0], launch_.grid[1], launch_.grid[2]};
  }

  void prepare_block(Index block) {
    link_.block = block;
    std::fill(link_.shared_begin, link_.shared_end, '\xcd');
    std::fill_n(link_.dynamic_shared, launch_.shared_bytes, '\xcd');
    warps_.start_block(volume(launch_.block));
    unstarted_ = volume(launch_.block);
  }

  bool carry_on() {
    while (lone_.state == State::ready || lone_.state == State::at_barrier) resume(lone_);
    require(lone_.state != State::in_warp_call, illegal_instruction,
            "a _sync function waits for a thread that never calls it");
    return lone_.state == State::after_stretch;
  }

  void start(Fiber& fiber) {
    if (fiber.stack == nullptr) {
      fiber.stack = static_cast<char*>(::mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    }
    ::getcontext(&fiber.context);
    fiber.context.uc_stack = {.ss_sp = fiber.stack, .ss_size = stack_bytes};
    fiber.context.uc_link = nullptr;
    ::makecontext(&fiber.context, [] { running->take_threads(); }, 0);
    resume(fiber);
  }

  void take_threads() {
    while (unstarted_ > 0) {
      --unstarted_;
      link_.thread = fiber_->thread = threads_.next(launch_.block);
      accesses_ = 0;
      kernel_.call(launch_.parameters);
      warps_.exit(number_of(*fiber_));
    }
    pause(State::exited);
  }

  void resume(Fiber& fiber) {
    fiber_ = &fiber;
    link_.thread = fiber.thread;
    accesses_ = 0;
    ::swapcontext(&scheduler_, &fiber.context);
    if (fault_ != 0) throw Refusal{fault_};
  }

  [[nodiscard]] unsigned number_of(const Fiber& fiber) const {
    return fiber.thread.x + launch_.block[0] * (fiber.thread.y + launch_.block[1] * fiber.thread.z);
  }

  unsigned long meet_warp(const Warps::Call& call) {
    const unsigned thread = number_of(*fiber_);
    warps_.enter(thread, call);
    if (warps_.is_waiting(thread)) pause(State::in_warp_call);
    return warps_.result(thread);
  }

  void pause(State state) {
    fiber_->state = state;
    ::swapcontext(&fiber_->context, &scheduler_);
  }

  bool may_address(std::uintptr_t place, std::uint64_t size) {
    if (recent_[0].holds(place, size) || recent_[1].holds(place, size)) return true;
    if (Range(link_.dynamic_shared, most_shared_bytes).holds(place, 1)) {
      return Range(link_.dynamic_shared, launch_.shared_bytes).holds(place, size);
    }
    if (Range(link_.image_begin, link_.image_end - link_.image_begin).holds(place, size)) return true;
    const auto* block = machine().block_of(place, size);
    if (block == nullptr ||
        (block->second.is_pinned ? !block->second.is_mapped : block->second.card != &card_)) {
      return false;
    }
    recent_ = {Range(reinterpret_cast<void*>(block->first), block->second.size), recent_[0]};
    if (block->second.is_mapped) mapped_ = recent_[0];
    return true;
  }

  void access(std::uintptr_t place, std::uint64_t size, std::uint64_t alignment) {
    const bool is_local = Range(fiber_->stack, stack_bytes).holds(place, size);
    if (place % alignment != 0) fault_ = misaligned_address;
    if (size != 0 && !is_local && !may_address(place, size)) fault_ = illegal_address;
    if (fault_ != 0) pause(State::exited);
    if (!is_local && ++accesses_ == accesses_in_a_turn) pause(State::ready);
    if (fiber_ == &lone_ && mapped_.holds(place, size) && ++mapped_accesses_ % accesses_in_a_stretch == 0) {
      pause(State::after_stretch);
      access(place, size, alignment);  // The memory may be gone.
    }
  }

  static inline Grid* running = nullptr;
  static inline std::array<Fiber, most_threads> fibers{};
  static inline std::vector<char*>& spare_stacks = *new std::vector<char*>;

  const Card& card_;
  Link& link_;
  const KernelInfo& kernel_;
  const api::KernelNode& launch_;
  Scramble threads_;
  Warps warps_;
  std::uint64_t unstarted_ = 0;
  ucontext_t scheduler_{};
  Fiber* fiber_ = nullptr;
  unsigned accesses_ = 0;
  unsigned fault_ = 0;
  std::array<Range, 2> recent_;
  /// Of a launch with one thread, which others may run beside.
  Fiber lone_{};
  Range mapped_;
  std::uint64_t mapped_accesses_ = 0;
};

}  // namespace

Stream::Rest run_grid(const Card& card, Link& link, const KernelInfo& kernel, const api::KernelNode& launch) {
  if (volume(launch.grid) == 1 && volume(launch.block) == 1) {
    const auto grid = std::make_shared<Grid>(card, link, kernel, launch);
    return grid->start_alone() ? [grid] { return grid->go_on_alone(); } : Stream::Rest();
  }
  Grid grid(card, link, kernel, launch);
  Scramble blocks(volume(launch.grid));
  for (std::uint64_t i = 0; i < volume(launch.grid); ++i) grid.run_block(blocks.next(launch.grid));
  return nullptr;
}

}  // namespace test_driver
