# The first python3 on PATH may be one, such as pyenv's, that does not see Debian's modules.
function(kernway_has_test_modules result python)
  execute_process(COMMAND ${python} -c "import numpy, PIL, prometheus_client, pytest" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(KERNWAY_TEST_PYTHON python3 VALIDATOR kernway_has_test_modules)

function(kernway_add_pytest name label)
  if(KERNWAY_TEST_PYTHON)
    add_test(NAME cli.${name} COMMAND ${KERNWAY_TEST_PYTHON} -B -m pytest -q -rs test_${name}.py
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  else()
    add_test(NAME cli.${name} COMMAND sh -c "echo 'needs a python3 with NumPy, Pillow, prometheus_client and pytest'; exit 1")
  endif()
  set_tests_properties(cli.${name} PROPERTIES
    LABELS ${label} TIMEOUT 900 ENVIRONMENT KERNWAY_BUILD=${PROJECT_BINARY_DIR})
endfunction()

# The tests labelled cli-data also run under the sanitizers.
kernway_add_pytest(npy cli-data)
kernway_add_pytest(structs cli-data)
kernway_add_pytest(arguments cli)
kernway_add_pytest(commands cli)
kernway_add_pytest(devices cli)
kernway_add_pytest(explain cli)
kernway_add_pytest(faults cli)
kernway_add_pytest(options cli)
kernway_add_pytest(output cli)
kernway_add_pytest(plugins cli)
kernway_add_pytest(reset cli)
kernway_add_pytest(resources cli)
kernway_add_pytest(verify cli)

if(KERNWAY_BUILD_EXAMPLES)
  kernway_add_pytest(examples cli)
  kernway_add_pytest(source_lines cli)
endif()
