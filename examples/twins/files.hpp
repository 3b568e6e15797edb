// The command line of `twins`, and the file that it writes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <kernway/kernway.hpp>

#include "base/files.hpp"
#include "cli/npy.hpp"
#include "cli/output.hpp"

struct Files {
  std::string keys;
  std::string values;
  std::string out;
  std::optional<std::string> store;
};

/// Nothing if the words do not fit the usage.
inline std::optional<Files> parse_files(std::span<char* const> words) {
  constexpr std::string_view joined = "--store=";
  std::vector<std::string> paths;
  std::vector<std::string> stores;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (word == "--store" && i + 1 < words.size()) {
      stores.emplace_back(words[++i]);
    } else if (word.starts_with(joined)) {
      stores.emplace_back(word.substr(joined.size()));
    } else if (word.starts_with('-')) {
      return std::nullopt;
    } else {
      paths.emplace_back(word);
    }
  }
  if (paths.size() != 3 || stores.size() > 1 || (stores.size() == 1 && stores[0].empty()))
    return std::nullopt;
  return Files{paths[0], paths[1], paths[2], stores.empty() ? std::nullopt : std::optional(stores[0])};
}

/// Throws if the output cannot be written, or would replace a file that the run uses.
inline void check_output(const Files& files) {
  const auto protect = [&](const std::string& path, const char* role) {
    if (kw::cli::is_same_path(files.out, path))
      throw kw::Error("the output '" + files.out + "' would replace " + role);
  };
  protect(files.keys, "the keys");
  protect(files.values, "the values");
  if (files.store) {
    for (const char* suffix : {"", "-wal", "-shm", "-journal", "-owner"})
      protect(*files.store + suffix, "the store");
  }
  kw::cli::check_writable(files.out);
}

/// As an array of uint64 with a column for each of the row's members.
template <class Row>
void write_npy_rows(const kw::Buffer<Row>& rows, kw::AtomicFileWriter& file) {
  const kw::cli::Dtype uint64{kw::cli::Dtype::Kind::unsigned_integer, sizeof(std::uint64_t), false, {}};
  file.write(kw::cli::npy_header({uint64, {rows.size(), sizeof(Row) / uint64.size}}));
  rows.read_in_place([&](std::span<const Row> all) {
    file.write({reinterpret_cast<const char*>(all.data()), all.size_bytes()});
  });
}
