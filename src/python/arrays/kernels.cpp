// Calls a kernel with Python's arguments. kw.Kernel derives from Caller.
#include "python/arrays/kernels.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <vector>

#include <fmt/format.h>
#include <nanobind/stl/string.h>
#include <kernway/bridge/bridge.hpp>

#include "bridge/config/spelling.hpp"
#include "providers/cpu/beacon.hpp"
#include "providers/faults/plan.hpp"
#include "python/arrays/bindings.hpp"
#include "python/arrays/buffers.hpp"
#include "python/arrays/layouts.hpp"
#include "python/arrays/loans.hpp"
#include "python/arrays/submissions.hpp"
#include "python/arrays/waiting.hpp"
#include "python/arrays/work_bound.hpp"
#include "python/core/options.hpp"
#include "python/core/targets.hpp"
#include "runtime/access.hpp"
#include "runtime/borrowing.hpp"
#include "runtime/device_state.hpp"
#include "runtime/program.hpp"
#include "runtime/scheduler.hpp"

namespace kw::python {
namespace {

// Well under a second, which Ctrl-C may have to wait if the calling thread runs the kernel.
constexpr double most_uninterrupted_operations = 1 << 26;
// Time enough for an idle worker to run a short launch.
constexpr auto patience_with_workers = std::chrono::microseconds(20);

enum Keyword : std::uint8_t { items_keyword, group_keyword, shared_keyword, device_keyword, timeout_keyword };
constexpr std::array<std::string_view, 5> keyword_names{"items", "group", "shared", "device", "timeout"};

using Launcher = std::variant<Queue, Bridge>;

const ir::Function& function_of(const Kernel& kernel) { return detail::Access::state(kernel)->function; }

Extent extent_from(nb::handle value, std::string_view name) {
  if (PyLong_CheckExact(value.ptr()) != 0) {
    if (const Py_ssize_t plain = PyLong_AsSsize_t(value.ptr()); plain >= 0) return plain;
    PyErr_Clear();
  }
  const auto count = [&](nb::handle each) { return value_from<std::size_t>(each, name); };
  if (!nb::isinstance<nb::tuple>(value) && !nb::isinstance<nb::list>(value)) return count(value);
  const nb::tuple counts(value);
  if (counts.size() == 1) return count(counts[0]);
  if (counts.size() == 2) return {count(counts[0]), count(counts[1])};
  if (counts.size() == 3) return {count(counts[0]), count(counts[1]), count(counts[2])};
  throw_value_error(fmt::format("{} must have 1, 2 or 3 dimensions, but has {}", name, counts.size()));
}

Launcher with_timeout(const Target& target, nb::handle device, nb::handle timeout) {
  const Launcher& launcher = launcher_of(target);
  if (!timeout.is_valid()) return launcher;
  const auto limit = value_from<std::chrono::nanoseconds>(timeout, "timeout");
  if (limit.count() == 0) throw_value_error("timeout must be more than 0 seconds, or None");
  const Queue* queue = std::get_if<Queue>(&launcher);
  if (queue == nullptr || *queue != queue->device().default_queue()) {
    throw_value_error(
        fmt::format("timeout cannot be given with a {}, which has an option of its own for that",
                    nb::type_name(device.type()).c_str()));
  }
  const nb::gil_scoped_release unlocked;
  return Queue(queue->device(), {.timeout = limit});
}

/// The CPU runs the launches of all its queues in one line, and in place. Null for any other device.
detail::DeviceState* line_of(const Launcher& launcher) {
  const Queue* queue = std::get_if<Queue>(&launcher);
  if (queue == nullptr) return nullptr;
  detail::DeviceState& device = detail::Access::state(*queue)->queue.device;
  return device.provider == "cpu" && device.uses_host_memory() ? &device : nullptr;
}

/// The moment of the next launch, unless the device has work or a thread is about to give it some.
std::optional<detail::Moment> idle_moment(detail::DeviceState& device) {
  const detail::Lock lock = detail::lock_runtime();
  const detail::Scheduler& scheduler = detail::Scheduler::instance();
  if (device.is_being_reset() || !scheduler.claims.claims.empty() || !device.queued_work().passed())
    return std::nullopt;
  return scheduler.now();
}

enum class Purpose : std::uint8_t { call, submit, hand_over };

/// One call, with its arrays borrowed.
struct Invocation {
  LaunchShape shape;
  std::optional<Launcher> launcher;
  detail::DeviceState* line = nullptr;
  std::unique_ptr<Loans> loans = std::make_unique<Loans>();
  std::vector<Argument> arguments;
  std::vector<detail::BareArray> bare_arrays;

