find_package(PkgConfig REQUIRED)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)

add_custom_target(kernway_examples)

foreach(example saxpy paint scoring_service)
  set(target kernway_example_${example})
  add_executable(${target} ${example}/main.cpp)
  kernway_add_kernels(${target} ${example}/kernels.hpp)
  target_link_libraries(${target} PRIVATE Kernway::kernway)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${example})
  add_dependencies(kernway_examples ${target})
endforeach()

target_link_libraries(kernway_example_paint PRIVATE PkgConfig::stb)

if(TARGET kernway_npy)
  add_executable(kernway_example_top_groups top_groups/main.cpp)
  kernway_add_kernels(kernway_example_top_groups top_groups/main.cpp)
  target_link_libraries(kernway_example_top_groups PRIVATE Kernway::kernway kernway_npy)
  target_include_directories(kernway_example_top_groups PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(kernway_example_top_groups PROPERTIES OUTPUT_NAME top_groups)
  add_dependencies(kernway_examples kernway_example_top_groups)
endif()
