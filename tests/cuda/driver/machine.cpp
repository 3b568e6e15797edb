#include "machine.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <utility>

namespace test_driver {
namespace {

std::mutex machine_mutex;
const char* running_call = "";

/// CUDA lets a program ask these before cuInit, and after a fork.
bool needs_init(std::string_view name) {
  return name != "cuInit" && name != "cuDriverGetVersion" && name != "cuGetErrorString";
}

api::Result enter(const char* name, const std::function<void()>& call) {
  const std::scoped_lock lock(machine_mutex);
  Machine& state = machine();
  running_call = name;
  try {
    ++state.calls[name];
    state.failing_calls[name].tick();
    if (needs_init(name)) {
      if (state.has_exited) throw Refusal{deinitialized};
      require(state.process == ::getpid(), not_initialized, "cuInit has not run in this process");
    }
    call();
    return api::Result::success;
  } catch (const Refusal& refusal) {
    return static_cast<api::Result>(refusal.result);
  }
}

/// The real driver also shuts down in an exit handler, before static objects that are older than cuInit.
void shut_down() {
  const std::scoped_lock lock(machine_mutex);
  machine().has_exited = true;
  if (machine().violations.empty()) return;
  std::fflush(nullptr);
  std::fprintf(stderr, "the program broke the CUDA driver's rules:\n%s", machine().violations.c_str());
  ::_exit(EXIT_FAILURE);
}

}  // namespace

Machine& machine() {
  static auto* const state = new Machine;
  return *state;
}

void require(bool holds, Code result, const char* rule) {
  if (holds) return;
  machine().violations += std::string(running_call) + ": " + rule + "\n";
  throw Refusal{result};
}

void Countdown::tick() {
  if (result != 0 && skipped-- == 0) throw Refusal{std::exchange(result, 0)};
}

Card& Machine::current() {
  require(!contexts().empty(), invalid_context, "no context is current");
  Card& card = *contexts().back();
  require(card.retained > 0, invalid_context, "the current context was released");
  if (card.sticky_error != 0) throw Refusal{card.sticky_error};
  return card;
}

Card& Machine::card(api::Device device) {
  require(device >= 0 && device < settings.devices, invalid_device, "there is no such device");
  return cards.at(device);
}

Card& Machine::card(api::Context context) {
  auto* card = reinterpret_cast<Card*>(context);
  require((card == cards.data() || card == &cards[1]) && card->retained > 0, invalid_context,
          "that is no live context");
  return *card;
}

const std::pair<const std::uintptr_t, Block>* Machine::block_of(std::uintptr_t place,
                                                                std::uint64_t size) const {
  auto found = blocks.upper_bound(place);
  if (found == blocks.begin()) return nullptr;
  --found;
  const std::uint64_t offset = place - found->first;
  return offset <= found->second.size && size <= found->second.size - offset ? &*found : nullptr;
}

char* on_card(api::Address address, std::size_t size, const Card& card) {
  const auto* block = machine().block_of(address ^ device_tag, size);
  require(block != nullptr && !block->second.is_pinned && block->second.card == &card, invalid_value,
          "the range is not within one block of the device");
  return reinterpret_cast<char*>(address ^ device_tag);
}

void calls::init(unsigned flags) {
  require(flags == 0, invalid_value, "the flags must be 0");
  Machine& state = machine();
  if (state.process != 0 && state.process != ::getpid()) throw Refusal{not_initialized};
  if (state.settings.devices == 0) throw Refusal{no_device};
  state.process = ::getpid();
  [[maybe_unused]] static const int registered = std::atexit(shut_down);
}

void restart(const Settings& settings) {
  const std::scoped_lock lock(machine_mutex);
  machine() = {.settings = settings, .violations = machine().violations};
}

void fail_call(const std::string& function, unsigned result, unsigned skipped) {
  const std::scoped_lock lock(machine_mutex);
  machine().failing_calls[function] = {result, skipped};
}

void fail_kernel(unsigned result, unsigned skipped) {
  const std::scoped_lock lock(machine_mutex);
  machine().failing_kernel = {result, skipped};
}

void hang_kernels(bool hang) {
  const std::scoped_lock lock(machine_mutex);
  machine().kernels_hang = hang;
}

bool write_to_card(std::uint64_t address, const std::string& bytes) {
  return enter("cuFileRead", [&] {
           bytes.copy(on_card(address, bytes.size(), machine().current()), bytes.size());
         }) == api::Result::success;
}

void* create_library_object(const char* function) {
  void* object = nullptr;
  enter(function, [&] { object = machine().add<void*>(std::make_shared<Object>()); });
  return object;
}

void destroy_library_object(const char* function, void* object) {
  enter(function, [&] { machine().remove<Object>(object); });
}

bool queue_library_work(const char* function, void* object, void* stream, const std::vector<Range>& ranges,
                        const std::function<void(const std::vector<char*>&)>& work) {
  return enter(function, [&] {
           const auto places = [ranges, &card = machine().current()] {
             std::vector<char*> found;
             for (const Range& range : ranges) {
               const auto address = reinterpret_cast<api::Address>(range.address);
               require(address % range.alignment == 0, misaligned_address,
                       "a library's operand is misaligned");
               found.push_back(on_card(address, range.bytes, card));
             }
             return found;
           };
           places();
           const auto run = [=, owner = std::weak_ptr(machine().get<Object>(object))] {
             require(!owner.expired(), illegal_address, "a handle or a plan was destroyed under its work");
             work(places());
           };
           machine().get<Stream>(stream)->operations.push_back({nullptr, run, true});
         }) == api::Result::success;
}

std::uint64_t calls_of(const std::string& function) {
  const std::scoped_lock lock(machine_mutex);
  return machine().calls[function];
}

std::uint64_t kernels_run() {
  const std::scoped_lock lock(machine_mutex);
  return machine().kernels_run;
}

std::uint64_t live_objects() {
  const std::scoped_lock lock(machine_mutex);
  const Machine& state = machine();
  return state.objects.size() + state.blocks.size() + state.cards[0].retained + state.cards[1].retained;
}

int current_device() {
  const std::scoped_lock lock(machine_mutex);
  return machine().contexts().empty()
             ? -1
             : static_cast<int>(machine().contexts().back() - machine().cards.data());
}

std::string take_violations() {
  const std::scoped_lock lock(machine_mutex);
  return std::exchange(machine().violations, {});
}

namespace calls {

/// Any version but the one that a function's parameters belong to finds nothing.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] Result cuGetProcAddress_v2(const char* wanted, void** function,
                                                                     int wanted_version,
                                                                     std::uint64_t /*flags*/,
                                                                     api::LookupStatus* /*status*/) {
  if (wanted_version > machine().settings.version) return Result::invalid_value;
  *function = nullptr;
#define KW_CUDA_FUNCTION(name, vendor_name, version, ...)                        \
  if (std::string_view(wanted) == #vendor_name && wanted_version == (version)) { \
    Result (*const typed)(__VA_ARGS__) = [](auto... arguments) {                 \
      return enter(#vendor_name, [&] { name(arguments...); });                   \
    };                                                                           \
    *function = reinterpret_cast<void*>(typed);                                  \
  }
#include "providers/cuda/functions.def"
  return Result::success;
}

}  // namespace calls
}  // namespace test_driver
