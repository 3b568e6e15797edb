add_executable(kernway_cluster_tests all_tests.cpp ../support/tsan_suppressions.cpp)
kernway_add_kernels(kernway_cluster_tests relays.hpp)
target_link_libraries(kernway_cluster_tests PRIVATE Kernway::cluster GTest::gtest_main)
target_include_directories(kernway_cluster_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(kernway_cluster_tests PRIVATE -UNDEBUG -Wall -Wextra -Wno-missing-field-initializers)

add_test(NAME cluster.protocol COMMAND ${PROJECT_SOURCE_DIR}/examples/common/local_postgres.py
  $<TARGET_FILE:kernway_cluster_tests> --gtest_brief=1)
set_tests_properties(cluster.protocol PROPERTIES LABELS runtime TIMEOUT 600)
