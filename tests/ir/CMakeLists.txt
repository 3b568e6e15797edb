add_executable(kernway_ir_tests ir_test.cpp)
target_link_libraries(kernway_ir_tests PRIVATE kernway_ir kernway_image GTest::gtest_main)
target_include_directories(kernway_ir_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(kernway_ir_tests PRIVATE
  "COMPILER=\"$<TARGET_FILE:Kernway::compiler>\"" "KERNELS=\"${CMAKE_CURRENT_SOURCE_DIR}/kernels.hpp\"")
add_dependencies(kernway_ir_tests Kernway::compiler)

add_test(NAME ir COMMAND kernway_ir_tests)
set_tests_properties(ir PROPERTIES LABELS compiler)
