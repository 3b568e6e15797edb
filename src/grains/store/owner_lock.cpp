#include "grains/store/owner_lock.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include <mutex>
#include <set>

#include <fmt/format.h>
#include <kernway/grains/errors.hpp>

namespace kw::detail {
namespace {

/// A forked child closes these, or it would keep its parent's locks after the parent's death.
struct OpenLockFiles {
  std::mutex mutex;
  std::set<Descriptor*> files;

  static OpenLockFiles& instance() {
    // Never destroyed, since a silo may be a static too.
    static auto* const all = new OpenLockFiles;
    [[maybe_unused]] static const int registered =
        ::pthread_atfork([] { all->mutex.lock(); }, [] { all->mutex.unlock(); },
                         [] {
                           for (Descriptor* file : all->files) *file = Descriptor();
                           all->mutex.unlock();
                         });
    return *all;
  }
};

/// A length of 0 reaches to any offset.
struct flock lock_request(short type, std::int64_t start, std::int64_t length) {
  struct flock request{};
  request.l_type = type;
  request.l_whence = SEEK_SET;
  request.l_start = start;
  request.l_len = length;
  return request;
}

}  // namespace

OwnerLock::OwnerLock(const std::filesystem::path& database) : path_(database.native() + "-owner") {
  struct stat status{};
  if (::stat(database.c_str(), &status) != 0) fail();
  OpenLockFiles& open = OpenLockFiles::instance();
  const std::scoped_lock guard(open.mutex);
  file_ =
      Descriptor(::open(path_.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, status.st_mode & 0666U));
  if (!file_) fail();
  open.files.insert(&file_);
}

OwnerLock::~OwnerLock() {
  // A child that is being spawned has a copy of the descriptor for a moment, so closing is not enough.
  struct flock request = lock_request(F_UNLCK, 0, 0);
  if (file_) ::fcntl(file_.get(), F_OFD_SETLK, &request);
  OpenLockFiles& open = OpenLockFiles::instance();
  const std::scoped_lock guard(open.mutex);
  open.files.erase(&file_);
}

bool OwnerLock::is_held(std::int64_t epoch) const {
  struct flock request = lock_request(F_WRLCK, epoch, 1);
  if (::fcntl(file_.get(), F_OFD_GETLK, &request) != 0) fail();
  return request.l_type != F_UNLCK;
}

void OwnerLock::hold(std::int64_t epoch) {
  struct flock request = lock_request(F_RDLCK, epoch, 1);
  if (::fcntl(file_.get(), F_OFD_SETLK, &request) != 0) fail();
}

void OwnerLock::fail() const {
  const std::string cause = system_message();
  throw StoreError(
      fmt::format("cannot lock '{}', which shows who owns the store: {}", path_.string(), cause));
}

}  // namespace kw::detail
