add_executable(kernway_bridge_tests
  ../runtime/mock_device.cpp
  batcher_test.cpp
  faults_test.cpp
  isolation_test.cpp
  loading_test.cpp
  options_test.cpp
  pipeline_test.cpp
  recovery_test.cpp
  reopening_test.cpp
  reset_test.cpp
  routing_test.cpp
  schedule_test.cpp
  stream_test.cpp
  telemetry_test.cpp
  timeout_test.cpp
  worker_death_test.cpp
  borrowing_test.cpp)
kernway_add_kernels(kernway_bridge_tests batching_kernels.hpp endless_kernels.hpp kernels.hpp MATH strict)
kernway_add_kernels(kernway_bridge_tests unchecked_kernels.hpp UNCHECKED)
add_dependencies(kernway_bridge_tests kernway_fake_provider)
set_property(SOURCE isolation_test.cpp PROPERTY COMPILE_DEFINITIONS "FAKE_PROVIDER=\"$<TARGET_FILE:kernway_fake_provider>\"")
target_link_libraries(kernway_bridge_tests PRIVATE Kernway::kernway GTest::gtest_main)
target_include_directories(kernway_bridge_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(kernway_bridge_tests PRIVATE -UNDEBUG -Wall -Wextra -Wno-missing-field-initializers)
set_target_properties(kernway_bridge_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)

# Suites named Drivers* need two PoCL devices and the CUDA test driver. The others need only the CPU, and also run under
# the sanitizers.
add_test(NAME bridge COMMAND kernway_bridge_tests --gtest_filter=-Drivers*)
set_tests_properties(bridge PROPERTIES LABELS runtime TIMEOUT 600)

kernway_add_opencl_test(bridge KERNWAY_POCL_ICD kernway_bridge_tests --gtest_filter=Drivers*)
set_property(TEST opencl.bridge APPEND PROPERTY ENVIRONMENT POCL_WORK_GROUP_SPECIALIZATION=0)
set_property(TEST opencl.bridge PROPERTY ENVIRONMENT_MODIFICATION
  LD_LIBRARY_PATH=path_list_prepend:${KERNWAY_TEST_DRIVER_FOLDER})

target_sources(kernway_bridge_tests PRIVATE ../support/tsan_suppressions.cpp)
set_source_files_properties(../support/tsan_suppressions.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
