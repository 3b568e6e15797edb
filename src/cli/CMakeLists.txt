find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# Examples read and write .npy files too.
kernway_add_layer(npy SOURCES dtype.cpp mapping.cpp npy.cpp output.cpp python_literal.cpp repack.cpp shape.cpp
  USES kernway_ir)
# What the command shares with the helper program of `kernway silo`.
kernway_add_layer(program SOURCES device_names.cpp numbers.cpp print.cpp program.cpp settings.cpp
  USES kernway_npy kernway_bridge)

# `folder` is where it will be installed.
function(kernway_add_program target folder)
  add_executable(${target} ${ARGN})
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE kernway_program kernway_movable fmt::fmt CLI11::CLI11)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  cmake_path(ABSOLUTE_PATH KERNWAY_PLUGIN_DESTINATION BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE plugins)
  cmake_path(RELATIVE_PATH plugins BASE_DIRECTORY "${folder}")
  target_compile_definitions(${target} PRIVATE "KERNWAY_PLUGIN_FOLDER_FROM_COMMAND=\"${plugins}\"")
  add_dependencies(${target} Kernway::compiler)
endfunction()

kernway_add_program(kernway_cli "${CMAKE_INSTALL_FULL_BINDIR}"
  binding.cpp command_line.cpp compile.cpp devices.cpp main.cpp run.cpp signals.cpp
  cache.cpp check.cpp itinerary.cpp job.cpp json.cpp list.cpp reset.cpp stream.cpp verify.cpp)
target_link_libraries(kernway_cli PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(kernway_cli PROPERTIES OUTPUT_NAME kernway RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS KERNWAY_VERSION="${PROJECT_VERSION}")
# Optimising these header-only libraries takes long and speeds up nothing that a user would notice.
set_source_files_properties(command_line.cpp json.cpp PROPERTIES COMPILE_OPTIONS -O0)

set(silo_path "")
if(TARGET kernway_cluster)
  kernway_add_program(kernway_silo "${KERNWAY_COMPILER_DESTINATION}"
    silo/command_line.cpp silo/grain_files.cpp silo/main.cpp silo/stopping.cpp)
  target_link_libraries(kernway_silo PRIVATE kernway_cluster)
  target_compile_options(kernway_silo PRIVATE -O0)
  set_target_properties(kernway_silo PROPERTIES OUTPUT_NAME kernway-silo
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/kernway" INSTALL_RPATH_USE_LINK_PATH ON)
  if(NOT kernway_build_is_laid_out)
    set(silo_path "$<TARGET_FILE:kernway_silo>")
  endif()
else()
  # So that `make build` can name it.
  add_custom_target(kernway_silo)
endif()
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS
  "KERNWAY_HAS_CLUSTER=$<TARGET_EXISTS:kernway_cluster>" "KERNWAY_SILO_PATH=\"${silo_path}\"")
