// Chooses the way from a file to a device. A device's failure only ever costs speed here.
#include <algorithm>
#include <optional>
#include <string>

#include <kernway/bridge/bridge.hpp>

#include "bridge/core.hpp"
#include "bridge/loading/source_file.hpp"
#include "runtime/device_state.hpp"
#include "runtime/preloading.hpp"

namespace kw {
namespace detail {
namespace {

// One piece of CUDA's pinned ring. It is still in the cache when it is copied there.
constexpr std::size_t loaded_piece_bytes = std::size_t{2} << 20U;

template <class Action>
std::optional<std::string> refusal_of(Action action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

void restart_if_isolated(Route& route) {
  route.state.check_worker();
  if (route.state.is_isolated && !route.state.is_closed()) route.revive();
}

/// The first of the chain that opens, or null.
Route* open_destination(Chain& chain) {
  const auto open = [](Route& route) {
    restart_if_isolated(route);
    route.lane(0);
    route.state.open();
  };
  Route* route = &chain.first();
  while (route != nullptr && (!route->is_available() || refusal_of([&] { open(*route); }))) {
    route = chain.after(*route);
  }
  return route;
}

LoadReport load_to_host(const SourceFile& file, UntypedBuffer& buffer, std::string device,
                        std::string reason) {
  buffer.write_in_place([&](std::span<std::byte> bytes) { file.read(0, bytes); });
  return {std::move(device), LoadMethod::host, std::move(reason)};
}

void load_directly(const SourceFile& file, const UntypedBuffer& buffer, DeviceState& device,
                   bool needs_checkpoint) {
  if (!read_file_on_device(buffer, device, file.lasting_path(), file.offset())) {
    throw UnsupportedError(device.id + " cannot read files directly");
  }
  // The file is no checkpoint, since it may change.
  if (needs_checkpoint) buffer.read_in_place([](std::span<const std::byte> /*bytes*/) {});
}

LoadReport load_in_pieces(const SourceFile& file, UntypedBuffer& buffer, Route& route, std::string reason) {
  std::optional<std::string> failure = refusal_of([&] { restart_if_isolated(route); });
  for (std::size_t first = 0; first < buffer.size_bytes(); first += loaded_piece_bytes) {
    UntypedBuffer piece = buffer.view(first, std::min(loaded_piece_bytes, buffer.size_bytes() - first));
    piece.write_in_place([&](std::span<std::byte> bytes) { file.read(first, bytes); });
    if (!failure) failure = refusal_of([&] { start_upload(piece, route.state); });
  }
  if (!failure) failure = refusal_of([&] { finish_upload(buffer, route.state); });
  if (failure) return {.reason = route.state.id + " did not take it: " + *failure};
  return {route.state.id, LoadMethod::staged, std::move(reason)};
}

LoadReport load_by_best_method(BridgeCore& core, const SourceFile& file, UntypedBuffer& buffer) {
  if (buffer.size_bytes() == 0) return {.reason = "there is nothing to read"};
  Route* route = open_destination(core.chain);
  if (route == nullptr) return load_to_host(file, buffer, "", "no device of the chain is in use");
  DeviceState& device = route->state;
  if (device.uses_host_memory()) {
    return load_to_host(file, buffer, device.id, device.id + " works on host memory");
  }
  if (!core.options.enable_gpu_direct_storage) {
    return load_in_pieces(file, buffer, *route, "enable_gpu_direct_storage is off");
  }
  const std::optional<std::string> refusal =
      refusal_of([&] { load_directly(file, buffer, device, core.options.exactly_once); });
  return refusal ? load_in_pieces(file, buffer, *route, *refusal) : LoadReport{device.id, LoadMethod::direct};
}

}  // namespace
}  // namespace detail

std::string_view to_string(LoadMethod method) {
  switch (method) {
    case LoadMethod::host:
      return "host";
    case LoadMethod::staged:
      return "staged";
    case LoadMethod::direct:
      return "direct";
  }
  return "unknown";
}

LoadReport Bridge::load_elements(const std::filesystem::path& path, const FileRange& range,
                                 std::size_t element_size,
                                 const std::function<UntypedBuffer(std::size_t)>& make_buffer) const {
  const detail::SourceFile file(path, range, element_size);
  UntypedBuffer buffer = make_buffer(file.size() / element_size);
  LoadReport report = detail::load_by_best_method(*state_->core, file, buffer);
  file.require_unchanged();
  return report;
}

}  // namespace kw
