// Where Clang's own headers and the system's come from. A compiler that has the folder `clang-headers` beside
// it, as the wheel's does, needs no Clang on the system.
#pragma once

#include <string>

#include <clang/Lex/HeaderSearchOptions.h>
#include <llvm/Support/VirtualFileSystem.h>

namespace kw::frontend {

/// The driver is never run. From its path it finds its own headers, the C++ library, and the configuration
/// files in which Homebrew names Apple's SDK.
std::string driver_path();

/// The headers of `clang-headers`, at the place where the driver looks for them; null if they are not in use.
/// That place stays the same when the compiler moves, so its precompiled headers stay valid.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> carried_clang_headers();

/// Where no installed Clang has brought the C and C++ libraries' headers with it, throws kw::Error if they
/// are missing.
void require_system_headers(const clang::HeaderSearchOptions& search);

}  // namespace kw::frontend
