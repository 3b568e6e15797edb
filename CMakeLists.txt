cmake_minimum_required(VERSION 3.25)
project(Kernway VERSION 0.1.0 LANGUAGES C CXX)

include(GNUInstallDirs)
include(cmake/Layers.cmake)
include(cmake/Runtime.cmake)

set(KERNWAY_PREBUILT_COMPILER "" CACHE FILEPATH "Use this kernway-compiler instead of building one")

add_subdirectory(src/base)
add_subdirectory(src/ir)
add_subdirectory(src/image)
if(KERNWAY_PREBUILT_COMPILER)
  add_executable(Kernway::compiler IMPORTED GLOBAL)
  set_target_properties(Kernway::compiler PROPERTIES IMPORTED_LOCATION "${KERNWAY_PREBUILT_COMPILER}")
endif()
add_subdirectory(src/providers)
add_subdirectory(src/runtime)

option(KERNWAY_BUILD_CLI "Build the kernway command" ${PROJECT_IS_TOP_LEVEL})
if(KERNWAY_BUILD_CLI)
  add_subdirectory(src/cli)
endif()

option(KERNWAY_BUILD_EXAMPLES "Build Kernway's examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
if(KERNWAY_BUILD_EXAMPLES)
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
endif()

option(KERNWAY_BUILD_TESTS "Build Kernway's tests" ${PROJECT_IS_TOP_LEVEL})
if(KERNWAY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Install.cmake)
