#pragma once

#include <llvm/Support/VirtualFileSystem.h>

#include "base/inputs.hpp"

namespace kw::frontend {

/// The real file system, which tells `inputs` of everything that it is asked, found or not.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> watched_files(Inputs& inputs);

}  // namespace kw::frontend
