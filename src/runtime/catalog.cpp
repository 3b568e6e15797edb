#include "runtime/catalog.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "providers/plugins.hpp"
#include "runtime/access.hpp"
#include "runtime/opencl_memo.hpp"
#include "runtime/ranking.hpp"

/// selection.hpp defines this in a program that was built against an installed package.
extern "C" [[gnu::weak]] const char kw_detail_plugin_folder[];

namespace kw::detail {
namespace {

/// Made on first use and never destroyed, so that static objects may use Kernway at any time. Unlike a mutex
/// or a function's static, call_once does not hang the child of a fork that interrupts it.
template <class T>
class Lazy {
 public:
  template <class Make>
  T& get(Make make) {
    std::call_once(once_, [&] { value_ = new T(make()); });
    return *value_;
  }
  [[nodiscard]] bool exists() const { return value_ != nullptr; }

 private:
  std::once_flag once_;
  std::atomic<T*> value_ = nullptr;
};

using Devices = std::vector<DeviceState*>;

/// One provider's devices, or the reason that it has none.
class Shelf {
 public:
  explicit Shelf(providers::Registration registration) : registration_(std::move(registration)) {}

  [[nodiscard]] const std::string& name() const { return registration_.name; }
  [[nodiscard]] bool has_started() const { return contents_.exists(); }
  const Devices& devices() {
    // Only a wrong setting stops the CPU provider, and another device must not hide that.
    if (contents().devices.empty() && name() == "cpu") throw Error(why_empty());
    return contents().devices;
  }
  const std::string& why_empty() { return contents().started.why_none; }

 private:
  struct Contents {
    providers::Started started;
    Devices devices;
  };

  const Contents& contents() {
    return contents_.get([&] {
      Contents made{providers::start(registration_)};
      for (std::size_t index = 0; index < made.started.device_count; ++index) {
        made.devices.push_back(&DeviceState::create(name(), *made.started.provider, index));
      }
      return made;
    });
  }

  const providers::Registration registration_;
  Lazy<Contents> contents_;
};

using Shelves = std::deque<Shelf>;

constinit Lazy<Shelves> lazy_built_in;
constinit Lazy<Shelves> lazy_plugins;
constinit Lazy<std::filesystem::path> lazy_install_folder;
constinit Lazy<OpenClMemo> lazy_opencl_memo;

Shelves shelves_for(const std::vector<providers::Registration>& registrations) {
  return {registrations.begin(), registrations.end()};
}

Shelves& built_in_shelves() {
  return lazy_built_in.get([] { return shelves_for(providers::built_in_providers()); });
}

Shelves& plugin_shelves() {
  return lazy_plugins.get([] {
    const std::filesystem::path& folder = lazy_install_folder.get([] {
      return kw_detail_plugin_folder != nullptr ? kw_detail_plugin_folder : KERNWAY_INSTALLED_PLUGIN_FOLDER;
    });
    // A set-user-id program must not load what its caller names.
    const char* path = ::secure_getenv("KERNWAY_PROVIDER_PATH");
    return shelves_for(
        providers::discover_plugins(path != nullptr ? path : "", folder, providers::built_in_providers()));
  });
}

std::vector<Shelf*> all_shelves(Discovery discovery) {
  std::vector<Shelf*> shelves;
  for (Shelf& shelf : built_in_shelves()) shelves.push_back(&shelf);
  if (discovery == Discovery::off) return shelves;
  for (Shelf& shelf : plugin_shelves()) shelves.push_back(&shelf);
  return shelves;
}

/// A built-in name loads no plug-in.
Shelf* find_shelf(std::string_view name, Discovery discovery) {
  for (const Discovery reach : {Discovery::off, discovery}) {
    for (Shelf* shelf : all_shelves(reach)) {
      if (shelf->name() == name) return shelf;
    }
  }
  return nullptr;
}

OpenClMemo& opencl_memo() {
  return lazy_opencl_memo.get([] { return OpenClMemo(); });
}

/// Devices, and what the ranking needs to know of each.
class Field {
 public:
  void add(Shelf& shelf) {
    for (DeviceState* device : shelf.devices()) {
      devices_.push_back(device);
      candidates_.push_back({device->provider, device->index, &device->description(), device->defect()});
    }
  }

  [[nodiscard]] std::vector<Placing> rank(const DeviceSelectionCriteria& criteria) const {
    return detail::rank(candidates_, criteria);
  }
  [[nodiscard]] DeviceState& device(const Placing& placing) const { return *devices_[placing.candidate]; }

  /// Null if none qualifies. A device that fails to open counts as unhealthy from then on.
  DeviceState* open_best(const DeviceSelectionCriteria& criteria) {
    for (;;) {
      const std::vector<Placing> placings = rank(criteria);
      if (placings.empty() || !placings.front().qualifies) return nullptr;
      DeviceState& best = device(placings.front());
      try {
        best.open();
        return &best;
      } catch (const Error& error) {
        candidates_[placings.front().candidate].defect = fmt::format("it does not open ({})", error.what());
      }
    }
  }

  [[nodiscard]] std::set<std::string> qualifying_hardware(const DeviceSelectionCriteria& criteria) const {
    std::set<std::string> hardware;
    for (const Placing& placing : rank(criteria)) {
      if (placing.qualifies) hardware.insert(hardware_of(device(placing).description()));
    }
    return hardware;
  }

