add_library(scaling STATIC)
target_link_libraries(scaling PUBLIC Kernway::kernway)
