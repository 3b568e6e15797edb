include(${PROJECT_SOURCE_DIR}/cmake/KernwayClusterDependencies.cmake)
find_program(KERNWAY_PROTOC protoc)
find_program(KERNWAY_GRPC_PLUGIN grpc_cpp_plugin)
if(kernway_cluster_error OR NOT KERNWAY_PROTOC OR NOT KERNWAY_GRPC_PLUGIN)
  message(FATAL_ERROR "Clusters need gRPC, its protoc plug-in, libpq and libmicrohttpd. On Debian, `make packages` "
    "installs them. To build without clusters, set -DKERNWAY_BUILD_CLUSTER=OFF.")
endif()

set(generated silo.pb.cc silo.grpc.pb.cc)
add_custom_command(OUTPUT ${generated} silo.pb.h silo.grpc.pb.h
  COMMAND "${KERNWAY_PROTOC}" "-I${CMAKE_CURRENT_SOURCE_DIR}" --cpp_out=. --grpc_out=.
    "--plugin=protoc-gen-grpc=${KERNWAY_GRPC_PLUGIN}" silo.proto
  DEPENDS silo.proto VERBATIM)

add_subdirectory(postgres)
kernway_add_layer(cluster
  SOURCES
    $<TARGET_OBJECTS:kernway_postgres>
    ${generated}
    client/client.cpp
    client/cluster.cpp
    client/grains.cpp
    client/link.cpp
    client/listener.cpp
    client/outgoing.cpp
    client/router.cpp
    endpoint.cpp
    protocol.cpp
    server/calls.cpp
    server/delivery.cpp
    server/forwarder.cpp
    server/hosted.cpp
    server/http.cpp
    server/port.cpp
    server/replies.cpp
    server/secrets.cpp
    server/server.cpp
    server/service.cpp
    server/settings.cpp
  USES kernway_grains)
add_library(Kernway::cluster ALIAS kernway_cluster)
set_target_properties(kernway_cluster PROPERTIES EXPORT_NAME cluster)
target_link_libraries(kernway_cluster PUBLIC Kernway::kernway
  PRIVATE PkgConfig::KernwayGrpc PkgConfig::KernwayHttp PostgreSQL::PostgreSQL OpenSSL::Crypto)
target_compile_definitions(kernway_cluster PRIVATE GRPC_USE_PROTO_LITE)
target_include_directories(kernway_cluster SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}" "${KERNWAY_PROMETHEUS_INCLUDE_DIR}")
