# Clang, LLVM and LLD 19, as targets that only the compiler's executable may use.

# Debian and Homebrew keep each version in a folder of its own, and Homebrew keeps LLD apart.
find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19 ${KERNWAY_HOMEBREW}/opt/llvm@19)
find_library(KERNWAY_CLANG_LIBRARY clang-cpp REQUIRED HINTS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH)
set(lld_prefixes ${LLVM_INSTALL_PREFIX} ${KERNWAY_HOMEBREW}/opt/lld@19)
find_path(KERNWAY_LLD_INCLUDE_DIR lld/Common/Driver.h REQUIRED
  HINTS ${lld_prefixes} PATH_SUFFIXES include NO_DEFAULT_PATH)
set(lld_libraries "")
foreach(part ELF MachO Common)
  string(TOUPPER KERNWAY_LLD_${part}_LIBRARY variable)
  find_library(${variable} lld${part} REQUIRED HINTS ${LLVM_LIBRARY_DIR} ${lld_prefixes} PATH_SUFFIXES lib NO_DEFAULT_PATH)
  list(APPEND lld_libraries ${${variable}})
endforeach()

# LLVM's package names a folder that Homebrew replaces at every upgrade; this link stays.
find_program(KERNWAY_CLANG_DRIVER clang++ HINTS ${KERNWAY_HOMEBREW}/opt/llvm@19/bin ${LLVM_TOOLS_BINARY_DIR}
  NO_DEFAULT_PATH REQUIRED DOC "The Clang whose headers kernels are compiled with")

set(llvm_libraries LLVM)
set(clang_libraries ${KERNWAY_CLANG_LIBRARY})
if(KERNWAY_SELF_CONTAINED)
  include(${CMAKE_CURRENT_LIST_DIR}/StaticLlvm.cmake)
endif()

add_library(kernway_llvm INTERFACE)
target_include_directories(kernway_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(kernway_llvm INTERFACE ${llvm_libraries})
# The time goes into LLVM's own code, so optimising these layers further would only slow the build.
target_compile_options(kernway_llvm INTERFACE $<$<NOT:$<CONFIG:Debug>>:-O1>)
# g++ 12 sees null pointers that are not there in the inline functions of Clang's headers.
target_compile_options(kernway_llvm INTERFACE -Wno-nonnull)

add_library(kernway_clang INTERFACE)
target_link_libraries(kernway_clang INTERFACE ${clang_libraries} kernway_llvm)

add_library(kernway_lld INTERFACE)
target_include_directories(kernway_lld SYSTEM INTERFACE ${KERNWAY_LLD_INCLUDE_DIR})
target_link_libraries(kernway_lld INTERFACE ${lld_libraries} kernway_llvm)
if(KERNWAY_LLD_ELF_LIBRARY MATCHES "\\.a$")
  target_link_libraries(kernway_lld INTERFACE ZLIB::ZLIB zstd::libzstd_shared)
endif()
