#include "python/grains/silo.hpp"

#include <atomic>
#include <cmath>
#include <thread>

#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include "python/core/deferred.hpp"
#include "python/core/options.hpp"
#include "python/core/targets.hpp"
#include "python/grains/bindings.hpp"

namespace kw::python {
namespace {

constexpr std::chrono::milliseconds owner_poll_interval{20};

std::function<Stamp::Time()> wall_clock_from(nb::handle clock) {
  return [clock = hold(clock)] {
    // Past this, a stamp's bits would wrap.
    constexpr std::uint64_t latest = Stamp{~std::uint64_t{0}}.time().time_since_epoch().count() / 1'000'000;
    double seconds = 0;
    hold_up_silo([&] {
      try {
        seconds = value_from<double>((*clock)(), "its result");
      } catch (const nb::python_error& error) {
        // The silo may throw this again and again, which a Python exception does not allow.
        throw Error(fmt::format("the silo's clock failed: {}", error.what()));
      }
    });
    if (!(seconds >= 0 && seconds < latest))
      throw Error(fmt::format("a silo's clock must give 0 to {} seconds, but gave {}", latest, seconds));
    return Stamp::Time(std::chrono::microseconds(std::llround(seconds * 1e6)));
  };
}

SiloOptions silo_options_from(nb::handle file, const nb::dict& keywords) {
  SiloOptions options;
  StoreOptions store;
  const std::vector<std::string> deliveries{"before_commit", "after_commit"};
  std::vector<Option> known{{"checkpoint_interval", store.checkpoint_interval},
                            {"replies", store.replies, deliveries},
                            {"events", store.events, deliveries},
                            {"when_owned", store.when_owned, {"wait", "refuse", "take_over"}},
                            {"owner_timeout", store.owner_timeout}};
  for (const Option& option : known) {
    if (file.is_none() && keywords.contains(option.name))
      throw_value_error(fmt::format("{} is an option of the store, but this silo has no store", option.name));
  }
  known.insert(known.end(), {{"store", store.file},
                             {"max_queued", options.max_queued},
                             {"when_full", options.when_full, {"block", "reject"}},
                             {"max_in_flight", options.max_in_flight},
                             {"max_batch", options.max_batch},
                             {"max_turns", options.max_turns},
                             {"shards", options.shards},
                             {"stall_timeout", options.stall_timeout},
                             {"on_failure", [&](nb::handle f) { options.on_failure = failure_listener(f); }},
                             {"clock", [&](nb::handle f) { options.clock = wall_clock_from(f); }}});
  read_options("Silo", keywords, known);
  if (file.is_none()) return options;
  read_value(file, "store", store.file);
  options.store = store;
  return options;
}

/// The library's own wait for the store's owner could not be stopped.
std::shared_ptr<const Silo> open_silo(const Bridge& bridge, SiloOptions options,
                                      const std::atomic<bool>& is_stopped) {
  if (!options.store || options.store->when_owned != WhenOwned::wait)
    return std::make_shared<const Silo>(bridge, options);
  options.store->when_owned = WhenOwned::refuse;
  const std::chrono::duration<double> timeout = options.store->owner_timeout;
  for (const auto start = std::chrono::steady_clock::now();;
       std::this_thread::sleep_for(owner_poll_interval)) {
    try {
      return std::make_shared<const Silo>(bridge, options);
    } catch (const OwnershipError& error) {
      if (!is_stopped && std::chrono::steady_clock::now() - start < timeout) continue;
      throw OwnershipError(fmt::format("{}, and did not close within the owner_timeout of {:g} s",
                                       error.what(), timeout.count()));
    }
  }
}

SharedSilo make_silo(nb::handle file, nb::handle device, const nb::dict& keywords) {
  const SiloOptions options = silo_options_from(file, keywords);
  const Bridge bridge = bridge_for(device);
  std::atomic<bool> is_stopped = false;
  // A silo that is dropped unopened by Python, as after Ctrl-C, may have to call the clock while it closes.
  const auto drop = [](const std::shared_ptr<const Silo>* silo) {
    std::optional<nb::gil_scoped_release> unlocked;
    if (Py_IsInitialized() != 0 && PyGILState_Check() != 0) unlocked.emplace();
    delete silo;
  };
  return interruptibly(
      [&] {
        const std::shared_ptr<const std::shared_ptr<const Silo>> owner(
            new std::shared_ptr(open_silo(bridge, options, is_stopped)), drop);
        return SharedSilo{{owner, owner->get()}};
      },
      [&] { is_stopped = true; });
}

template <void (Silo::*method)() const>
void wait_for_method(const SharedSilo& shared) {
  wait_for_silo([silo = shared.silo] { ((*silo).*method)(); });
}

}  // namespace

std::function<void(const GrainFailure&)> failure_listener(nb::handle listener) {
  return [listener = hold(listener)](const GrainFailure& failure) {
    const nb::gil_scoped_acquire locked;
    (*listener)(text_object(failure.grain_name), nb::bytes(failure.key.data(), failure.key.size()),
                exception_object(failure.error));
  };
}

void bind_silos(nb::module_& module) {
  const nb::class_<SequenceNumber> opaque_number(module, "SequenceNumber");
  nb::class_<Producer>(module, "Producer")
      .def("number", &Producer::number)
      .def("last_admitted", &Producer::last_admitted)
      .def("last_durable", &Producer::last_durable);
  module.def("open_silo", make_silo, nb::arg("store").none(), nb::arg("device").none(), nb::arg("options"));
  nb::class_<SharedSilo>(module, "Silo")
      .def("flush", wait_for_method<&Silo::flush>)
      .def("checkpoint", wait_for_method<&Silo::checkpoint>)
      .def("close", wait_for_method<&Silo::close>)
      .def("abandon", wait_for_method<&Silo::abandon>)
      .def("start", wait_for_method<&Silo::start>)
      .def(
          "producer",
          [](const SharedSilo& shared, nb::handle name) {
            return wait_for_silo(
                [silo = shared.silo, name = value_from<std::string>(name, "a producer's name")] {
                  return silo->producer(name);
                });
          },
          nb::arg("name").none())
      .def("now", [](const SharedSilo& shared) { return call_silo([&] { return shared.silo->now().bits; }); })
      .def("observe", [](const SharedSilo& shared,
                         std::uint64_t bits) { call_silo([&] { shared.silo->observe({bits}); }); })
      .def("metrics", [](const SharedSilo& shared) {
        return text_object(call_silo([&] { return shared.silo->metrics(); }));
      });
}

}  // namespace kw::python
