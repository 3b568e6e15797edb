#include "base/cache.hpp"

#include <fmt/format.h>

#include "base/cache_folder.hpp"

namespace kw::cache {
namespace {

// An entry is three lines and then the stored bytes. The lines hold the format's version, the key with the
// number of bytes, and their checksum.
constexpr std::string_view entry_version_line = "kernway-cache 1\n";
constexpr std::size_t entry_size_digits = 16;

std::string entry_heading(const Key& key, std::uint64_t size) {
  return fmt::format("{}{} {:0{}x}\n", entry_version_line, key.digest().hex(), size, entry_size_digits);
}

std::string checksum_line(std::string_view bytes) { return digest_of(bytes).hex() + '\n'; }

std::optional<std::string> read_exactly(const Descriptor& file, std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t done = 0; done < size;) {
    const ssize_t length = ::read(file.get(), bytes.data() + done, size - done);
    if (length == 0 || (length < 0 && errno != EINTR)) return std::nullopt;
    if (length > 0) done += static_cast<std::size_t>(length);
  }
  return bytes;
}

}  // namespace

Key& Key::add(std::string_view part) {
  digest_ = digest_of(std::string(digest_.view()).append(digest_of(part).view()));
  return *this;
}

std::optional<std::string> get(const Key& key) {
  const Folder folder(Settings::from_environment(), Folder::IfMissing::leave);
  if (folder.limit() == 0) return std::nullopt;
  const auto [file, file_size] = folder.open_entry(key);
  const std::size_t heading_size = entry_heading(key, 0).size();
  const std::size_t checksum_size = checksum_line({}).size();
  if (!file || file_size < heading_size + checksum_size) return std::nullopt;

  // The heading vouches for the size before that much memory is asked for.
  const std::uint64_t size = file_size - heading_size - checksum_size;
  if (read_exactly(file, heading_size) != entry_heading(key, size)) return std::nullopt;
  const std::optional<std::string> checksum = read_exactly(file, checksum_size);
  std::optional<std::string> bytes = read_exactly(file, size);
  if (!bytes || checksum != checksum_line(*bytes)) return std::nullopt;
  Folder::mark_used(file);
  return bytes;
}

void put(const Key& key, std::string_view bytes) {
  const Folder folder(Settings::from_environment(), Folder::IfMissing::create);
  folder.store(key, entry_heading(key, bytes.size()).append(checksum_line(bytes)).append(bytes));
}

}  // namespace kw::cache
