add_executable(kernway_runtime_tests
  base_test.cpp
  borrowing_test.cpp
  buffer_test.cpp
  failure_test.cpp
  launch_test.cpp
  mock_device.cpp
  mock_test.cpp
  model_test.cpp
  module_test.cpp
  process_test.cpp
  provider_test.cpp
  queue_test.cpp)
if(NOT APPLE)
  target_sources(kernway_runtime_tests PRIVATE cgroup_test.cpp)
endif()
# Each case of process_test.cpp needs a process of its own.
add_executable(kernway_runtime_scenarios scenarios.cpp)
add_dependencies(kernway_runtime_tests kernway_runtime_scenarios)

add_library(kernway_runtime_test_kernels STATIC)
kernway_add_kernels(kernway_runtime_test_kernels kernels.hpp MATH strict)
target_link_libraries(kernway_runtime_test_kernels PUBLIC Kernway::kernway)
target_compile_options(kernway_runtime_test_kernels PUBLIC -Wall -Wextra -Wno-missing-field-initializers)

target_link_libraries(kernway_runtime_scenarios PRIVATE kernway_runtime_test_kernels)
target_link_libraries(kernway_runtime_tests PRIVATE kernway_runtime_test_kernels GTest::gtest_main)
target_include_directories(kernway_runtime_test_kernels INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(kernway_runtime_tests PRIVATE
  "SCENARIOS=\"$<TARGET_FILE:kernway_runtime_scenarios>\"")

set_target_properties(kernway_runtime_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_test(NAME runtime COMMAND kernway_runtime_tests)
set_tests_properties(runtime PROPERTIES LABELS runtime TIMEOUT 600)

# These and Launch run on the device that KERNWAY_TEST_DEVICE names, and need no compiler and no other file.
set(memory_suites Buffer.*:View.*:Queue.*:Sequence.*:Memory.*:Failure.*:Threads.*:Model.*)

# One thread has no workers, and seven make the threads contend on any machine.
foreach(threads 1 7)
  add_test(NAME runtime.threads_${threads}
    COMMAND kernway_runtime_tests --gtest_filter=Buffer.*:Queue.*:Failure.*:Threads.*:Launch.*:Cpu*)
  set_tests_properties(runtime.threads_${threads} PROPERTIES
    LABELS runtime TIMEOUT 600 ENVIRONMENT KERNWAY_THREADS=${threads})
endforeach()

add_test(NAME runtime.mock COMMAND kernway_runtime_tests --gtest_filter=View.*:Queue.*:Sequence.*:Memory.*:Failure.*)
set_tests_properties(runtime.mock PROPERTIES LABELS runtime TIMEOUT 600 ENVIRONMENT KERNWAY_TEST_DEVICE=mock)

add_test(NAME runtime.isolated COMMAND kernway_runtime_tests --gtest_filter=${memory_suites}:Launch.*:Lifetime.*)
set_tests_properties(runtime.isolated PROPERTIES
  LABELS runtime TIMEOUT 600 ENVIRONMENT KERNWAY_TEST_DEVICE=isolated-cpu)

add_cuda_test(runtime kernway_runtime_tests --gtest_filter=${memory_suites}:Lifetime.*)

kernway_add_opencl_test(runtime KERNWAY_POCL_ICD ${CMAKE_COMMAND} -E env KERNWAY_TEST_DEVICE=opencl
  $<TARGET_FILE:kernway_runtime_tests> --gtest_filter=${memory_suites}:Lifetime.*)

# The runs above have compiled their kernels.
set(in_a_worker $<TARGET_FILE:kernway_runtime_tests> --gtest_filter=Queue.*:Sequence.*:Failure.*)
add_cuda_test(runtime-isolated ${CMAKE_COMMAND} -E env KERNWAY_TEST_DEVICE=isolated-cuda ${in_a_worker})
set_tests_properties(cuda.runtime-isolated PROPERTIES DEPENDS cuda.runtime)
kernway_add_opencl_test(runtime-isolated KERNWAY_POCL_ICD
  ${CMAKE_COMMAND} -E env KERNWAY_TEST_DEVICE=isolated-opencl ${in_a_worker})
set_tests_properties(opencl.runtime-isolated PROPERTIES DEPENDS opencl.runtime)
