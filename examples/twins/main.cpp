// Sends each value to the grain of its key, and writes what every grain has counted.
#include <chrono>
#include <csignal>
#include <cstdint>
#include <iostream>
#include <memory>
#include <random>
#include <span>
#include <string>

#include <kernway/kernway.hpp>

#include "../common/npy_column.hpp"
#include "files.hpp"
#include "twin.hpp"

struct Row {
  std::uint64_t key;
  std::uint64_t count;
  std::uint64_t checksum;
};

namespace {

kw::Buffer<Row> sorted_rows(const kw::Grains<Twin>& twins) {
  return kw::snapshot(twins)
      .query()
      .order_by(kw::column<0>)
      .select(
          KW_LAMBDA()(std::uint64_t key, const Twin& twin) { return Row{key, twin.count, twin.checksum}; })
      .to_buffer();
}

std::unique_ptr<kw::Silo> open_silo(const std::optional<std::string>& file) {
  if (!file) return std::make_unique<kw::Silo>();
  // With no checkpoints on the way, a run counts wholly or not at all.
  constexpr auto for_ever = std::chrono::nanoseconds::max();
  kw::StoreOptions store{.file = *file, .checkpoint_interval = for_ever, .when_owned = kw::WhenOwned::refuse};
  try {
    return std::make_unique<kw::Silo>(kw::SiloOptions{.store = store});
  } catch (const kw::OwnershipError&) {
    std::cerr << "twins: waiting for another run to finish with '" + *file + "'\n";
  }
  store.when_owned = kw::WhenOwned::wait;
  store.owner_timeout = for_ever;
  return std::make_unique<kw::Silo>(kw::SiloOptions{.store = store});
}

std::string new_producer_name() {
  std::random_device random;
  std::string name = "twins";
  for (int part = 0; part < 4; ++part) name += '-' + std::to_string(random());
  return name;
}

void report(const std::exception& error) {
  const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  std::cerr << "twins: " << (lacks_memory ? "out of memory" : error.what()) << '\n';
}

void report_kept(std::uint64_t kept, std::uint64_t rows) {
  if (kept == 0) {
    std::cerr << "twins: the store has kept nothing of this run\n";
  } else if (kept == rows) {
    std::cerr << "twins: the store has kept all rows of this run\n";
  } else {
    std::cerr << "twins: the store has kept at least the first " << kept << " rows of this run\n";
  }
}

int run(const Files& files, std::span<const std::uint64_t> keys, std::span<const std::int32_t> values) {
  const std::unique_ptr silo = open_silo(files.store);
  const kw::Grains<Twin> twins(*silo, {.idle_timeout = std::nullopt});
  const kw::Producer producer = silo->producer(new_producer_name());
  try {
    twins.tell_each(keys, values, producer.number(1));
    const kw::Buffer<Row> rows = sorted_rows(twins);
    if (const std::uint64_t failed = twins.statistics().failed)
      throw kw::Error(std::to_string(failed) + " messages have failed");
    kw::AtomicFileWriter out(files.out);
    write_npy_rows(rows, out);
    silo->close();
    out.commit();
    return 0;
  } catch (const std::exception& error) {
    silo->abandon();
    report(error);
    if (files.store) report_kept(producer.last_durable(), keys.size());
    return 1;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::optional<Files> files = parse_files(std::span(argv, argc).subspan(argc > 0 ? 1 : 0));
  if (!files) {
    std::cerr
        << "usage: twins KEYS.npy VALUES.npy OUT.npy [--store FILE]\n"
           "The keys are uint64 and the values int32. OUT gets a row of key, count and checksum for each\n"
           "grain. With --store, the run continues the grains in that file.\n";
    return 2;
  }
  // A limit on the size of files then gives an error, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    kw::cli::occupy_standard_descriptors();
    const auto keys = read_npy_column<std::uint64_t>(files->keys);
    const auto values = read_npy_column<std::int32_t>(files->values);
    if (keys.size() != values.size()) {
      throw kw::Error("there are " + std::to_string(keys.size()) + " keys, but " +
                      std::to_string(values.size()) + " values");
    }
    check_output(*files);
    int status = 0;
    keys.read_in_place([&](std::span<const std::uint64_t> all_keys) {
      values.read_in_place(
          [&](std::span<const std::int32_t> all_values) { status = run(*files, all_keys, all_values); });
    });
    return status;
  } catch (const std::exception& error) {
    report(error);
    return 1;
  }
}
