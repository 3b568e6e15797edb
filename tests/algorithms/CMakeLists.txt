add_executable(kernway_algorithm_tests all_tests.cpp)
kernway_add_kernels(kernway_algorithm_tests all_tests.cpp)
target_link_libraries(kernway_algorithm_tests PRIVATE Kernway::kernway GTest::gtest_main GTest::gmock)
target_include_directories(kernway_algorithm_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(kernway_algorithm_tests PRIVATE -Wall -Wextra -Wno-missing-field-initializers)

# Suites named Portable* run on every provider, and those named Huge* only by hand. support.hpp reads the settings.
function(kernway_add_algorithm_test name label filter)
  add_test(NAME algorithms.${name} COMMAND kernway_algorithm_tests --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(algorithms.${name} PROPERTIES LABELS ${label} TIMEOUT 900 ENVIRONMENT "${ARGN}")
endfunction()

kernway_add_algorithm_test(chunks algorithms -Huge*)
kernway_add_algorithm_test(tiles algorithms Portable* KERNWAY_TEST_STYLE=tiles)
kernway_add_algorithm_test(faults algorithms-bridge Portable* KERNWAY_TEST_FAULT=partial)
set_tests_properties(algorithms.faults PROPERTIES DEPENDS algorithms.chunks)

set(portable kernway_algorithm_tests --gtest_brief=1 --gtest_filter=Portable*)
kernway_add_opencl_test(pocl-algorithms KERNWAY_POCL_ICD ${portable})
set_property(TEST opencl.pocl-algorithms APPEND PROPERTY
  ENVIRONMENT POCL_WORK_GROUP_SPECIALIZATION=0 POCL_WORK_GROUP_METHOD=loops KERNWAY_TEST_DEVICE=opencl)

add_cuda_test(algorithms ${portable})

# Long tests start first, so that no core idles at the end.
set_tests_properties(algorithms.chunks opencl.pocl-algorithms cuda.algorithms PROPERTIES COST 100)
