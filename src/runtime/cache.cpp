#include <kernway/runtime/cache.hpp>

#include <kernway/base/error.hpp>

#include "base/cache_folder.hpp"

namespace kw {

CacheStatus cache_status() {
  const cache::Settings settings = cache::Settings::from_environment();
  const cache::Folder folder(settings, cache::Folder::IfMissing::leave);
  CacheStatus status{
      .directory = settings.directory,
      .limit_bytes = settings.limit,
      .problem = settings.limit == 0 ? "KERNWAY_CACHE_SIZE is 0" : folder.problem_with_writing()};
  for (const cache::Entry& entry : folder.entries()) {
    for (CacheUsage* usage : {&status.total, &status.kinds[std::string(entry.kind())]}) {
      usage->entries += 1;
      usage->bytes += entry.bytes;
    }
  }
  return status;
}

CacheUsage trim_cache(std::uint64_t bytes) {
  const cache::Folder folder(cache::Settings::from_environment(), cache::Folder::IfMissing::leave);
  const cache::Removal removal = folder.trim(bytes);
  if (!removal.problem.empty()) throw Error(removal.problem);
  return {removal.entries, removal.bytes};
}

CacheUsage clear_cache() { return trim_cache(0); }

}  // namespace kw
