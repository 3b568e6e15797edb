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
