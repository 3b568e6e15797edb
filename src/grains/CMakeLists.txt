kernway_add_layer(grains
  SOURCES
    schema.cpp
  USES kernway_query)
kernway_unite_by_folder(grains)
