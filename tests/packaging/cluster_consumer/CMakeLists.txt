cmake_minimum_required(VERSION 3.25)
project(ClusterConsumer CXX)

find_package(Kernway REQUIRED ${WANTED} cluster)
if(Kernway_cluster_FOUND)
  add_executable(app main.cpp)
  kernway_add_kernels(app main.cpp)
  target_link_libraries(app PRIVATE Kernway::cluster)
endif()
