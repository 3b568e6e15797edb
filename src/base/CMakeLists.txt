kernway_add_layer(base SOURCES files.cpp process.cpp)
