# A project of its own, built against an installed Kernway.
cmake_minimum_required(VERSION 3.25)
project(ToyProvider CXX)

find_package(Kernway REQUIRED)

add_library(toy MODULE toy_provider.cpp)
target_link_libraries(toy PRIVATE Kernway::plugin)
install(TARGETS toy DESTINATION "${KERNWAY_PLUGIN_DIR}")
