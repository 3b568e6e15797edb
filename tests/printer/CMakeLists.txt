add_test(NAME printer COMMAND ${KERNWAY_PYTEST} -q --tb=short -rs ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(printer PROPERTIES LABELS compiler ENVIRONMENT "KERNWAY=$<TARGET_FILE:kernway_cli>")
