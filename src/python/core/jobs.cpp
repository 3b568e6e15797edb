// What takes a kernel's call, and does more with it than launch it.
#include <stop_token>

#include "python/arrays/kernels.hpp"
#include "python/core/bindings.hpp"
#include "python/core/blocking.hpp"
#include "python/core/options.hpp"
#include "python/core/targets.hpp"

namespace kw::python {
namespace {

nb::object verify_call(nb::handle caller, const nb::tuple& positional, const nb::dict& keywords,
                       const nb::list& devices, nb::handle given) {
  VerifyOptions options;
  for (const nb::handle device : devices) options.devices.push_back(nb::cast<Device>(device));
  const auto read_tolerance = [&](nb::handle table) {
    if (table.is_none()) return;
    Tolerance& tolerance = options.tolerance.emplace();
    read_options(
        "tolerance", table,
        {{"ulp", tolerance.ulp}, {"relative", tolerance.relative}, {"absolute", tolerance.absolute}});
  };
  read_options("verify", given,
               {{"requires_every_device", options.requires_every_device},
                {"tolerance", read_tolerance},
                {"max_differences", options.max_differences},
                {"repeat", options.repeat},
                {"timeout", options.timeout},
                {"keep_results", options.keep_results}});
  Verification result;
  with_call(caller, positional, keywords,
            [&](const Kernel& kernel, const LaunchShape& shape, std::span<const Argument> arguments) {
              result = verify(options, kernel, shape, arguments);
            });
  return plain(result);
}

nb::object stream_call(nb::handle caller, const nb::tuple& positional, const nb::dict& keywords,
                       nb::handle device, nb::handle on_progress) {
  const Bridge bridge = bridge_for(device);
  std::stop_source stop;
  StreamOptions options{.stop = stop.get_token()};
  if (!on_progress.is_none()) {
    options.on_progress = [&](const StreamProgress& progress) {
      const nb::gil_scoped_acquire locked;
      if (locked) on_progress(progress.done, progress.total);
    };
  }
  StreamResult result;
  with_call(
      caller, positional, keywords,
      [&](const Kernel& kernel, const LaunchShape& shape, std::span<const Argument> arguments) {
        result = Streamer(bridge, options).launch(kernel, shape, arguments);
      },
      [&] { stop.request_stop(); });
  return plain(result);
}

nb::tuple load_file(const Bridge& bridge, nb::handle path, nb::handle keywords) {
  FileRange range;
  read_options("load", keywords, {{"offset", range.offset}, {"bytes", range.bytes}});
  Loaded<std::byte> loaded =
      patiently([bridge, range, file = value_from<std::filesystem::path>(path, "the path")] {
        return bridge.load<std::byte>(file, range);
      });
  return nb::make_tuple(UntypedBuffer(loaded.buffer.untyped()), plain(loaded.report));
}

}  // namespace

void bind_jobs(nb::module_& module) {
  module.def("verify", verify_call);
  module.def("stream", stream_call, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("load_file", load_file);
}

}  // namespace kw::python
