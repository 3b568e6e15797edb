kernway_add_layer(image SOURCES image.cpp instruction_set.cpp USES kernway_base)
