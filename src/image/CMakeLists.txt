kernway_add_layer(image SOURCES image.cpp USES kernway_base)
