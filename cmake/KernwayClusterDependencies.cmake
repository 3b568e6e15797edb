# What Kernway::cluster links. Kernway's own build and the installed package both read this.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND AND NOT TARGET PkgConfig::KernwayGrpc)
  # gRPC's own CMake package would demand its plug-ins for every language.
  pkg_check_modules(KernwayGrpc QUIET IMPORTED_TARGET GLOBAL grpc++ protobuf-lite)
endif()
if(PKG_CONFIG_FOUND AND NOT TARGET PkgConfig::KernwayHttp)
  pkg_check_modules(KernwayHttp QUIET IMPORTED_TARGET GLOBAL libmicrohttpd)
endif()
find_package(OpenSSL QUIET)
find_package(PostgreSQL QUIET)

set(kernway_cluster_error "")
if(NOT TARGET PkgConfig::KernwayGrpc OR NOT TARGET PkgConfig::KernwayHttp OR NOT TARGET PostgreSQL::PostgreSQL
   OR NOT TARGET OpenSSL::Crypto)
  string(CONCAT kernway_cluster_error "Kernway::cluster needs gRPC, libpq, OpenSSL and libmicrohttpd. On Debian: "
    "apt-get install libgrpc++-dev libprotobuf-dev libpq-dev libssl-dev libmicrohttpd-dev pkgconf")
endif()
