#include "harness.hpp"

#include <array>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <map>
#include <optional>
#include <random>
#include <string_view>
#include <tuple>

#include "../support/named_device.hpp"
#include "../support/ulp.hpp"
#include "base/files.hpp"
#include "image/image.hpp"
#include "image/instruction_set.hpp"
#include "runtime/compiler_client.hpp"

namespace conformance {
namespace {

constexpr int skipped = 77;

std::string device_name = "cpu";
std::filesystem::path images_folder;

std::string describe(const kw::Extent& extent) {
  std::string text = std::to_string(extent[0]);
  for (std::size_t axis = 1; axis < extent.dimensions(); ++axis) text += "x" + std::to_string(extent[axis]);
  return text;
}

/// KERNWAY_CPU_ISA is only a cap, so a run that asks for more than the processor has would test another set.
bool lacks_instruction_set() {
  const char* wanted = std::getenv("KERNWAY_CPU_ISA");
  if (wanted == nullptr || device().provider() != "cpu") return false;
  if (device().capabilities().vendor_properties.at("instruction_sets").starts_with(wanted)) return false;
  std::cout << "skipped: this processor does not run " << wanted << '\n';
  return true;
}

/// A few kernels do on purpose what the reference device reports. Their results must be right there too.
bool is_deliberate(const kw::Kernel& kernel, const kw::CheckError& error) {
  const auto is_only = [&](const char* name, kw::FindingKind kind) {
    return kernel.name() == name && error.findings().size() == 1 && error.findings()[0].kind == kind;
  };
  return is_only("faults::dynamic_array", kw::FindingKind::uninitialised_read) ||
         is_only("subgroups::around_barriers", kw::FindingKind::divergent_barrier) ||
         is_only("groups::barrier_in_a_branch", kw::FindingKind::divergent_barrier) ||
         is_only("groups::barrier_in_an_uneven_loop", kw::FindingKind::divergent_barrier) ||
         is_only("groups::different_barriers", kw::FindingKind::divergent_barrier);
}

kw::Module load_or_save_image(const std::string& file, const kw::CompileOptions& options) {
  constexpr std::array modes{"strict", "precise", "fast"};
  const std::filesystem::path image =
      images_folder /
      (file + "." + modes.at(static_cast<std::size_t>(options.math.value_or(kw::MathMode::precise))) +
       (options.unchecked ? ".unchecked" : "") + ".image");
  if (!std::filesystem::exists(image)) {
    // Every processor runs the last.
    const std::vector<std::string> flags{"--emit", "image", "--isa",
                                         std::string(kw::image::cpu::usable_instruction_sets().back())};
    std::filesystem::create_directories(images_folder);
    kw::write_file_atomically(images_folder / file, kw::read_file(kernel_path(file)));
    kw::write_file_atomically(image,
                              kw::run_compiler(kernel_path(file), options, flags, KW_DETAIL_COMPILER).output);
  }
  return kw::Module::from_image(kw::read_file(image));
}

kw::Module compile(const std::string& file, const kw::CompileOptions& options) {
  // These print their own code, and the CPU's would take most of the time.
  if (device().provider() == "cuda" || device().provider() == "opencl" || device().provider() == "metal") {
    const std::vector<std::string> flags{"--emit", "ir"};
    const std::string ir = kw::run_compiler(kernel_path(file), options, flags, KW_DETAIL_COMPILER).output;
    return kw::Module::from_image(kw::image::encode({ir}));
  }
  // A kw::Module holds code only for the host's processor.
  if (device().provider() == "neon") return kw::Module::from_image(cpu_image(file, options));
  return kw::Module(kernel_path(file), options);
}

}  // namespace

const kw::Device& device() {
  static const kw::Device chosen = named_device(device_name);
  return chosen;
}

bool runs_cpu_code() { return device().capabilities().vendor_properties.contains("instruction_sets"); }

std::string cpu_image(const std::string& file, const kw::CompileOptions& options) {
  const std::string sets = device().capabilities().vendor_properties.at("instruction_sets");
  const std::vector<std::string> flags = {"--emit", "image", "--isa", sets.substr(0, sets.find(' '))};
  return kw::run_compiler(kernel_path(file), options, flags, KW_DETAIL_COMPILER).output;
}

std::string kernel_path(const std::string& file) { return std::filesystem::path(KERNELS_FOLDER) / file; }

bool uses_saved_images() { return !images_folder.empty(); }

std::string source_of(const std::string& file) {
  return kw::read_file(uses_saved_images() ? (images_folder / file).string() : kernel_path(file));
}

kw::Kernel compiled(const std::string& file, const std::string& name, kw::MathMode math, bool unchecked) {
  static std::map<std::tuple<std::string, kw::MathMode, bool>, std::optional<kw::Module>> modules;
  kw::CompileOptions options{.math = math, .unchecked = unchecked};
  const auto [entry, is_new] = modules.try_emplace({file, math, unchecked});
  try {
    if (is_new)
      entry->second = uses_saved_images() ? load_or_save_image(file, options) : compile(file, options);
  } catch (const kw::Error& error) {
    ADD_FAILURE() << error.what();
  }
  if (entry->second) return entry->second->kernel(name);
  // One kernel that does not compile should not hide the results of the others in its file.
  options.kernels = {name};
  return compile(file, options).kernel(name);
}

void needing(Need need, const std::function<void()>& body) {
  const bool is_lacking = device().provider() == "metal" &&
                          (need != Need::memory_order ||
                           device().capabilities().vendor_properties.at("language_version") < "3.2");
  if (!is_lacking) return body();
  constexpr std::array reasons{"it uses double, which Metal lacks",
                               "it uses 64-bit atomics, which Metal lacks",
                               "an atomic that is not relaxed, which needs Metal 3.2"};
  const std::string reason = reasons.at(static_cast<std::size_t>(need));
  try {
    body();
  } catch (const kw::UnsupportedError& error) {
    ASSERT_NE(std::string(error.what()).find(reason), std::string::npos) << error.what();
    GTEST_SKIP() << "refused, as it should be: " << reason;
  }
  ADD_FAILURE() << "the device should have refused: " << reason;
}

bool is_flushed(long double value) { return kw::testing::is_flushed_by(device().provider(), value); }

std::string describe(const kw::LaunchShape& shape) {
  const std::string group = shape.group.dimensions() == 0 ? "the default size" : describe(shape.group);
  return describe(shape.items) + " items in groups of " + group;
}

std::vector<int> random_integers(std::size_t count, int low, int high) {
  std::mt19937 random(count);
  std::vector<int> integers(count);
  for (int& integer : integers) integer = low + static_cast<int>(random() % (high - low + 1));
  return integers;
}

void Arguments::add_buffer(std::span<const std::byte> bytes, std::size_t element_size,
                           std::span<std::byte> destination) {
  kw::UntypedBuffer buffer(bytes.size() / element_size, element_size);
  buffer.write(bytes);
  arguments_.emplace_back(buffer);
  if (!destination.empty()) outputs_.push_back({buffer, destination});
}

void Arguments::launch(const kw::Kernel& kernel, const kw::LaunchShape& shape) const {
  try {
    device().launch(kernel, shape, arguments_).wait();
  } catch (const kw::CheckError& error) {
    if (!is_deliberate(kernel, error)) throw;
  }
  for (const Output& output : outputs_) output.buffer.read(output.destination);
}

}  // namespace conformance

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (const char* name = std::getenv("KERNWAY_TEST_DEVICE")) conformance::device_name = name;
  for (const std::string_view argument : std::span(argv, argc).subspan(1)) {
    const std::string_view value = argument.substr(argument.find('=') + 1);
    if (argument.starts_with("--device=")) {
      conformance::device_name = value;
    } else if (argument.starts_with("--images=")) {
      conformance::images_folder = value;
    } else {
      std::cerr << "usage: " << argv[0] << " [--device=NAME] [--images=FOLDER] [--gtest_...]\n";
      return 2;
    }
  }
  try {
    if (conformance::lacks_instruction_set()) return conformance::skipped;
    std::cout << "device: " << conformance::device().id() << '\n';
  } catch (const kw::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  return RUN_ALL_TESTS();
}
