find_path(KERNWAY_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
mark_as_advanced(KERNWAY_XXHASH_INCLUDE_DIR)

kernway_add_layer(base
  SOURCES
    cache.cpp cache_folder.cpp cache_settings.cpp files.cpp hash.cpp inputs.cpp process.cpp shared_library.cpp)
target_include_directories(kernway_base SYSTEM PRIVATE "${KERNWAY_XXHASH_INCLUDE_DIR}")
target_link_libraries(kernway_base PRIVATE ${CMAKE_DL_LIBS})
