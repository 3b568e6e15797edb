# Lays out the build tree like an installation, and installs the programs, the library and its CMake package.

set(compiler_folder "${PROJECT_BINARY_DIR}/libexec/kernway")
if(TARGET kernway_compiler)
  set_target_properties(kernway_compiler PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${compiler_folder}"
    INSTALL_RPATH_USE_LINK_PATH ON)
  # A program that uses kw::Module needs the compiler, although it does not link it.
  add_dependencies(kernway_library kernway_compiler)
elseif(KERNWAY_PREBUILT_COMPILER)
  file(MAKE_DIRECTORY "${compiler_folder}")
  if(NOT KERNWAY_PREBUILT_COMPILER PATH_EQUAL "${compiler_folder}/kernway-compiler")
    file(CREATE_LINK "${KERNWAY_PREBUILT_COMPILER}" "${compiler_folder}/kernway-compiler" SYMBOLIC)
  endif()
endif()

set_target_properties(kernway_worker PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${compiler_folder}"
  INSTALL_RPATH_USE_LINK_PATH ON)
# Tells the programs of this build where the worker is. It is an object, so no installed library names this tree.
file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/worker_path_$<CONFIG>.c"
  CONTENT "__attribute__((weak)) const char kw_detail_worker[] = \"$<TARGET_FILE:kernway_worker>\";\n")
add_library(kernway_worker_path OBJECT "${PROJECT_BINARY_DIR}/worker_path_$<CONFIG>.c")
set_target_properties(kernway_worker_path PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(kernway_library INTERFACE $<BUILD_INTERFACE:$<TARGET_OBJECTS:kernway_worker_path>>)
add_dependencies(kernway_library kernway_worker kernway_worker_path)

if(NOT KERNWAY_INSTALL)
  return()
endif()

if(TARGET kernway_compiler)
  install(TARGETS kernway_compiler DESTINATION "${KERNWAY_COMPILER_DESTINATION}")
  install(DIRECTORY "${compiler_folder}/precompiled" DESTINATION "${KERNWAY_COMPILER_DESTINATION}")
elseif(KERNWAY_PREBUILT_COMPILER)
  file(REAL_PATH "${KERNWAY_PREBUILT_COMPILER}" prebuilt_compiler)
  install(PROGRAMS "${prebuilt_compiler}" DESTINATION "${KERNWAY_COMPILER_DESTINATION}" RENAME kernway-compiler)
endif()
install(TARGETS kernway_worker DESTINATION "${KERNWAY_COMPILER_DESTINATION}")
if(TARGET kernway_cli)
  install(TARGETS kernway_cli)
endif()
if(TARGET kernway_cluster)
  install(FILES "${PROJECT_SOURCE_DIR}/src/cluster/silo.proto" DESTINATION "${CMAKE_INSTALL_DATADIR}/kernway")
  if(TARGET kernway_silo)
    install(TARGETS kernway_silo DESTINATION "${KERNWAY_COMPILER_DESTINATION}")
  endif()
endif()

install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/kernway" TYPE INCLUDE)
if(KERNWAY_WHEEL)
  include("${CMAKE_CURRENT_LIST_DIR}/InstallWheel.cmake")
  return()
endif()

install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" TYPE DOC)
install(TARGETS kernway_library kernway_plugin kernway_grains kernway_query kernway_algorithms kernway_bridge
  kernway_runtime kernway_providers kernway_printer kernway_passes kernway_image kernway_ir kernway_base
  kernway_platform
  EXPORT KernwayTargets
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")

include(CMakePackageConfigHelpers)
set(package_destination "${CMAKE_INSTALL_LIBDIR}/cmake/Kernway")
set(package_folder "${PROJECT_BINARY_DIR}/package")
configure_package_config_file("${CMAKE_CURRENT_LIST_DIR}/KernwayConfig.cmake.in"
  "${package_folder}/KernwayConfig.cmake"
  INSTALL_DESTINATION "${package_destination}"
  PATH_VARS KERNWAY_COMPILER_DESTINATION KERNWAY_PLUGIN_DESTINATION
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file("${package_folder}/KernwayConfigVersion.cmake" COMPATIBILITY SameMinorVersion)
install(EXPORT KernwayTargets NAMESPACE Kernway:: DESTINATION "${package_destination}")
install(
  FILES
    "${package_folder}/KernwayConfig.cmake"
    "${package_folder}/KernwayConfigVersion.cmake"
    "${CMAKE_CURRENT_LIST_DIR}/KernwayAddKernels.cmake"
    "${CMAKE_CURRENT_LIST_DIR}/KernwayDependencies.cmake"
    "${CMAKE_CURRENT_LIST_DIR}/KernwayRunCompiler.cmake"
  DESTINATION "${package_destination}")

# An export of its own, which only projects that ask for it read.
if(TARGET kernway_cluster)
  install(TARGETS kernway_cluster EXPORT KernwayClusterTargets)
  install(EXPORT KernwayClusterTargets NAMESPACE Kernway:: DESTINATION "${package_destination}")
  install(FILES "${CMAKE_CURRENT_LIST_DIR}/KernwayClusterDependencies.cmake" DESTINATION "${package_destination}")
endif()

if(PROJECT_IS_TOP_LEVEL AND LINUX)
  include("${CMAKE_CURRENT_LIST_DIR}/Debian.cmake")
endif()
