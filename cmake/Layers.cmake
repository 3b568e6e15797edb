function(kernway_compile_as_layer target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF)
  # Most files are small beside the headers that they share.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# Declares the static library kernway_NAME for one folder of src/.
function(kernway_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;USES")
  add_library(kernway_${name} STATIC ${layer_SOURCES})
  target_link_libraries(kernway_${name} PUBLIC ${layer_USES})
  kernway_compile_as_layer(kernway_${name})
endfunction()

# Builds a layer as one unity file for each of its folders.
function(kernway_unite_by_folder name)
  set_target_properties(kernway_${name} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources kernway_${name} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${name}_${folder}")
  endforeach()
endfunction()
