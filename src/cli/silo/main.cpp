// kernway-silo, which `kernway silo` becomes. It is a program of its own, so that the command loads no gRPC.
#include <sys/resource.h>

#include <algorithm>
#include <memory>
#include <thread>

#include <fmt/format.h>

#include "cli/device_names.hpp"
#include "cli/output.hpp"
#include "cli/print.hpp"
#include "cli/program.hpp"
#include "cli/silo/grain_files.hpp"
#include "cli/silo/stopping.hpp"
#include "cluster/postgres/postgres.hpp"

namespace kw::cli {
namespace {

using namespace std::chrono_literals;

/// Every client and every other shard has a connection, and the usual limit is 1024.
void allow_many_connections() {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = std::clamp<rlim_t>(65536, files.rlim_cur, files.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &files);
}

std::unique_ptr<SiloServer> take_store(const Bridge& bridge, const SiloCommand& command) {
  const auto deadline = std::chrono::steady_clock::now() + command.database_timeout;
  for (bool has_told = false;; has_told = true) {
    try {
      return std::make_unique<SiloServer>(bridge, command.server);
    } catch (const cluster::DatabaseDownError& error) {
      if (std::chrono::steady_clock::now() >= deadline) throw;
      if (!has_told) write_diagnostics(fmt::format("kernway: waiting for the database: {}\n", error.what()));
    }
    std::this_thread::sleep_for(200ms);
  }
}

void print_addresses(const SiloCommand& command, const SiloServer& server) {
  const std::string http = server.http_address();
  const SiloServerOptions& options = command.server;
  if (command.json) {
    write_output(fmt::format(R"({{"address": {}, "http": {}, "shard": {}, "shards": {}, "pid": {}}})"
                             "\n",
                             json_string(server.address()), http.empty() ? "null" : json_string(http),
                             options.shard, options.shards, ::getpid()));
  } else {
    write_output(fmt::format("serving shard {} of {} at {}{}\n", options.shard, options.shards,
                             server.address(),
                             http.empty() ? "" : ", with /healthz and /metrics at " + http));
  }
  flush_output();
}

void serve(const SiloCommand& command) {
  listen_for_stop(command.until_stdin_closes);
  allow_many_connections();
  set_plugin_folder(KERNWAY_PLUGIN_FOLDER_FROM_COMMAND);
  const Bridge bridge(confined_to(command.device, command.settings.read()));
  // Nobody may be reading standard output after its one line.
  bridge.redirect_printf(write_diagnostics);
  const std::vector<detail::GrainType> types = load_grain_types(command);

  const std::unique_ptr<SiloServer> server = take_store(bridge, command);
  begin_serving();
  for (const detail::GrainType& type : types)
    const detail::UntypedGrains added(server->silo(), type.schema.name, type.kernel, command.grains);
  server->start();
  print_addresses(command, *server);
  while (!wait_for_stop(1s)) server->check();
  server->close();
}

}  // namespace
}  // namespace kw::cli

int main(int argc, char** argv) {
  using namespace kw::cli;
  return run_program([&] {
    if (const std::optional<SiloCommand> command = parse_silo_command(argc, argv)) serve(*command);
    return 0;
  });
}
