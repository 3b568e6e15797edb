find_package(Python REQUIRED COMPONENTS Interpreter)

# A test for each file, so that CTest can run them side by side.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" name ${file})
  add_test(NAME python.${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -rs ${file}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(python.${name} PROPERTIES LABELS python TIMEOUT 600 ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python;PYTHONPYCACHEPREFIX=${CMAKE_CURRENT_BINARY_DIR}/bytecode")
endforeach()
if(TARGET kernway_example_twins)
  set_property(TEST python.silos APPEND PROPERTY ENVIRONMENT "KERNWAY_TEST_TWINS=$<TARGET_FILE:kernway_example_twins>")
endif()