  /// Its moment, if queueing it now waits for nothing.
  [[nodiscard]] std::optional<detail::Moment> free_way() const {
    return line != nullptr && loans->has_only_host_buffers() ? idle_moment(*line) : std::nullopt;
  }

  /// See WorkBound::Arguments.
  [[nodiscard]] std::optional<std::uint64_t> measure(std::size_t parameter) const {
    if (parameter >= arguments.size()) return std::nullopt;
    const auto bare = std::ranges::find(bare_arrays, parameter, &detail::BareArray::parameter);
    if (bare != bare_arrays.end()) return bare->size;
    const detail::ArgumentState& given = detail::Access::state(arguments[parameter]);
    if (given.is_buffer) return given.buffer.size_bytes();
    std::uint64_t bits = 0;
    std::memcpy(&bits, given.bytes.data(), std::min(given.bytes.size(), sizeof bits));
    return bits;
  }

  Event launch(const Kernel& kernel) {
    const std::vector<Argument> given = std::move(arguments);
    if (!bare_arrays.empty())
      return detail::launch_on_bare_arrays(std::get<Queue>(launcher.value()), kernel, shape, given,
                                           bare_arrays);
    return std::visit([&](const auto& on) { return on.launch(kernel, shape, given); }, launcher.value());
  }
};

class Caller {
 public:
  explicit Caller(const Kernel& kernel)
      : kernel_(kernel), parameters_(function_of(kernel).parameters), work_(function_of(kernel)) {
    const ir::Function& function = function_of(kernel);
    for (const ir::Parameter& parameter : function.parameters) {
      if (parameter.is_variable()) break;
      const std::string name =
          parameter.name.empty() ? std::to_string(needs_.size() + 1) : "'" + parameter.name + "'";
      needs_.push_back({fmt::format("argument {} of kernel '{}'", name, function.name), &parameter.layout,
                        parameter.writes});
    }
    parameters_ = parameters_.first(needs_.size());
    dtypes_.resize(needs_.size());
    takes_bare_arrays_ =
        std::ranges::all_of(parameters_, [](const ir::Parameter& each) { return each.fixed_length == 0; });
  }

  void call(nb::handle positional, nb::handle keywords) {
    Invocation invocation = prepare(positional, keywords, Purpose::call);
    if (const auto moment = takes_signals() ? invocation.free_way() : std::nullopt) {
      run_on_free_way(invocation, *moment);
    } else {
      run_or_stop([&] { invocation.launch(kernel_).wait(); });
    }
    invocation.loans->close_after_waiting();
  }

  /// The event, and the submission or None.
  nb::tuple submit(nb::handle positional, nb::handle keywords) {
    Invocation invocation = prepare(positional, keywords, Purpose::submit);
    invocation.loans->pin();
    Event event;
    const auto launch = [&] { event = invocation.launch(kernel_); };
    (invocation.free_way() ? run_briefly(launch) : run_or_stop(launch));
    if (invocation.loans->footprints().empty()) return nb::make_tuple(event, nb::none());
    return nb::make_tuple(event, keep_until_finished(event, std::move(invocation.loans), invocation.line));
  }

  void hand_to(const CallUser& use, const std::function<void()>& stop, nb::handle positional,
               nb::handle keywords) {
    Invocation invocation = prepare(positional, keywords, Purpose::hand_over);
    run_or_stop([&] { use(kernel_, invocation.shape, std::exchange(invocation.arguments, {})); }, stop);
    invocation.loans->close();
  }

 private:
  struct Given {
    std::vector<nb::handle> arguments;
    /// Null if they are absent or None.
    std::array<nb::handle, keyword_names.size()> keywords;
  };

