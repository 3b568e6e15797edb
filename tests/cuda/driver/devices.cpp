// Two cards with the figures of an H100, and their contexts.
#include <algorithm>
#include <cstdio>

#include "kernel_abi.hpp"
#include "machine.hpp"

namespace test_driver::calls {

void driver_get_version(int* version) { *version = machine().settings.version; }

void get_error_string(Result /*result*/, const char** text) { *text = "the test driver's words"; }

void device_get_count(int* count) { *count = machine().settings.devices; }

void device_get(Device* device, int ordinal) {
  machine().card(ordinal);
  *device = ordinal;
}

void device_get_name(char* name, int size, Device device) {
  machine().card(device);
  std::snprintf(name, size, "Kernway test driver (no GPU)");
}

void device_get_uuid(Uuid* uuid, Device device) {
  for (unsigned i = 0; i < uuid->bytes.size(); ++i) uuid->bytes[i] = 16 * i + device;
}

void device_get_pci_bus_id(char* text, int size, Device device) {
  std::snprintf(text, size, "0000:%s:00.0", device == 0 ? "3A" : "4B");
}

void device_total_mem(std::size_t* bytes, Device /*device*/) { *bytes = machine().settings.memory_bytes; }

void device_get_attribute(int* value, DeviceAttribute attribute, Device device) {
  using enum DeviceAttribute;
  machine().card(device);
  const Settings& settings = machine().settings;
  const std::initializer_list<std::pair<DeviceAttribute, unsigned>> values = {
      {max_threads_per_block, 1024},
      {max_block_dim_x, 1024},
      {max_block_dim_y, 1024},
      {max_block_dim_z, 64},
      {max_grid_dim_x, settings.largest_grid_x},
      {max_grid_dim_y, settings.largest_grid_y_and_z},
      {max_grid_dim_z, settings.largest_grid_y_and_z},
      {total_constant_memory, 65536},
      {warp_size, 32},
      {max_registers_per_block, 65536},
      {clock_rate, 1980000},
      {multiprocessor_count, 132},
      {kernel_exec_timeout, 0},
      {integrated, 0},
      {compute_mode, 0},
      {maximum_texture2d_width, 131072},
      {maximum_texture3d_width, 16384},
      {ecc_enabled, 1},
      {memory_clock_rate, 2619000},
      {global_memory_bus_width, 5120},
      {l2_cache_size, 50 << 20},
      {async_engine_count, 3},
      {compute_capability_major, settings.architecture / 10},
      {compute_capability_minor, settings.architecture % 10},
      {managed_memory, 1},
      {max_shared_memory_per_block_optin, most_shared_bytes},
  };
  const auto* found =
      std::ranges::find_if(values, [&](const auto& entry) { return entry.first == attribute; });
  require(found != values.end(), invalid_value, "the test driver does not know this attribute");
  *value = static_cast<int>(found->second);
}

void device_can_access_peer(int* can, Device device, Device peer) {
  *can = &machine().card(device) != &machine().card(peer) && machine().settings.has_peer_access ? 1 : 0;
}

void primary_ctx_retain(Context* context, Device device) {
  Card& card = machine().card(device);
  ++card.retained;
  *context = reinterpret_cast<Context>(&card);
}

void primary_ctx_release(Device device) {
  Card& card = machine().card(device);
  require(card.retained > 0, invalid_context, "the context is released more often than retained");
  if (--card.retained > 0) return;
  const auto is_its = [&](const auto& entry) { return entry.second->card == &card; };
  require(card.used_bytes == 0 && std::ranges::none_of(machine().objects, is_its), invalid_context,
          "the context's objects outlive it");
}

void primary_ctx_get_state(Device device, unsigned* flags, int* is_active) {
  *flags = 0;
  *is_active = machine().card(device).retained > 0 ? 1 : 0;
}

void ctx_push_current(Context context) { machine().contexts().push_back(&machine().card(context)); }

void ctx_pop_current(Context* context) {
  require(!machine().contexts().empty(), invalid_context, "no context is current");
  *context = reinterpret_cast<Context>(machine().contexts().back());
  machine().contexts().pop_back();
}

void exchange_capture_mode(api::CaptureMode* mode) {
  thread_local api::CaptureMode current = api::CaptureMode::global;
  std::swap(current, *mode);
}

/// Not the default, so that a test can tell that it was asked.
void ctx_get_cache_config(CachePreference* preference) {
  machine().current();
  *preference = CachePreference::l1;
}

void ctx_enable_peer_access(Context peer, unsigned flags) {
  Card& card = machine().current();
  require(flags == 0 && &machine().card(peer) != &card, invalid_value, "the flags or the peer are wrong");
  if (!machine().settings.has_peer_access) throw Refusal{peer_access_unsupported};
  if (card.peer_enabled) throw Refusal{peer_access_already_enabled};
  card.peer_enabled = true;
}

}  // namespace test_driver::calls
