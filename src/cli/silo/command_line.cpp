#include "cli/silo/command_line.hpp"

#include <cstdlib>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bridge/config/durations.hpp"
#include "bridge/config/fields.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "cluster/server/secrets.hpp"
#include "cluster/server/settings.hpp"
#include "grains/validation.hpp"

namespace kw::cli {
namespace {

std::chrono::nanoseconds parse_time(const std::string& word) {
  const std::chrono::duration<double> time(detail::parse_seconds(word).value_or(-1));
  if (!(time.count() >= 0 && time <= detail::longest_wait))
    throw UsageError(fmt::format("'{}' is not a time from 0 to a year, such as 2.5 or 500ms", word));
  return std::chrono::round<std::chrono::nanoseconds>(time);
}

std::string environment_text(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

/// Adds flags under one heading of --help. What a field holds now is its default.
class FlagGroup {
 public:
  FlagGroup(CLI::App& app, const char* heading) : app_(app) { app.option_defaults()->group(heading); }

  template <class Text>
  void text(const char* name, const char* placeholder, Text& field, const std::string& help) {
    add(app_, name, placeholder, field.empty() ? help : with_default(help, std::string(field)),
        [&field](auto& word) { field = non_empty(word); });
  }

  void count(const char* name, std::int64_t& field, const std::string& help) {
    add(app_, name, "N", with_default(help, std::to_string(field)),
        [&field](auto& word) { field = static_cast<std::int64_t>(parse_count(word)); });
  }

  void limit(const char* name, std::optional<std::int64_t>& field, const std::string& help) {
    add(app_, name, "N", help,
        [&field](auto& word) { field = static_cast<std::int64_t>(parse_count(word)); });
  }

  void time(const char* name, std::chrono::nanoseconds& field, const std::string& help) {
    add(app_, name, "SECONDS",
        with_default(help, detail::seconds_text(std::chrono::duration<double>(field).count())),
        [&field](auto& word) { field = parse_time(word); });
  }

  /// The names are in the enum's order.
  template <class Enum>
  void choice(const char* name, Enum& field, const std::vector<std::string_view>& names,
              const std::string& help) {
    add(app_, name, fmt::format("{}", fmt::join(names, "|")),
        with_default(help, names[static_cast<std::size_t>(field)]), [&field, names](std::string word) {
          std::ranges::replace(word, '-', '_');
          field = static_cast<Enum>(choose(word, names));
        });
  }

 private:
  static std::string with_default(const std::string& help, std::string_view value) {
    return fmt::format("{} [{}]", help, value);
  }

  CLI::App& app_;
};

void add_process_flags(CLI::App& app, SiloCommand& command) {
  add(app, "FILE", "", "C++ source, or a compiled image, whose grain types it serves",
      [&](auto& word) { command.files.emplace_back(non_empty(word)); })
      ->required()
      ->expected(1, -1)
      ->allow_extra_args();
  repeatable(add(app, "--only", "GRAIN_NAME", "Serve only the types with these names",
                 [&](auto& word) { command.only.push_back(non_empty(word)); }));
  app.add_flag("--json", command.json, "Once it serves, print one JSON object instead of text");
  app.add_flag("--until-stdin-closes", command.until_stdin_closes, "Also drain when standard input ends");
  add(app, "--device", "D", "auto (the default), or a device that `kernway devices` lists",
      [&](auto& word) { command.device = parse_device(word); });
  add_config(app, command.settings);
  add(app, "--timeout", "SECONDS", "Stop a batch of turns that runs longer",
      [&](auto& word) { command.settings.timeout = parse_timeout(word); });
  app.add_flag("--demote-double", command.settings.demote_double,
               "On Metal, which has no double, compute in float");
}

constexpr const char* source_heading = "Compiling";

void add_source_flags(CLI::App& app, detail::GrainCompileOptions& source) {
  app.option_defaults()->group(source_heading);
  repeatable(add(app, "--grain", "TYPE", "Also serve this instance of a template, such as 'Meter<float>'",
                 [&](auto& word) { source.instances.push_back(non_empty(word)); }));
  add_compile_options(app, source.compile);
}

void add_network_flags(CLI::App& app, SiloServerOptions& server, std::filesystem::path& token_file) {
  FlagGroup flags(app, "Network");
  flags.text("--listen", "HOST:PORT", server.listen,
             "For gRPC. Port 0 takes a free one, and any host but loopback needs a token");
  flags.text("--advertise", "HOST[:PORT]", server.advertise,
             "Where others reach it, if not where it listens");
  flags.text("--http", "HOST:PORT", server.http, "Serve /healthz and /metrics");
  flags.text("--token-file", "FILE", token_file,
             "Demand the token in FILE; otherwise that in KERNWAY_TOKEN, if any");
  flags.text("--tls-certificate", "FILE", server.tls_certificate,
             "Use TLS, with this chain of PEM certificates");
  flags.text("--tls-key", "FILE", server.tls_key, "The certificate's private key");
  flags.text("--tls-ca", "FILE", server.tls_ca,
             "What the other shards' certificates must lead to, if not its own");
  // CLI11's own refusal would repeat the secret.
  add(app, "--token", "", "", [](auto&) {
    throw UsageError("other users can read a command line, so use --token-file or KERNWAY_TOKEN");
  })->group("");
}

void add_store_flags(CLI::App& app, SiloCommand& command, StoreOptions& store) {
  FlagGroup flags(app, "Store and cluster");
  SiloServerOptions& server = command.server;
  flags.text("--store", "FILE", store.file, "Keep the grains in an SQLite file");
  flags.text("--database", "CONNECTION", server.database,
             "Keep them in PostgreSQL. Give one with a password in KERNWAY_DATABASE");
  flags.time("--database-timeout", command.database_timeout,
             "How long to wait for a database that is down at the start");
  flags.text("--name", "NAME", server.name, "The cluster's name, as a database can hold many");
  flags.count("--shard", server.shard, "The shard that this silo serves");
  flags.count("--shards", server.shards, "How many the cluster has");
  flags.choice("--when-owned", store.when_owned, {"wait", "refuse", "take_over"},
               "If a living silo has the shard or the file");
  flags.time("--owner-timeout", store.owner_timeout, "How long to wait for that silo");
  flags.time("--checkpoint-interval", store.checkpoint_interval,
             "The longest that a change waits for a commit to begin");
  flags.choice("--replies", store.replies, {"before_commit", "after_commit"},
               "When clients get their replies");
  flags.time("--event-retention", server.event_retention,
             "How long events are kept for a subscriber that is away");
}

void add_limit_flags(CLI::App& app, SiloOptions& silo, GrainOptions& grains) {
  FlagGroup flags(app, "Limits");
  flags.count("--max-queued", silo.max_queued, "Clients' messages that may wait for their turns");
  flags.count("--max-in-flight", silo.max_in_flight, "Handlers' messages, events and replies that may wait");
  flags.count("--max-batch", silo.max_batch, "The most messages that run together");
  flags.count("--max-turns", silo.max_turns,
              "The most turns that one grain takes before the others have theirs");
  flags.count("--device-shards", silo.shards, "The parts of each grain type that are placed on devices");
  flags.time("--stall-timeout", silo.stall_timeout,
             "How long calls, and the drain, wait for a device or the store");
  add(app, "--idle-timeout", "SECONDS|never",
      fmt::format(
          "Evict a grain that has had no message for so long [{}]",
          detail::seconds_text(
              std::chrono::duration<double>(grains.idle_timeout.value_or(std::chrono::seconds())).count())),
      [&](auto& word) {
        grains.idle_timeout = word == "never" ? std::nullopt : std::optional(parse_time(word));
      });
  flags.limit("--max-active", grains.max_active, "The most active grains of each type");
  flags.limit("--max-active-mb", grains.max_active_mb, "The most MiB of active states for each type");
}

/// The library's messages may begin with a field, such as SiloOptions::max_batch.
std::string naming_the_flag(std::string message) {
  constexpr std::string_view scope = "Options::";
  const std::size_t end = message.find(' ');
  const std::size_t start = message.rfind(scope, end);
  if (start == std::string::npos) return message;
  std::string flag = message.substr(start + scope.size(), end - start - scope.size());
  std::ranges::replace(flag, '_', '-');
  return message.replace(0, end, flag == "shards" ? "--device-shards" : "--" + flag);
}

void check_flags(const CLI::App& app, const SiloCommand& command) {
  const bool has_database = !command.server.database.empty();
  if (app.count("--database-timeout") != 0 && !has_database)
    throw UsageError("--database-timeout needs a database");
  for (const char* flag : {"--when-owned", "--owner-timeout"}) {
    if (app.count(flag) != 0 && !has_database && app.count("--store") == 0)
      throw UsageError(fmt::format("{} needs --store or a database", flag));
  }
  try {
    cluster::validate(command.server);
    detail::validate(command.grains);
  } catch (const Error& error) {
    throw UsageError(fmt::format("{}; see `kernway silo --help`", naming_the_flag(error.what())));
  }
}

}  // namespace

std::optional<SiloCommand> parse_silo_command(int argc, const char* const* argv) {
  CLI::App app("Serves grains over gRPC, alone or as one shard of a cluster. SIGTERM and SIGINT drain it.",
               "kernway silo");
  SiloCommand command;
  StoreOptions store = command.server.silo.store.value_or(StoreOptions{});
  std::filesystem::path token_file;
  add_process_flags(app, command);
  add_source_flags(app, command.source);
  add_network_flags(app, command.server, token_file);
  add_store_flags(app, command, store);
  add_limit_flags(app, command.server.silo, command.grains);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    write_output(app.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}; see `kernway silo --help`", error.what()));
  }

  for (const CLI::Option* given : app.parse_order()) {
    if (given->get_group() == source_heading) command.flag_for_source = given->get_name();
  }
  command.server.silo.store = store;
  if (command.server.database.empty() && store.file.empty())
    command.server.database = environment_text("KERNWAY_DATABASE");
  command.server.token = token_file.empty() ? cluster::trimmed_token(environment_text("KERNWAY_TOKEN"))
                                            : cluster::read_token(token_file);
  check_flags(app, command);
  return command;
}

}  // namespace kw::cli