  /// An injected fault can make any launch hang.
  [[nodiscard]] bool is_brief(const Invocation& invocation) const {
    const auto measure = [&](std::size_t parameter) { return invocation.measure(parameter); };
    return work_.of_launch(invocation.shape.items, measure) <= most_uninterrupted_operations &&
           !providers::faults::is_armed;
  }

  /// A thread that waits runs the kernel, and any ahead of it, and meanwhile cannot see a signal.
  void run_on_free_way(Invocation& invocation, detail::Moment moment) const {
    const bool ends_soon = is_brief(invocation);
    Event event;
    bool is_over = false;
    run_briefly([&] {
      event = invocation.launch(kernel_);
      const bool was_first = detail::Scheduler::instance().now() <= moment + 1;
      is_over = (ends_soon && was_first) ||
                providers::cpu::spin_until([&] { return event.ready(); }, patience_with_workers);
      if (is_over) event.wait();
    });
    if (!is_over) run_or_stop([&] { event.wait(); });
  }

  [[noreturn]] void refuse(std::string_view complaint) const {
    std::string names;
    for (const ir::Parameter& parameter : parameters_) names += (names.empty() ? "" : ", ") + parameter.name;
    throw_type_error(fmt::format("kernel {}({}) {}", kernel_.name(), names, complaint));
  }

  void sort_keyword(Given& given, nb::handle key, nb::handle value) const {
    Py_ssize_t length = 0;
    const char* text = PyUnicode_AsUTF8AndSize(key.ptr(), &length);
    if (text == nullptr) throw nb::python_error();
    const std::string_view name(text, length);
    if (const auto* own = std::ranges::find(keyword_names, name); own != keyword_names.end()) {
      if (!value.is_none()) given.keywords.at(own - keyword_names.begin()) = value;
      return;
    }
    const auto parameter = std::ranges::find(parameters_, name, &ir::Parameter::name);
    if (parameter == parameters_.end()) {
      if (name == "grid" || name == "block")
        refuse(fmt::format("has no parameter '{}'; group= is CUDA's block, and items= is grid times block",
                           name));
      std::vector<std::string> names(keyword_names.begin(), keyword_names.end());
      for (const ir::Parameter& each : parameters_) names.push_back(each.name);
      refuse(fmt::format("has no parameter '{}'; did you mean '{}'?", name,
                         names.at(detail::nearest_name(name, names))));
    }
    if (std::exchange(given.arguments[parameter - parameters_.begin()], value).is_valid())
      refuse(fmt::format("got argument '{}' twice", name));
  }

  [[nodiscard]] Given sort(nb::handle positional, nb::handle keywords) const {
    const auto by_position = nb::borrow<nb::tuple>(positional);
    if (by_position.size() > parameters_.size())
      refuse(fmt::format("takes {} arguments, but got {}", parameters_.size(), by_position.size()));
    Given given{.arguments = std::vector<nb::handle>(parameters_.size())};
    std::copy(by_position.begin(), by_position.end(), given.arguments.begin());
    if (keywords.is_valid()) {
      for (const auto [key, value] : nb::borrow<nb::dict>(keywords)) sort_keyword(given, key, value);
    }
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      if (given.arguments[index].is_valid()) continue;
      const std::string& name = parameters_[index].name;
      const bool is_taken = std::ranges::find(keyword_names, name) != keyword_names.end();
      refuse(
          fmt::format("lacks argument {} ('{}'){}", index + 1, name,
                      is_taken ? ", which goes by position since the call has a keyword of that name" : ""));
    }
    if (!given.keywords[items_keyword].is_valid()) refuse("needs items=, the number of items to run");
    return given;
  }

  [[nodiscard]] Argument value_argument(nb::handle value, std::size_t index) const {
    const std::size_t size = parameters_[index].layout.size;
    std::array<std::byte, sizeof(double)> small{};
    std::vector<std::byte> large(size > small.size() ? size : 0);
    const std::span bytes(large.empty() ? small.data() : large.data(), size);
    pack(value, parameters_[index].layout, bytes, needs_[index].what);
    return Argument::from_bytes(bytes);
  }

