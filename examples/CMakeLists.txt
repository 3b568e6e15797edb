find_package(PkgConfig REQUIRED)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)

add_custom_target(kernway_examples)

function(kernway_add_example example file_with_kernels)
  set(target kernway_example_${example})
  add_executable(${target} ${example}/main.cpp)
  kernway_add_kernels(${target} ${example}/${file_with_kernels})
  target_link_libraries(${target} PRIVATE Kernway::kernway ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${example})
  add_dependencies(kernway_examples ${target})
endfunction()

kernway_add_example(saxpy kernels.hpp)
kernway_add_example(paint kernels.hpp PkgConfig::stb)
kernway_add_example(scoring_service kernels.hpp)
kernway_add_example(pagerank main.cpp)

if(TARGET kernway_npy)
  kernway_add_example(top_groups main.cpp kernway_npy)
  target_include_directories(kernway_example_top_groups PRIVATE ${PROJECT_SOURCE_DIR}/src)
endif()
