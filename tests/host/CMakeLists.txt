add_executable(kernway_host_tests host_test.cpp)
target_link_libraries(kernway_host_tests PRIVATE Kernway::kernway GTest::gtest_main)
add_test(NAME host COMMAND kernway_host_tests)
set_tests_properties(host PROPERTIES LABELS runtime)
