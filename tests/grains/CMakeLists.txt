add_subdirectory(store)

add_executable(kernway_grain_tests
  silo_test.cpp)
kernway_add_kernels(kernway_grain_tests grains.hpp)
target_link_libraries(kernway_grain_tests PRIVATE Kernway::kernway GTest::gtest_main GTest::gmock)
target_include_directories(kernway_grain_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(kernway_grain_tests PRIVATE -UNDEBUG -Wall -Wextra -Wno-missing-field-initializers)
set_target_properties(kernway_grain_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_test(NAME grains COMMAND kernway_grain_tests --gtest_brief=1 --gtest_filter=-Drivers*)
set_tests_properties(grains PROPERTIES LABELS runtime TIMEOUT 600)
