#include "cli/command_line.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include "base/cache_settings.hpp"
#include "cli/flags.hpp"
#include "cli/numbers.hpp"
#include "cli/output.hpp"
#include "cli/usage_error.hpp"
#include "image/cpu_abi.hpp"

namespace kw::cli {
namespace {

/// Each run's time is kept for the median.
constexpr std::uint64_t max_repeat = 1'000'000;
constexpr std::uint64_t max_listed = 10'000;

constexpr std::array<std::string_view, 6> emit_kinds = {"ir", "asm", "cuda", "cubin", "opencl", "metal"};

Assignment parse_assignment(const std::string& word, std::string_view form) {
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == word.size()) {
    throw UsageError(fmt::format("'{}' is not of the form {}", word, form));
  }
  return {word.substr(0, equals), word.substr(equals + 1)};
}

std::vector<Assignment> parse_arguments(std::span<const std::string> words) {
  std::vector<Assignment> arguments;
  for (const std::string& word : words) {
    Assignment argument = parse_assignment(word, "NAME=VALUE");
    if (std::ranges::count(arguments, argument.name, &Assignment::name) != 0) {
      throw UsageError(fmt::format("argument '{}' is given twice; keep one", argument.name));
    }
    arguments.push_back(std::move(argument));
  }
  return arguments;
}

Extent parse_extent(const std::string& word) {
  std::vector<std::uint64_t> counts;
  try {
    counts = parse_counts(word, ',');
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}; write X, X,Y or X,Y,Z", error.what()));
  }
  if (counts.size() == 1) return {counts[0]};
  if (counts.size() == 2) return {counts[0], counts[1]};
  if (counts.size() == 3) return {counts[0], counts[1], counts[2]};
  throw UsageError(fmt::format("'{}' has more than three dimensions", word));
}

Extent parse_group(const std::string& word) {
  const Extent group = parse_extent(word);
  if (std::min({group[0], group[1], group[2]}) == 0) throw UsageError("a group cannot be empty");
  return group;
}

void add_source(CLI::App& app, std::filesystem::path& file, CompileOptions& options) {
  add(app, "FILE", "", "The C++ or .cu file that defines the kernel", [&](auto& word) {
    file = non_empty(word);
  })->required();
  add(app, "KERNEL", "", "A kernel, such as saxpy or 'scale<float>'",
      [&](auto& word) { options.kernels.push_back(non_empty(word)); });
}

void add_kernel_options(CLI::App& app, KernelCommand& run) {
  add_source(app, run.file, run.compile);
  app.get_option("KERNEL")->required();
  const CLI::Option* arguments =
      app.add_option("ARGUMENTS", "For each parameter: a number, a .npy file, zeros:N, zeros:RxC or null")
          ->type_name("NAME=VALUE")
          ->expected(1, -1)
          ->allow_extra_args();
  // These are read last, so that an unknown option is blamed rather than the word after it.
  app.callback([&run, arguments] { run.arguments = parse_arguments(arguments->results()); });
  add(app, "--items", "X[,Y[,Z]]", "How many items to run; in CUDA's terms, gridDim times blockDim",
      [&](auto& word) { run.shape.items = parse_extent(word); })
      ->required();
  add(app, "--group", "X[,Y[,Z]]", "The items in one group; by default the runtime chooses",
      [&](auto& word) { run.shape.group = parse_group(word); });
  add(app, "--shared", "BYTES", "The size of kw::dynamic_shared, or of extern __shared__",
      [&](auto& word) { run.shape.shared_bytes = parse_count(word); });
  repeatable(add(app, "--save", "NAME=OUT.npy", "Write a buffer to a file afterwards",
                 [&](auto& word) { run.saves.push_back(parse_assignment(word, "NAME=OUT.npy")); }));
  repeatable(add(app, "--print", "NAME", "Print a buffer afterwards", [&](auto& word) {
    if (std::ranges::count(run.prints, word) == 0) run.prints.push_back(word);
  }));
  add(app, "--repeat", "N", "Run N times from the same data and report the median time", [&](auto& word) {
    run.repeat = parse_count(word);
    if (run.repeat == 0 || run.repeat > max_repeat) throw UsageError(fmt::format("give 1 to {}", max_repeat));
  });
  app.add_flag("--json", run.json, "Print one JSON object instead of text");
  add_config(app, run.settings);
  add(app, "--timeout", "SECONDS", "Stop a kernel that runs longer",
      [&](auto& word) { run.settings.timeout = parse_timeout(word); });
  app.add_flag("--demote-double", run.settings.demote_double,
               "On Metal, which has no double, compute in float");
  add_compile_options(app, run.compile);
}

