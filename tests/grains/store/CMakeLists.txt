add_executable(kernway_store_tests conformance_test.cpp layout_test.cpp ownership_test.cpp sqlite_test.cpp)
kernway_add_kernels(kernway_store_tests layouts.hpp)
target_link_libraries(kernway_store_tests PRIVATE Kernway::kernway GTest::gtest_main SQLite::SQLite3)
target_include_directories(kernway_store_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(kernway_store_tests PRIVATE "FIXTURES=\"${CMAKE_CURRENT_SOURCE_DIR}\"")
target_compile_options(kernway_store_tests PRIVATE -UNDEBUG -Wall -Wextra -Wno-missing-field-initializers)
set_target_properties(kernway_store_tests PROPERTIES UNITY_BUILD ON)

add_test(NAME grains.store COMMAND kernway_store_tests --gtest_filter=-Postgres*:*/postgres)
set_tests_properties(grains.store PROPERTIES LABELS runtime TIMEOUT 300)

if(KERNWAY_BUILD_CLUSTER)
  find_package(PostgreSQL REQUIRED)
  target_sources(kernway_store_tests PRIVATE postgres_test.cpp)
  target_link_libraries(kernway_store_tests PRIVATE kernway_postgres)
  target_compile_definitions(kernway_store_tests PRIVATE WITH_POSTGRES)
  # The store must not depend on the server's defaults, so these are as unhelpful as can be.
  add_test(NAME grains.store.postgres COMMAND ${PROJECT_SOURCE_DIR}/examples/common/local_postgres.py
    --set synchronous_commit=off --set wal_writer_delay=10s --set default_transaction_isolation=serializable
    --set autovacuum=off $<TARGET_FILE:kernway_store_tests> --gtest_filter=Postgres*:*/postgres)
  set_tests_properties(grains.store.postgres PROPERTIES LABELS runtime TIMEOUT 300)
endif()
