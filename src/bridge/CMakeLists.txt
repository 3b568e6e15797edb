kernway_add_layer(bridge
  SOURCES
    validation.cpp
  USES kernway_runtime)
target_link_libraries(kernway_bridge PRIVATE Threads::Threads)

# One unity file for each folder.
set_target_properties(kernway_bridge PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources kernway_bridge SOURCES)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP "bridge_${folder}")
endforeach()

# What programs link. It tells kw::Module where this copy of Kernway keeps its compiler.
add_library(kernway_library INTERFACE)
add_library(Kernway::kernway ALIAS kernway_library)
set_target_properties(kernway_library PROPERTIES EXPORT_NAME kernway)
target_link_libraries(kernway_library INTERFACE kernway_bridge)
target_compile_definitions(kernway_library INTERFACE
  "$<BUILD_INTERFACE:KW_DETAIL_COMPILER=\"$<TARGET_FILE:Kernway::compiler>\">")
