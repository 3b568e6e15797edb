# What the wheel holds beyond the programs and the headers. The installation's prefix is the package's folder.

install(TARGETS kernway_python LIBRARY DESTINATION .)
if(NOT KERNWAY_SELF_CONTAINED)
  set_target_properties(kernway_cli kernway_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  return()
endif()

install(DIRECTORY "${KERNWAY_CLANG_RESOURCES}" DESTINATION "${KERNWAY_COMPILER_DESTINATION}")

# The binaries show which shared libraries they use, but not what was compiled into them. A file stands for each of those.
find_file(KERNWAY_CLI11_HEADER CLI/CLI.hpp)
set(compiled_in "${KERNWAY_CLANG_Basic_ARCHIVE}" "${KERNWAY_LLD_ELF_LIBRARY}" "${LLVM_LIBRARY_DIR}/libLLVMCore.a"
  "${KERNWAY_CLI11_HEADER}" "${KERNWAY_JSON_INCLUDE_DIR}/nlohmann/json.hpp" "${KERNWAY_XXHASH_INCLUDE_DIR}/xxhash.h"
  "${KERNWAY_OPENCL_INCLUDE_DIR}/CL/cl.h")
find_program(KERNWAY_PATCHELF patchelf REQUIRED)
install(CODE "
  set(compiled_in [==[${compiled_in}]==])
  execute_process(COMMAND [==[${Python_EXECUTABLE}]==] [==[${PROJECT_SOURCE_DIR}/scripts/bundle_libraries.py]==]
    \"\${CMAKE_INSTALL_PREFIX}\" --patchelf [==[${KERNWAY_PATCHELF}]==] --compiled-in \${compiled_in}
    COMMAND_ERROR_IS_FATAL ANY)")
