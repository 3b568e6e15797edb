find_package(GTest REQUIRED)
include(GoogleTest)

if(KERNWAY_BUILD_CLI)
  add_subdirectory(cli)
endif()
