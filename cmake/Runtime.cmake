# What the runtime, and the kernels of this build, need before any folder is added.
include(${CMAKE_CURRENT_LIST_DIR}/KernwayDependencies.cmake)
if(kernway_dependency_error)
  message(FATAL_ERROR "${kernway_dependency_error}")
endif()
find_path(KERNWAY_SLEEF_INCLUDE_DIR sleef.h REQUIRED)
mark_as_advanced(KERNWAY_SLEEF_INCLUDE_DIR)
target_include_directories(Kernway::sleef INTERFACE "${KERNWAY_SLEEF_INCLUDE_DIR}")

include(${CMAKE_CURRENT_LIST_DIR}/KernwayAddKernels.cmake)

set(KERNWAY_COMPILER_DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/kernway")
set(KERNWAY_PLUGIN_DESTINATION "${CMAKE_INSTALL_LIBDIR}/kernway/providers")

# What a provider plug-in links: headers alone.
add_library(kernway_plugin INTERFACE)
add_library(Kernway::plugin ALIAS kernway_plugin)
set_target_properties(kernway_plugin PROPERTIES EXPORT_NAME plugin)
target_compile_features(kernway_plugin INTERFACE cxx_std_20)
target_include_directories(kernway_plugin INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
