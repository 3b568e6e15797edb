// The test driver's state. One lock covers all of it, also while a kernel runs.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "control.hpp"
#include "providers/cuda/api.hpp"

namespace test_driver {

namespace api = kw::providers::cuda::api;

/// The driver's numbers, written out apart from the provider's table.
enum Code : unsigned {
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  deinitialized = 4,
  no_device = 100,
  invalid_device = 101,
  invalid_image = 200,
  invalid_context = 201,
  no_binary_for_gpu = 209,
  peer_access_unsupported = 217,
  invalid_handle = 400,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  launch_out_of_resources = 701,
  peer_access_already_enabled = 704,
  illegal_instruction = 715,
  misaligned_address = 716,
};

/// Ends a call with that result.
struct Refusal {
  unsigned result;
};

/// Refuses the call unless `holds`, and notes that the caller broke a rule.
void require(bool holds, Code result, const char* rule);

struct Card {
  int retained = 0;
  unsigned sticky_error = 0;
  std::uint64_t used_bytes = 0;
  bool peer_enabled = false;
};

/// Whatever a handle stands for.
struct Object {
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  Card* card = nullptr;
};

struct Block {
  std::uint64_t size = 0;
  Card* card = nullptr;
  bool is_pinned = false;
  bool is_mapped = false;
};

/// Set in every device address. No process has such an address, so host code that follows one crashes.
inline constexpr std::uint64_t device_tag = std::uint64_t{1} << 55;

struct Stream;

/// One recording of an event.
struct Moment {
  std::shared_ptr<Stream> stream;
  std::optional<std::chrono::steady_clock::time_point> time;
};

/// Work runs only when the program asks for it, and no more than it asks for.
struct Stream : Object {
  struct Operation {
    std::shared_ptr<Moment> after;
    std::function<void()> run;
    bool is_kernel = false;
    bool is_resident = false;
  };

  /// Runs a resident kernel for a while, and returns whether it goes on.
  using Rest = std::function<bool()>;

  /// Runs one operation, of this stream or of one that it waits for. A refusal becomes the sticky error.
  void advance();
  void drain();
  /// Puts it ahead of all else.
  void stay(const Rest& rest);

  std::deque<Operation> operations;
};

/// For a call that, on a card, may wait until no kernel runs. A resident kernel must be about to end.
void wait_for_resident_kernels();

struct Countdown {
  unsigned result = 0;
  unsigned skipped = 0;

  /// Throws a Refusal once, when the time has come.
  void tick();
};

struct Machine {
  /// The calling thread's, if it has one that works.
  Card& current();
  Card& card(api::Device device);
  Card& card(api::Context context);

  template <class Handle>
  Handle add(const std::shared_ptr<Object>& object) {
    object->card = &current();
    objects[++last_handle] = object;
    return reinterpret_cast<Handle>(last_handle);
  }

  /// Stricter than CUDA, in that the object's own context must be current for every use.
  template <class T>
  std::shared_ptr<T> get(const void* handle) {
    const auto found = objects.find(reinterpret_cast<std::uintptr_t>(handle));
    auto object = found == objects.end() ? nullptr : std::dynamic_pointer_cast<T>(found->second);
    require(object != nullptr, invalid_handle, "a handle is null, destroyed or of another kind");
    require(!contexts().empty(), invalid_context, "no context is current");
    require(object->card == contexts().back(), invalid_handle, "a handle belongs to another context");
    return object;
  }

  template <class T>
  void remove(const void* handle) {
    get<T>(handle);
    objects.erase(reinterpret_cast<std::uintptr_t>(handle));
  }

  /// The block that holds all of this range of host addresses, or null.
  const std::pair<const std::uintptr_t, Block>* block_of(std::uintptr_t place, std::uint64_t size) const;

  /// The calling thread's stack.
  std::vector<Card*>& contexts() { return stacks[std::this_thread::get_id()]; }

  Settings settings;
  int process = 0;  ///< That called cuInit.
  bool has_exited = false;
  std::array<Card, 2> cards;
  std::map<std::thread::id, std::vector<Card*>> stacks;
  std::map<std::uintptr_t, std::shared_ptr<Object>> objects;
  std::uintptr_t last_handle = 0x1000;
  std::map<std::uintptr_t, Block> blocks;

  std::map<std::string, std::uint64_t> calls;
  std::map<std::string, Countdown> failing_calls;
  Countdown failing_kernel;
  bool kernels_hang = false;
  std::uint64_t kernels_run = 0;
  std::uint64_t queries = 0;
  std::string violations;
};

Machine& machine();

/// The host's address of a range, which must lie in one block of that card.
char* on_card(api::Address address, std::size_t size, const Card& card);

/// The driver's functions, which refuse by throwing.
namespace calls {
using api::Address, api::CachePreference, api::Context, api::Device, api::DeviceAttribute, api::Event,
    api::Function, api::FunctionAttribute, api::Graph, api::GraphExec, api::GraphNode, api::KernelNode,
    api::Module, api::Result, api::Stream, api::Uuid, api::CaptureMode;
#define KW_CUDA_FUNCTION(name, vendor_name, version, ...) void name(__VA_ARGS__);
#include "providers/cuda/functions.def"
}  // namespace calls

}  // namespace test_driver
