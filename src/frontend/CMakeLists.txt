# All of them, since a file that is compiled at run time may be a C++ program's header too.
file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/include/kernway/*.hpp)
set(header_table "")
foreach(header IN LISTS public_headers)
  file(READ ${PROJECT_SOURCE_DIR}/include/${header} text)
  string(APPEND header_table "{\"${header}\", R\"kernway(${text})kernway\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/${header})
endforeach()
configure_file(embedded_headers.cpp.in embedded_headers.cpp @ONLY)

kernway_add_layer(frontend
  SOURCES builtins.cpp calls.cpp complex.cpp constants.cpp exports.cpp expressions.cpp frontend.cpp functions.cpp
          initializers.cpp intrinsics.cpp kernels.cpp lifetimes.cpp math_builtins.cpp memory.cpp memory_builtins.cpp
          grains.cpp opening.cpp parser.cpp precompiled.cpp
          places.cpp printf.cpp scalars.cpp signature.cpp statements.cpp types.cpp unit.cpp watched_files.cpp
          cuda_source.cpp cuda_variables.cpp held_errors.cpp lost_names.cpp prototypes.cpp toolchain.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp
  USES kernway_ir kernway_clang)
target_compile_definitions(kernway_frontend PRIVATE KERNWAY_CLANG_DRIVER="${KERNWAY_CLANG_DRIVER}")
# Reading Clang's headers takes longer than compiling any one of these files.
set_target_properties(kernway_frontend PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