 private:
  Devices devices_;
  std::vector<Candidate> candidates_;
};

void add_opencl(Field& field, Shelf& opencl) {
  field.add(opencl);
  if (opencl.devices().empty()) return;
  std::set<std::string> hardware;
  for (DeviceState* device : opencl.devices()) {
    hardware.insert(device->defect().empty() ? hardware_of(device->description()) : "");
  }
  opencl_memo().remember(hardware);
}

Field field_without_opencl(Discovery discovery) {
  Field field;
  for (Shelf* shelf : all_shelves(discovery)) {
    if (shelf->name() != "opencl") field.add(*shelf);
  }
  return field;
}

/// Drivers change the environment as they load, so the memo must look at it first.
Shelf& opencl_shelf() {
  opencl_memo();
  return *find_shelf("opencl", Discovery::off);
}

Field whole_field(Discovery discovery) {
  Shelf& opencl = opencl_shelf();
  Field field = field_without_opencl(discovery);
  add_opencl(field, opencl);
  return field;
}

[[noreturn]] void refuse_device_name(std::string_view name, Discovery discovery) {
  std::string choices = "auto";
  for (Shelf* shelf : all_shelves(discovery)) {
    if (shelf->name().find('/') == std::string::npos) choices += ", " + shelf->name();
  }
  std::string refused;
  for (Shelf* shelf : all_shelves(discovery)) {
    if (shelf->name().find('/') == std::string::npos) continue;
    refused += fmt::format("\n  {} was not loaded: {}", shelf->name(), shelf->why_empty());
  }
  throw Error(fmt::format("there is no device '{}'; choose from: {}, with an optional :INDEX{}", name,
                          choices, refused));
}

DeviceState& device_at(const Devices& devices, std::size_t index, std::string_view name) {
  if (index < devices.size()) return *devices[index];
  std::string choices = "auto";
  for (const DeviceState* device : devices) choices += ", " + device->id;
  throw Error(fmt::format("there is no device '{}'; choose from: {}", name, choices));
}

Devices in_order(const Field& field, const DeviceSelectionCriteria& criteria = {}) {
  Devices devices;
  for (const Placing& placing : field.rank(criteria)) devices.push_back(&field.device(placing));
  return devices;
}

}  // namespace

DeviceState& find_device(std::string_view name, Discovery discovery,
                         const DeviceSelectionCriteria& criteria) {
  const std::string_view provider = name.substr(0, name.find(':'));
  std::optional<std::size_t> index;
  if (provider != name) {
    const char* end = name.data() + name.size();
    const auto [stop, error] = std::from_chars(name.data() + provider.size() + 1, end, index.emplace());
    if (error != std::errc{} || stop != end) refuse_device_name(name, discovery);
  }
  if (provider == "auto") {
    if (index.value_or(0) == 0) return best_device(criteria, discovery);
    const Field field = whole_field(discovery);
    Devices qualifying;
    for (const Placing& placing : field.rank(criteria)) {
      if (placing.qualifies) qualifying.push_back(&field.device(placing));
    }
    return device_at(qualifying, *index, name);
  }

  Shelf* shelf = find_shelf(provider, discovery);
  if (shelf == nullptr) refuse_device_name(name, discovery);
  const Devices& devices = shelf->devices();
  if (devices.empty()) throw Error(fmt::format("device '{}' is not available: {}", name, shelf->why_empty()));
  if (index || devices.size() == 1) return device_at(devices, index.value_or(0), name);
  Field field;
  field.add(*shelf);
  return *in_order(field, criteria).front();
}

void check_provider_name(std::string_view name, Discovery discovery) {
  if (name != "auto" && find_shelf(name, discovery) == nullptr) refuse_device_name(name, discovery);
}

DeviceState& best_device(const DeviceSelectionCriteria& criteria, Discovery discovery) {
  Shelf& opencl = opencl_shelf();
  Field field = field_without_opencl(discovery);
  // OpenCL is slow to load, and cannot win if other providers drive all of its hardware.
  if (!opencl.has_started() && opencl_memo().offers_only(field.qualifying_hardware(criteria))) {
    DeviceState* best = field.open_best(criteria);
    if (best != nullptr && opencl_memo().offers_only(field.qualifying_hardware(criteria))) return *best;
  }
  add_opencl(field, opencl);
  if (DeviceState* best = field.open_best(criteria)) return *best;

  std::string message = "no device qualifies:";
  for (const Placing& placing : field.rank(criteria)) {
    DeviceState& device = field.device(placing);
    message += fmt::format("\n  {} ({}): {}", device.id, device.description().name, placing.reason);
  }
  for (const auto& [name, reason] : missing_providers(discovery)) {
    message += fmt::format("\n  {} is not available: {}", name, reason);
  }
  throw Error(message);
}

std::vector<DeviceState*> all_devices() { return in_order(whole_field(Discovery::on)); }

std::vector<RankedDevice> ranked_devices(const DeviceSelectionCriteria& criteria, Discovery discovery) {
  const Field field = whole_field(discovery);
  std::vector<RankedDevice> ranked;
  for (Placing& placing : field.rank(criteria)) {
    ranked.push_back(
        {Access::construct<Device>(field.device(placing)), placing.qualifies, std::move(placing.reason)});
  }
  return ranked;
}

std::vector<UnavailableProvider> missing_providers(Discovery discovery) {
  std::vector<UnavailableProvider> missing;
  for (Shelf* shelf : all_shelves(discovery)) {
    if (shelf->devices().empty()) missing.push_back({shelf->name(), shelf->why_empty()});
  }
  return missing;
}

void set_plugin_install_folder(const std::filesystem::path& folder) {
  lazy_install_folder.get([&] { return folder; });
}

}  // namespace kw::detail
