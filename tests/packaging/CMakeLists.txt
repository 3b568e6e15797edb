if(KERNWAY_INSTALL)
  set(environment "KERNWAY_BUILD=${PROJECT_BINARY_DIR}" "CMAKE=${CMAKE_COMMAND}" "CXX=${CMAKE_CXX_COMPILER}"
    "CXXFLAGS=${CMAKE_CXX_FLAGS}")
  add_test(NAME packaging COMMAND ${KERNWAY_PYTEST} -q --tb=short ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(packaging PROPERTIES LABELS packaging COST 100 ENVIRONMENT "${environment}")
endif()