void add_run_options(CLI::App& app, RunCommand& run) {
  add_kernel_options(app, run);
  add(app, "--device", "D", "auto (the default), or a device that `kernway devices` lists",
      [&](auto& word) { run.device = parse_device(word); });
  add(app, "--metrics", "OUT.prom", "Write Prometheus metrics afterwards",
      [&](auto& word) { run.metrics = non_empty(word); });
  add(app, "--profile", "OUT.json", "Write a trace that Perfetto opens",
      [&](auto& word) { run.profile = non_empty(word); });
  CLI::Option* stream =
      app.add_flag("--stream", run.stream, "The items are independent: run them in parts, on all devices");
  app.add_flag_function(
         "--progress,!--no-progress", [&](std::int64_t count) { run.progress = count > 0; },
         "Show a stream's progress on standard error; by default if that is a terminal")
      ->take_last()
      ->needs(stream);
}

void add_check_options(CLI::App& app, CheckCommand& check) {
  add_kernel_options(app, check);
  add(app, "--device", "D", "Only reference, which is the default", [](auto& word) {
    if (word != "reference" && word != "reference:0" && word != "auto")
      throw UsageError(fmt::format("checking runs on the device 'reference', not on '{}'", word));
  });
  app.get_option("--repeat")->description("Accepted as for run; one run finds all that more would");
  app.get_option("--unchecked")->description("Accepted as for run; every check is made all the same");
}

void add_verify_options(CLI::App& app, VerifyCommand& verify) {
  add_kernel_options(app, verify);
  repeatable(add(app, "--device", "D[,D]...",
                 "Compare these with the first, or one with the CPU; by default all",
                 [&](auto& word) { verify.devices.push_back(parse_device(word)); })
                 ->delimiter(','));
  const auto add_tolerance = [&](const char* name, double Tolerance::* field, const char* help) {
    add(app, name, "X", help, [&verify, field](auto& word) {
      verify.tolerance = verify.tolerance.value_or(Tolerance{});
      *verify.tolerance.*field = parse_amount(word);
    });
  };
  add_tolerance("--ulp", &Tolerance::ulp, "Floats agree within X ULP; the default follows the math mode");
  add_tolerance("--rtol", &Tolerance::relative, "Floats agree within X times the reference's value");
  add_tolerance("--atol", &Tolerance::absolute, "Floats agree within X, which is added to --rtol's share");
  add(app, "--max-differences", "N", "List N differences of each buffer; the default is 5", [&](auto& word) {
    verify.max_differences = parse_count(word);
    if (verify.max_differences > max_listed) throw UsageError(fmt::format("give 0 to {}", max_listed));
  });
}

