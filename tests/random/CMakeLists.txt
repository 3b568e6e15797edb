find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_library(kernway_random_main OBJECT compare.cpp)
target_link_libraries(kernway_random_main PUBLIC Kernway::kernway ${CMAKE_DL_LIBS})
add_executable(kernway_random_compare device_target.cpp)
add_executable(kernway_random_direct native_target.cpp)
target_include_directories(kernway_random_direct PRIVATE ${PROJECT_SOURCE_DIR}/src)
foreach(program IN ITEMS kernway_random_compare kernway_random_direct)
  target_link_libraries(${program} PRIVATE kernway_random_main)
  # Each oracle is a shared library, which must see this program's kw::detail::host_item.
  set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON)
endforeach()

set(run_random Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py --compiler $<TARGET_FILE:Kernway::compiler>
  --compare $<TARGET_FILE:kernway_random_compare> --direct $<TARGET_FILE:kernway_random_direct>)

add_test(NAME random COMMAND ${run_random} --count 30 --batch 5 --ways 1 --cover)
add_test(NAME random.neon COMMAND ${run_random} --neon --first 101 --count 20 --ways 0)
set_tests_properties(random random.neon PROPERTIES LABELS random SKIP_RETURN_CODE 77)

cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
add_custom_target(random-long
  COMMAND ${run_random} --first 1000 --count 3000 --ways 1 --cover --jobs ${cores}
  DEPENDS kernway_random_compare kernway_random_direct Kernway::compiler
  COMMENT "Comparing 3,000 random kernels with g++"
  USES_TERMINAL)