  Invocation prepare(nb::handle positional, nb::handle keywords, Purpose purpose) {
    const Given given = sort(positional, keywords);
    const auto& [items, group, shared, device, timeout] = given.keywords;
    Invocation invocation;
    invocation.shape.items = extent_from(items, "items");
    if (group.is_valid()) invocation.shape.group = extent_from(group, "group");
    if (shared.is_valid()) read_value(shared, "shared", invocation.shape.shared_bytes);

    const auto is_array = [&](std::size_t index) {
      return parameters_[index].is_buffer && !given.arguments[index].is_none();
    };
    invocation.arguments.reserve(parameters_.size());
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      const bool is_buffer = parameters_[index].is_buffer;
      invocation.arguments.push_back(is_buffer ? Argument(nullptr)
                                               : value_argument(given.arguments[index], index));
      if (!is_array(index)) continue;
      if (!dtypes_[index].is_valid()) dtypes_[index] = dtype_of(parameters_[index].layout);
      invocation.loans->add(given.arguments[index], needs_[index], dtypes_[index]);
    }

    if (purpose != Purpose::hand_over) {
      const int card = device.is_valid() ? no_card : invocation.loans->card();
      const Target target = card == no_card ? target_of(device) : target_of(text_object(card_state(card).id));
      invocation.line = line_of(invocation.launcher.emplace(with_timeout(target, device, timeout)));
    }
    Loans& loans = *invocation.loans;
    const bool is_bare = purpose == Purpose::call && takes_bare_arrays_ && invocation.line != nullptr &&
                         loans.open_bare(*invocation.line);
    is_bare ? invocation.bare_arrays.reserve(parameters_.size()) : loans.open(invocation.line);
    for (std::size_t index = 0, loan = 0; index < parameters_.size(); ++index) {
      if (!is_array(index)) continue;
      if (const Footprint& array = loans.footprint(loan); is_bare && array.first != array.end) {
        invocation.bare_arrays.push_back({index, array.first, array.end - array.first});
      } else {
        invocation.arguments[index] = loans.bytes(loan);
      }
      ++loan;
    }
    return invocation;
  }

  const Kernel kernel_;
  /// Without the variables.
  std::span<const ir::Parameter> parameters_;
  std::vector<Need> needs_;
  /// Made at first need, since that imports NumPy.
  std::vector<nb::object> dtypes_;
  const WorkBound work_;
  bool takes_bare_arrays_ = false;
};

// As a method, __call__ would pack its arguments twice.
PyObject* call_slot(PyObject* self, PyObject* positional, PyObject* keywords) {
  try {
    if (!nb::inst_ready(self)) throw_type_error("the kernel has not been initialised");
    nb::inst_ptr<Caller>(self)->call(positional, keywords);
    return nb::none().release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception&) {
    try {
      const nb::object error = exception_object(std::current_exception());
      PyErr_SetObject(error.type().ptr(), error.ptr());
    } catch (nb::python_error& instead) {
      instead.restore();
    }
  }
  return nullptr;
}

nb::list parameters_of(const Kernel& kernel) {
  nb::list parameters;
  for (const ir::Parameter& each : function_of(kernel).parameters)
    parameters.append(nb::cast(each, nb::rv_policy::copy));
  return parameters;
}

nb::object variable_of(const Kernel& kernel, const std::string& name) {
  for (const ir::Parameter& each : function_of(kernel).parameters) {
    if (each.is_variable() && each.variable == name)
      return make_buffer(detail::Access::state(kernel)->program.variable(each), dtype_of(each.layout));
  }
  return nb::none();
}

}  // namespace

void with_call(nb::handle kernel, nb::handle positional, nb::handle keywords, const CallUser& use,
               const std::function<void()>& stop) {
  nb::cast<Caller&>(kernel).hand_to(use, stop, positional, keywords);
}

void bind_kernels(nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel")
      .def_prop_ro("name", &Kernel::name)
      .def_prop_ro("parameters", parameters_of)
      .def("variable", variable_of);
  static const std::array<PyType_Slot, 2> slots{
      {{Py_tp_call, reinterpret_cast<void*>(call_slot)}, {0, nullptr}}};
  nb::class_<Caller>(module, "Caller", nb::type_slots(slots.data()))
      .def(nb::init<const Kernel&>())
      .def("_submit", [](Caller& caller, const nb::tuple& positional, const nb::dict& keywords) {
        return caller.submit(positional, keywords);
      });
}

}  // namespace kw::python
