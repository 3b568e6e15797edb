find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_cmake COMMAND_ERROR_IS_FATAL ANY)
# pip puts nanobind into a new folder for each build. A copy in the tree lets ccache recognise it.
cmake_path(GET nanobind_cmake PARENT_PATH nanobind_source)
file(COPY "${nanobind_source}/" DESTINATION "${CMAKE_CURRENT_BINARY_DIR}/nanobind" NO_SOURCE_PERMISSIONS)
set(nanobind_DIR "${CMAKE_CURRENT_BINARY_DIR}/nanobind/cmake")
find_package(nanobind CONFIG REQUIRED)

# Optimising for size, as nanobind would, slows every call of a kernel.
nanobind_add_module(kernway_python NB_SUPPRESS_WARNINGS NOMINSIZE
  extension.cpp
  algorithms/bindings.cpp
  arrays/bindings.cpp
  arrays/buffers.cpp
  arrays/cards.cpp
  arrays/daemons.cpp
  arrays/dlpack.cpp
  arrays/kernels.cpp
  arrays/layouts.cpp
  arrays/loans.cpp
  arrays/submissions.cpp
  arrays/values.cpp
  arrays/waiting.cpp
  arrays/work_bound.cpp
  core/batching.cpp
  core/bindings.cpp
  core/deferred.cpp
  core/devices.cpp
  core/errors.cpp
  core/jobs.cpp
  core/options.cpp
  core/reports.cpp
  core/settings.cpp
  core/sources.cpp
  core/targets.cpp
  grains/callback.cpp
  grains/grains.cpp
  grains/silo.cpp
  grains/types.cpp
  core/tracing.cpp
)
target_compile_options(kernway_python PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_compile_definitions(kernway_python PRIVATE KERNWAY_VERSION="${PROJECT_VERSION}")
target_include_directories(kernway_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(kernway_python PRIVATE kernway_movable kernway_passes fmt::fmt)
if(KERNWAY_BUILD_CLUSTER)
  target_sources(kernway_python PRIVATE grains/cluster.cpp)
  target_compile_definitions(kernway_python PRIVATE KERNWAY_HAS_CLUSTERS)
  # Without its definitions, which name the build tree.
  target_link_libraries(kernway_python PRIVATE $<LINK_ONLY:kernway_cluster>)
endif()
kernway_unite_by_folder(python)

# With PYTHONPATH at the build's python/, the package can be imported without installing it.
set(package_folder "${PROJECT_BINARY_DIR}/python/kernway")
set_target_properties(kernway_python PROPERTIES
  OUTPUT_NAME _kernway LIBRARY_OUTPUT_DIRECTORY "${package_folder}" CXX_EXTENSIONS OFF UNITY_BUILD ON)
file(MAKE_DIRECTORY "${package_folder}")
file(GLOB entries CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/python/kernway" "${PROJECT_SOURCE_DIR}/python/kernway/*")
foreach(entry IN LISTS entries)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/python/kernway/${entry}" "${package_folder}/${entry}" SYMBOLIC)
endforeach()
foreach(folder bin libexec)
  file(CREATE_LINK "../../${folder}" "${package_folder}/${folder}" SYMBOLIC)
endforeach()
