# What programs link. It tells kw::Module where this copy of Kernway keeps its compiler.
add_library(kernway_library INTERFACE)
add_library(Kernway::kernway ALIAS kernway_library)
set_target_properties(kernway_library PROPERTIES EXPORT_NAME kernway)
target_link_libraries(kernway_library INTERFACE kernway_grains)
target_compile_definitions(kernway_library INTERFACE
  "$<BUILD_INTERFACE:KW_DETAIL_COMPILER=\"$<TARGET_FILE:Kernway::compiler>\">")

# What the command and the Python extension link. They find the helper programs from their own place, so they name no
# build tree, and ccache can share their objects between trees.
add_library(kernway_movable INTERFACE)
get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(NOT multi_config AND CMAKE_INSTALL_BINDIR STREQUAL "bin" AND CMAKE_INSTALL_LIBEXECDIR STREQUAL "libexec")
  set(kernway_build_is_laid_out ON)
  target_link_libraries(kernway_movable INTERFACE kernway_grains)
  add_dependencies(kernway_movable kernway_library)
else()
  # The build tree is not laid out like the installation.
  target_link_libraries(kernway_movable INTERFACE kernway_library)
endif()
