# What programs link. It tells kw::Module where this copy of Kernway keeps its compiler.
add_library(kernway_library INTERFACE)
add_library(Kernway::kernway ALIAS kernway_library)
set_target_properties(kernway_library PROPERTIES EXPORT_NAME kernway)
target_link_libraries(kernway_library INTERFACE kernway_grains)
target_compile_definitions(kernway_library INTERFACE
  "$<BUILD_INTERFACE:KW_DETAIL_COMPILER=\"$<TARGET_FILE:Kernway::compiler>\">")
