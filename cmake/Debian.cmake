# The .deb that `make deb` packs.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME kernway)
set(CPACK_PACKAGE_CONTACT "Kernway maintainers <maintainers@kernway.invalid>" CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "C++ compute kernels for CPUs and GPUs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Kernway runs a kernel, written once as a C++20 function or in CUDA, on the
CPU's vector units or on CUDA and OpenCL devices, with every index checked.
This package has the command, the compiler, the libraries and their headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
# Naming the component leaves alone the manifest of a real installation from this build.
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR}" ${PROJECT_NAME} Unspecified /)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/DebianPolicy.cmake")

# dpkg finds the shared libraries. These are the headers that kernels include, and what the CMake package looks for.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
string(JOIN ", " CPACK_DEBIAN_PACKAGE_DEPENDS libclang-common-19-dev "libstdc++-12-dev | libstdc++-dev" libc6-dev
  libfmt-dev libsleef-dev libtomlplusplus-dev prometheus-cpp-dev libsqlite3-dev)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake (>= 3.25), g++")
# Those from libgrpc++-dev on are for programs that link Kernway::cluster.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_SUGGESTS ocl-icd-libopencl1 libclblast1 libopenblas0
  libgrpc++-dev libprotobuf-dev libpq-dev libssl-dev libmicrohttpd-dev pkgconf)
include(CPack)
