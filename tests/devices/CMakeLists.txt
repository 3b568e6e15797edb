# The tests of the command line load it too.
add_library(kernway_fake_provider MODULE fake_provider.cpp)
target_link_libraries(kernway_fake_provider PRIVATE Kernway::plugin)
target_include_directories(kernway_fake_provider PRIVATE ${PROJECT_SOURCE_DIR}/examples/provider)
target_compile_options(kernway_fake_provider PRIVATE -Wall -Wextra -Wno-missing-field-initializers)

add_executable(kernway_devices_tests selection_test.cpp verify_test.cpp)
kernway_add_kernels(kernway_devices_tests kernels.hpp)
kernway_add_kernels(kernway_devices_tests strict_kernels.hpp MATH strict)
target_link_libraries(kernway_devices_tests PRIVATE Kernway::kernway GTest::gtest_main)
target_include_directories(kernway_devices_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(kernway_devices_tests PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_compile_definitions(kernway_devices_tests PRIVATE
  "FAKE_PROVIDER=\"$<TARGET_FILE:kernway_fake_provider>\"" "TEST_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}\"")
set_target_properties(kernway_devices_tests PROPERTIES UNITY_BUILD ON)
add_dependencies(kernway_devices_tests kernway_fake_provider)

add_test(NAME devices COMMAND kernway_devices_tests)
set_tests_properties(devices PROPERTIES LABELS devices TIMEOUT 300)
