kernway_add_layer(image SOURCES bundle.cpp image.cpp instruction_set.cpp USES kernway_base)
