find_library(KERNWAY_OPENCL_LOADER libOpenCL.so.1)
mark_as_advanced(KERNWAY_OPENCL_LOADER)
if(NOT KERNWAY_OPENCL_LOADER OR NOT TARGET kernway_cli)
  return()
endif()

add_executable(kernway_startup_peer EXCLUDE_FROM_ALL opencl_saxpy.cpp)
target_compile_features(kernway_startup_peer PRIVATE cxx_std_20)
target_include_directories(kernway_startup_peer SYSTEM PRIVATE "${KERNWAY_OPENCL_INCLUDE_DIR}")
target_link_libraries(kernway_startup_peer PRIVATE "${KERNWAY_OPENCL_LOADER}")

add_custom_target(kernway_bench_startup
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/measure.py $<TARGET_FILE:kernway_cli> $<TARGET_FILE:kernway_startup_peer>
  USES_TERMINAL VERBATIM)
