add_test(NAME compiler COMMAND ${KERNWAY_PYTEST} -q --tb=short ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(compiler PROPERTIES
  LABELS compiler ENVIRONMENT "KERNWAY_COMPILER=$<TARGET_FILE:Kernway::compiler>;CXX=${CMAKE_CXX_COMPILER}")
