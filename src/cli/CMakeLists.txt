find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# Examples read and write .npy files too.
kernway_add_layer(npy SOURCES dtype.cpp mapping.cpp npy.cpp output.cpp python_literal.cpp repack.cpp shape.cpp
  USES kernway_ir)

add_executable(kernway_cli
  binding.cpp command_line.cpp compile.cpp devices.cpp main.cpp numbers.cpp print.cpp run.cpp signals.cpp
  cache.cpp check.cpp device_names.cpp itinerary.cpp job.cpp json.cpp list.cpp reset.cpp settings.cpp stream.cpp verify.cpp)
target_compile_options(kernway_cli PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_include_directories(kernway_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(kernway_cli PRIVATE kernway_npy kernway_movable fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(kernway_cli PROPERTIES
  OUTPUT_NAME kernway RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin CXX_EXTENSIONS OFF
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS KERNWAY_VERSION="${PROJECT_VERSION}")
cmake_path(ABSOLUTE_PATH KERNWAY_PLUGIN_DESTINATION BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}"
  OUTPUT_VARIABLE plugin_folder)
cmake_path(RELATIVE_PATH plugin_folder BASE_DIRECTORY "${CMAKE_INSTALL_FULL_BINDIR}")
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS "KERNWAY_PLUGIN_FOLDER_FROM_COMMAND=\"${plugin_folder}\"")
# Optimising these header-only libraries takes long and speeds up nothing that a user would notice.
set_source_files_properties(command_line.cpp json.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_dependencies(kernway_cli Kernway::compiler)
