// A plug-in that misbehaves as the environment says.
//
// FAKE_DEVICES  One word for each device, which becomes its name and decides its behaviour.
// FAKE_PATCH    `ARGUMENT OFFSET BYTE ...`: what a `wrong` device stores after each kernel, and a `flaky` one
//               after its second.
// FAKE_PLUGIN   What is wrong with the plug-in as a whole.
// FAKE_NAME     The provider's name.
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <sstream>
#include <vector>

#include <kernway/providers/plugin.hpp>

#include "toy_device.hpp"

namespace {

using namespace toy;

const char* setting(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

bool plugin_has(std::string_view flaw) { return setting("FAKE_PLUGIN") == flaw; }

class FakeQueue final : public ToyQueue {
 public:
  FakeQueue(std::string_view kind, int& launches) : kind_(kind), launches_(launches) {}

 private:
  Outcome run(const Dispatch& dispatch, Observer& observer) override {
    Outcome outcome = ToyQueue::run(dispatch, observer);
    if (kind_ == "failing") {
      outcome.error = std::make_exception_ptr(
          kw::DeviceError("a fuse blew", kw::FailureClass::transient, kw::FailureEffect::may_have_written));
    }
    if (kind_ == "wrong" || (kind_ == "flaky" && ++launches_ == 2)) {
      std::istringstream patch(setting("FAKE_PATCH"));
      for (std::size_t argument = 0, offset = 0, byte = 0; patch >> argument >> offset >> byte;) {
        address_of(dispatch.arguments[argument].place)[offset] = static_cast<std::byte>(byte);
      }
    }
    return outcome;
  }

  std::string_view kind_;
  int& launches_;
};

class FakeExecutor final : public ToyExecutor {
 public:
  explicit FakeExecutor(std::string_view kind) : kind_(kind) {}

  void prepare(const Dispatch& /*dispatch*/) override {
    if (kind_ == "unable") throw kw::UnsupportedError("it only does sums");
  }
  bool read_file(const std::string& path, std::uint64_t offset, Place to, std::uint64_t bytes) override {
    std::ifstream file(path);
    file.seekg(static_cast<std::streamoff>(offset));
    return file.read(reinterpret_cast<char*>(address_of(to)), static_cast<std::streamsize>(bytes)).good();
  }
  std::unique_ptr<Queue> create_queue(bool /*timed*/) override {
    return std::make_unique<FakeQueue>(kind_, launches_);
  }

 private:
  std::string_view kind_;
  int launches_ = 0;
};

class FakeProvider final : public Provider {
 public:
  FakeProvider() {
    if (plugin_has("throwing factory")) throw std::logic_error("the factory burnt down");
  }

  std::size_t device_count() override {
    if (plugin_has("throwing count")) throw 42;
    if (plugin_has("endless count")) return SIZE_MAX;
    if (plugin_has("crashing count")) std::abort();
    while (plugin_has("hanging count")) ::pause();
    std::istringstream words(setting("FAKE_DEVICES", "right"));
    kinds_.assign(std::istream_iterator<std::string>(words), {});
    return kinds_.size();
  }

  Description describe(std::size_t index) override {
    const std::string& kind = kinds_[index];
    if (kind == "mute") throw std::logic_error("it will not say");
    Description description = describe_toy();
    description.name = kind;
    description.defect = kind == "sick" ? "its fan fell off" : "";
    kw::DeviceCapabilities& facts = description.capabilities;
    facts.device_type = kw::DeviceType::gpu;
    if (kind == "big") facts.global_memory_size *= 2;
    if (kind == "integrated") {
      description.is_discrete = false;
      facts.global_memory_size *= 4;
      facts.features.insert(kw::Feature::unified_memory);
    }
    if (kind == "tensor") {
      facts.features.insert(kw::Feature::tensor_cores);
      facts.max_compute_units = 3;
      facts.global_memory_size /= 2;
      facts.compute_capability_major = 8;
      facts.compute_capability_minor = 6;
      facts.memory_clock_frequency_mhz = 1000;
      facts.memory_bus_width = 256;
      facts.timer_resolution_nanos = 500;
      facts.supports_peer_to_peer_access = true;
    }
    return description;
  }

  std::unique_ptr<Executor> open(std::size_t index) override {
    if (kinds_[index] == "shut") throw std::logic_error("its door is stuck");
    return std::make_unique<FakeExecutor>(kinds_[index]);
  }

 private:
  std::vector<std::string> kinds_;
};

}  // namespace

extern "C" const Plugin* kernway_provider_plugin() {
  if (plugin_has("throwing entry")) throw 42;
  if (plugin_has("null entry")) return nullptr;
  static const Plugin plugin{
      interface_version + (plugin_has("newer") ? 1 : 0),
      plugin_has("foreign") ? "another library" : library_abi, setting("FAKE_NAME", "fake"),
      []() -> Provider* { return plugin_has("null factory") ? nullptr : new FakeProvider; }};
  return &plugin;
}
