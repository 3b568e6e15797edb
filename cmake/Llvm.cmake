# Clang, LLVM and LLD 19, as targets that only the compiler's executable may use.

# Debian's package files are in a folder of their own for each version.
find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
find_library(KERNWAY_CLANG_LIBRARY clang-cpp REQUIRED HINTS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH)
find_library(KERNWAY_LLD_ELF_LIBRARY lldELF REQUIRED HINTS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH)
find_library(KERNWAY_LLD_COMMON_LIBRARY lldCommon REQUIRED HINTS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH)

add_library(kernway_llvm INTERFACE)
target_include_directories(kernway_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(kernway_llvm INTERFACE LLVM)
# The time goes into LLVM's own code, so optimising these layers further would only slow the build.
target_compile_options(kernway_llvm INTERFACE $<$<NOT:$<CONFIG:Debug>>:-O1>)
# g++ 12 sees null pointers that are not there in the inline functions of Clang's headers.
target_compile_options(kernway_llvm INTERFACE -Wno-nonnull)

add_library(kernway_clang INTERFACE)
target_link_libraries(kernway_clang INTERFACE ${KERNWAY_CLANG_LIBRARY} kernway_llvm)

add_library(kernway_lld INTERFACE)
target_link_libraries(kernway_lld INTERFACE
  ${KERNWAY_LLD_ELF_LIBRARY} ${KERNWAY_LLD_COMMON_LIBRARY} kernway_llvm ZLIB::ZLIB zstd::libzstd_shared)
