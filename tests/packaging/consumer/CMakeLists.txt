# An outside project that uses kernway_add_kernels in many ways at once. Its old policies are deliberate.
cmake_minimum_required(VERSION 3.16)
project(Consumer LANGUAGES CXX)

find_package(Kernway 0.1 REQUIRED)

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE settings)
target_compile_definitions(settings INTERFACE "INHERITED=${INHERITED}" "WORDS=\"a b\"")
target_compile_options(settings INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-DFROM_OPTION=5>" -Wall -Wextra -Werror)
target_compile_features(settings INTERFACE cxx_std_23)

add_subdirectory(scaling)
kernway_add_kernels(scaling offset.hpp INSTANTIATE "offset<short, 3>" MATH fast UNCHECKED)

add_custom_command(OUTPUT generated.hpp
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/generated.hpp.in generated.hpp VERBATIM)

add_executable(app generated.hpp)
kernway_add_kernels(app a/kernels.hpp b/kernels.hpp MATH strict)
add_subdirectory(elsewhere)
# These come after the calls on purpose.
target_sources(app PRIVATE main.cpp)
target_include_directories(app PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(app PRIVATE settings scaling)

add_executable(forgetful EXCLUDE_FROM_ALL forgetful.cpp)
target_link_libraries(forgetful PRIVATE Kernway::kernway)

# One file holds both the kernel and its launch. The host links nothing of Kernway's.
add_library(plugin MODULE EXCLUDE_FROM_ALL plugin.cpp)
kernway_add_kernels(plugin plugin.cpp)
target_link_libraries(plugin PRIVATE Kernway::kernway)
add_executable(plugin_host EXCLUDE_FROM_ALL plugin_host.cpp)
target_link_libraries(plugin_host PRIVATE ${CMAKE_DL_LIBS})

add_executable(on_toy EXCLUDE_FROM_ALL on_toy.cpp)
kernway_add_kernels(on_toy on_toy.cpp)
target_link_libraries(on_toy PRIVATE Kernway::kernway)

add_executable(query EXCLUDE_FROM_ALL query.cpp)
kernway_add_kernels(query query.cpp)
target_link_libraries(query PRIVATE Kernway::kernway)