void add_devices_options(CLI::App& app, DevicesCommand& devices) {
  CLI::Option* one = add(app, "DEVICE", "", "Show all about this device, with its sensors",
                         [&](auto& word) { devices.device = parse_device(word); });
  app.add_flag("--json", devices.json, "Print a JSON array instead of text");
  app.add_flag("--unavailable", devices.unavailable, "List only the providers that have no device")
      ->excludes(one);
  app.add_flag("--no-plugins", devices.no_plugins, "Load no provider plug-in");

  add_config(app, devices.settings);

  using Criteria = DeviceSelectionCriteria;
  const auto set = [&devices](auto field, auto value) {
    devices.criteria.emplace_back([=](Criteria& criteria) { criteria.*field = value; });
  };
  add(app, "--min-compute-capability", "X.Y", "Require a CUDA device of this version", [set](auto& word) {
    try {
      set(&Criteria::min_compute_capability, MinComputeCapability(parse_amount(word)));
    } catch (const Error&) {
      throw UsageError(fmt::format("'{}' is not a version from 0.0 to 99.9, such as 7.5", word));
    }
  });
  add(app, "--min-memory", "SIZE", "Require this much memory, such as 8G", [set](auto& word) {
    const std::optional<std::uint64_t> size = cache::parse_size(word);
    if (!size) throw UsageError(fmt::format("'{}' is not a size such as 4096, 512M or 8G", word));
    set(&Criteria::min_memory_bytes, *size);
  });
  const auto add_switch = [&](const std::string& names, bool Criteria::* field, const std::string& help) {
    app.add_flag_function(names, [=](std::int64_t count) { set(field, count > 0); }, help)->take_last();
  };
  add_switch("--require-tensor-cores", &Criteria::require_tensor_cores, "Require tensor cores");
  add_switch("--require-unified-memory", &Criteria::require_unified_memory, "Require unified memory");
  add_switch("--require-p2p", &Criteria::require_p2p, "Require a peer whose memory the device reaches");
  const auto add_preference = [&](const char* name, bool Criteria::* field, const char* help) {
    add_switch(fmt::format("--prefer-{0},!--no-prefer-{0}", name), field,
               fmt::format("{}; {} by default", help, Criteria{}.*field ? "on" : "off"));
  };
  add_preference("tensor-cores", &Criteria::prefer_tensor_cores, "Devices with tensor cores come first");
  add_preference("discrete", &Criteria::prefer_discrete, "Discrete devices come before integrated ones");
  add_preference("largest-memory", &Criteria::prefer_largest_memory, "The most memory wins before the score");
  add_preference("large-memory", &Criteria::prefer_large_memory, "Memory weighs in the score");
}

void add_reset_options(CLI::App& app, ResetCommand& reset) {
  add(app, "--device", "D", "Reset this device alone",
      [&](auto& word) { reset.device = parse_device(word); });
  const auto set = [&reset](auto field, auto value) {
    reset.changes.emplace_back([=](ResetOptions& options) { options.*field = value; });
  };
  CLI::Option* type = add(app, "--type", "T", "soft (the default), context, hard or full", [set](auto& word) {
    constexpr std::array<std::string_view, 4> types{"soft", "context", "hard", "full"};
    set(&ResetOptions::reset_type, static_cast<ResetType>(choose(word, types)));
  });
  add(app, "--preset", "P", "A type, error_recovery, grain_deactivation or complete_cleanup",
      [&](std::string word) {
        std::ranges::replace(word, '-', '_');
        try {
          reset.preset = ResetOptions::preset(word);
        } catch (const Error& error) {
          throw UsageError(error.what());
        }
      })
      ->excludes(type);
  const auto add_switch = [&](const char* name, bool ResetOptions::* field, const char* help) {
    app.add_flag_function(
           fmt::format("--{0},!--no-{0}", name), [=](std::int64_t count) { set(field, count > 0); },
           fmt::format("{}; {} by default", help, ResetOptions{}.*field ? "on" : "off"))
        ->take_last();
  };
  add_switch("clear-kernel-cache", &ResetOptions::clear_kernel_cache, "Drop the loaded kernels");
  add_switch("clear-memory-pool", &ResetOptions::clear_memory_pool, "Release the pooled memory");
  add_switch("wait-for-completion", &ResetOptions::wait_for_completion, "Let queued work finish");
  add_switch("force", &ResetOptions::force, "Tear down even a healthy device");
  add_switch("reinitialize", &ResetOptions::reinitialize, "Open the device again, and check it");
  add(app, "--timeout", "SECONDS", "Give up on a device after this long",
      [set](auto& word) { set(&ResetOptions::timeout, parse_timeout(word)); });
  add_config(app, reset.settings);
  app.add_flag("--json", reset.json, "Print a JSON array instead of text");
}

