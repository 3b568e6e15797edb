# Apart from the rest of the layer, so that the store's tests build without gRPC.
add_library(kernway_postgres OBJECT
  connection.cpp
  directory.cpp
  format.cpp
  owned_shard.cpp
  pages.cpp
  shard_store.cpp
  types.cpp)
kernway_compile_as_layer(kernway_postgres)
target_link_libraries(kernway_postgres PUBLIC PostgreSQL::PostgreSQL PRIVATE kernway_grains)
