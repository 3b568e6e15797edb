// Finds the plug-in and the worker in the package's folders.
#include <iostream>
#include <numeric>

#include <kernway/kernel.hpp>
#include <kernway/kernway.hpp>

KW_KERNEL void reverse_groups(std::span<int> data) {
  KW_SHARED int tile[256];
  tile[kw::local_id()] = data[kw::global_id()];
  kw::barrier();
  data[kw::global_id()] = tile[255 - kw::local_id()];
}

int main() {
  std::vector<int> values(1024);
  std::iota(values.begin(), values.end(), 0);
  kw::Buffer data{values};
  const kw::Verification result = kw::verify<reverse_groups>({.devices = {kw::Device("toy")}}, 1024, data);
  std::cout << result.devices.back().device.id() << ' ' << to_string(result.devices.back().verdict) << '\n';

  const kw::Bridge bridge({.default_backend = "toy", .provider_options = {{"toy", {.isolate = true}}}});
  const kw::LaunchReport report = bridge.launch<reverse_groups>({.items = 1024, .group = 256}, data).report();
  std::cout << report.device << (bridge.devices().front().is_isolated() ? " in a worker: " : ": ")
            << data.read()[0] << '\n';
}
