// Where Clang's own headers and the system's come from. A compiler that has `clang/include` beside it, as the
// wheel's does, needs no Clang on the system. It shows those headers at a fixed place, so that its
// precompiled headers stay valid when it moves.
#pragma once

#include <string>
#include <vector>

#include <clang/Lex/HeaderSearchOptions.h>
#include <llvm/Support/VirtualFileSystem.h>

namespace kw::frontend {

/// The first words of the driver's command. It is never run. From its path it finds its own headers, the C++
/// library, and the configuration files in which Homebrew names Apple's SDK.
std::vector<std::string> driver_command();

/// With carried headers: names their fixed place, and throws kw::Error if the system has no headers of the C
/// or the C++ library, which an installed Clang would have brought with it.
void settle_header_folders(clang::HeaderSearchOptions& search);

/// The carried headers at their fixed place; null if they are not in use.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> carried_clang_headers();

}  // namespace kw::frontend
