find_library(KERNWAY_MPFR_LIBRARY mpfr REQUIRED DOC "MPFR, an oracle of the accuracy tool")

add_executable(kernway_accuracy main.cpp)
target_link_libraries(kernway_accuracy PRIVATE Kernway::kernway fmt::fmt ${KERNWAY_MPFR_LIBRARY})
target_include_directories(kernway_accuracy PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(kernway_accuracy PRIVATE KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels.hpp")
target_compile_options(kernway_accuracy PRIVATE -O1 -ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers)
add_dependencies(kernway_accuracy Kernway::compiler)
set_target_properties(kernway_accuracy PROPERTIES
  OUTPUT_NAME kernway-accuracy RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_test(NAME accuracy COMMAND kernway_accuracy --samples=20000)
set_tests_properties(accuracy PROPERTIES LABELS conformance)

add_test(NAME accuracy.inline COMMAND Kernway::compiler compile ${CMAKE_CURRENT_SOURCE_DIR}/inline_only.hpp --emit asm
  --isa sse4 --isa avx2 --isa avx512 --isa neon)
set_tests_properties(accuracy.inline PROPERTIES LABELS compiler FAIL_REGULAR_EXPRESSION "\t(callq|bl)\t[A-Za-z]")
