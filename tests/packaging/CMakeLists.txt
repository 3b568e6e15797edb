if(NOT KERNWAY_INSTALL)
  return()
endif()

function(add_packaging_test name file cost)
  add_test(NAME ${name} COMMAND ${KERNWAY_PYTEST} -q -rs --tb=short ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set(environment "KERNWAY_BUILD=${PROJECT_BINARY_DIR}" "CXX=${CMAKE_CXX_COMPILER}" "CXXFLAGS=${CMAKE_CXX_FLAGS}"
    "KERNWAY_HAS_CLUSTER=$<TARGET_EXISTS:kernway_cluster>" ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS packaging COST ${cost} ENVIRONMENT "${environment}")
endfunction()

add_packaging_test(packaging test_package.py 100 "CMAKE=${CMAKE_COMMAND}")

# pip's builds are quick only where ccache has this build's objects.
if(LINUX AND CMAKE_BUILD_TYPE STREQUAL "Release" AND TARGET kernway_compiler AND TARGET kernway_cli)
  add_packaging_test(packaging.deb test_deb.py 10 "CPACK=${CMAKE_CPACK_COMMAND}")
  if(KERNWAY_BUILD_PYTHON)
    add_packaging_test(packaging.wheel test_wheel.py 200 "KERNWAY_PYTHON=${Python_EXECUTABLE}")
  endif()
endif()
