#include "frontend/watched_files.hpp"

#include <llvm/Support/MemoryBuffer.h>

namespace kw::frontend {
namespace {

using llvm::ErrorOr;
using llvm::Twine;
using llvm::vfs::Status;

Inputs::Presence presence_in(const ErrorOr<Status>& status) {
  if (!status) return Inputs::Presence::nothing;
  if (status->isRegularFile()) return Inputs::Presence::file;
  return status->isDirectory() ? Inputs::Presence::folder : Inputs::Presence::other;
}

class WatchedFile : public llvm::vfs::File {
 public:
  WatchedFile(std::unique_ptr<llvm::vfs::File> file, std::string path, Inputs& inputs)
      : file_(std::move(file)), path_(std::move(path)), inputs_(inputs) {}

  ErrorOr<Status> status() override { return file_->status(); }
  ErrorOr<std::string> getName() override { return file_->getName(); }
  std::error_code close() override { return file_->close(); }

  ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const Twine& name, std::int64_t size,
                                                         bool ends_with_zero, bool /*is_volatile*/) override {
    // As a volatile file it is copied. A mapping would go on changing with the file after it has been hashed.
    auto buffer = file_->getBuffer(name, size, ends_with_zero, true);
    if (buffer) {
      inputs_.read(path_, (*buffer)->getBuffer());
    } else {
      inputs_.spoil();
    }
    return buffer;
  }

 private:
  std::unique_ptr<llvm::vfs::File> file_;
  std::string path_;
  Inputs& inputs_;
};

class WatchedFileSystem : public llvm::vfs::ProxyFileSystem {
 public:
  explicit WatchedFileSystem(Inputs& inputs)
      : ProxyFileSystem(llvm::vfs::getRealFileSystem()), inputs_(inputs) {}

  ErrorOr<Status> status(const Twine& path) override {
    ErrorOr<Status> status = ProxyFileSystem::status(path);
    inputs_.saw(path.str(), presence_in(status));
    return status;
  }

  bool exists(const Twine& path) override { return static_cast<bool>(status(path)); }

  ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const Twine& path) override {
    auto file = ProxyFileSystem::openFileForRead(path);
    inputs_.saw(path.str(), file ? presence_in((*file)->status()) : Inputs::Presence::nothing);
    if (!file) return file;
    return std::make_unique<WatchedFile>(std::move(*file), path.str(), inputs_);
  }

  llvm::vfs::directory_iterator dir_begin(const Twine& folder, std::error_code& error) override {
    inputs_.will_list(folder.str());
    return ProxyFileSystem::dir_begin(folder, error);
  }

 private:
  Inputs& inputs_;
};

}  // namespace

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> watched_files(Inputs& inputs) {
  return llvm::makeIntrusiveRefCnt<WatchedFileSystem>(inputs);
}

}  // namespace kw::frontend
