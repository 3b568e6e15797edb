add_executable(kernway_runtime_tests
  base_test.cpp
  buffer_test.cpp
  failure_test.cpp
  launch_test.cpp
  module_test.cpp
  process_test.cpp
  provider_test.cpp)
# Each case of process_test.cpp needs a process of its own.
add_executable(kernway_runtime_scenarios scenarios.cpp)
add_dependencies(kernway_runtime_tests kernway_runtime_scenarios)

add_library(kernway_runtime_test_kernels STATIC)
kernway_add_kernels(kernway_runtime_test_kernels kernels.hpp MATH strict)
target_link_libraries(kernway_runtime_test_kernels PUBLIC Kernway::kernway)
target_compile_options(kernway_runtime_test_kernels PUBLIC -Wall -Wextra)

target_link_libraries(kernway_runtime_scenarios PRIVATE kernway_runtime_test_kernels)
target_link_libraries(kernway_runtime_tests PRIVATE kernway_runtime_test_kernels GTest::gtest_main)
target_include_directories(kernway_runtime_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(kernway_runtime_tests PRIVATE
  "SCENARIOS=\"$<TARGET_FILE:kernway_runtime_scenarios>\"")

add_test(NAME runtime COMMAND kernway_runtime_tests)
set_tests_properties(runtime PROPERTIES LABELS runtime TIMEOUT 600)
# One thread has no workers, and seven make the threads contend on any machine.
foreach(threads 1 7)
  add_test(NAME runtime.threads_${threads}
    COMMAND kernway_runtime_tests --gtest_filter=Buffer*:Launch*:Failure*:Threads*)
  set_tests_properties(runtime.threads_${threads} PROPERTIES
    LABELS runtime TIMEOUT 600 ENVIRONMENT KERNWAY_THREADS=${threads})
endforeach()