void add_emit_options(CLI::App& app, CompileCommand& compile) {
  add_source(app, compile.file, compile.compile);
  add(app, "--emit", "KIND", fmt::format("{}", fmt::join(emit_kinds, ", ")),
      [&](auto& word) { compile.emit = emit_kinds[choose(word, emit_kinds)]; });
  CLI::Option* explain =
      app.add_flag("--explain", compile.explain, "Tell, line by line, how the kernel runs on the CPU");
  app.add_flag("--json", compile.json, "Explain in one JSON object instead of text")->needs(explain);
  add(app, "--arch", "ARCH",
      fmt::format(
          "For asm and --explain: {}; by default the best that this CPU runs. For cuda and cubin: sm_75, the "
          "default, or newer. For metal: metal3.2, the default, metal3.0 or metal2.3",
          fmt::join(image::cpu::instruction_sets, ", ")),
      [&](auto& word) { compile.architecture = word; });
  app.add_flag("--demote-double", compile.demote_double, "For metal: compute in float what is double");
  add(app, "-o", "OUT", "Write to OUT instead of standard output",
      [&](auto& word) { compile.output = non_empty(word); });
  add_compile_options(app, compile.compile);
}

void add_list_options(CLI::App& app, ListCommand& list) {
  add(app, "FILE", "", "Files of kernels", [&](auto& word) { list.files.emplace_back(non_empty(word)); })
      ->required()
      ->expected(1, -1)
      ->allow_extra_args();
  app.add_flag("--json", list.json, "Print a JSON array instead of text");
  add_compile_options(app, list.compile);
}

void add_cache_options(CLI::App& app, CacheCommand& command) {
  add(app, "ACTION", "", "show (the default), trim or clear", [&](auto& word) {
    constexpr std::array<std::string_view, 3> actions{"show", "trim", "clear"};
    command.action = static_cast<CacheCommand::Action>(choose(word, actions));
  });
  add(app, "SIZE", "", "For trim: keep at most this much, such as 200M; by default the limit",
      [&](auto& word) {
        if (command.action != CacheCommand::Action::trim)
          throw UsageError("only `kernway cache trim` takes a size");
        command.size = cache::parse_size(word);
        if (!command.size) throw UsageError(fmt::format("'{}' is not a size such as 200M or 2G", word));
      });
  app.add_flag("--json", command.json, "Print one JSON object");
}

}  // namespace

std::optional<Command> parse_command_line(int argc, const char* const* argv) {
  CLI::App app("Runs C++ kernels on the CPU, CUDA, OpenCL and Metal.", "kernway");
  app.set_version_flag("--version", "kernway " KERNWAY_VERSION);
  app.require_subcommand(0, 1);
  RunCommand run;
  add_run_options(*app.add_subcommand("run", "Compile a kernel and run it on numbers and .npy files"), run);
  CheckCommand check;
  add_check_options(
      *app.add_subcommand(
          "check", "Run a kernel to find its races, uninitialised reads, bad barriers and bad indices"),
      check);
  VerifyCommand verify;
  add_verify_options(*app.add_subcommand("verify", "Run a kernel on every device and compare the results"),
                     verify);
  CompileCommand compile;
  add_emit_options(*app.add_subcommand("compile", "Compile kernels to IR, assembly, CUDA, OpenCL or Metal"),
                   compile);
  ListCommand list;
  add_list_options(*app.add_subcommand("list", "List the kernels of files, each with what stops it"), list);
  DevicesCommand devices;
  add_devices_options(*app.add_subcommand("devices", "List and rank the devices, or show one"), devices);
  ResetCommand reset;
  add_reset_options(*app.add_subcommand("reset", "Reset devices, and check that they come back"), reset);
  CacheCommand cache;
  add_cache_options(*app.add_subcommand("cache", "Show, trim or clear the cache of compiled kernels"), cache);
  // For the list in --help. main() has handed that command over.
  app.add_subcommand("silo", "Serve grains over gRPC, alone or as one shard of a cluster");

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    write_output(app.help());
    return std::nullopt;
  } catch (const CLI::CallForVersion&) {
    write_output(app.version() + "\n");
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    throw UsageError(fmt::format("{}; see `kernway {}--help`", error.what(),
                                 chosen.empty() ? "" : chosen.front()->get_name() + " "));
  }

  if (app.got_subcommand("run")) return run;
  if (app.got_subcommand("check")) return check;
  if (app.got_subcommand("verify")) return verify;
  if (app.got_subcommand("list")) return list;
  if (app.got_subcommand("devices")) return devices;
  if (app.got_subcommand("reset")) return reset;
  if (app.got_subcommand("cache")) return cache;
  if (!app.got_subcommand("compile")) throw UsageError("name a command\n\n" + app.help());
  return compile;
}

}  // namespace kw::cli
