# Before project(), when pip builds the wheel. It compiles exactly as the `release` preset does, so that the two share
# their objects through ccache.
set(KERNWAY_WHEEL ON)
set(KERNWAY_SELF_CONTAINED ${CMAKE_HOST_LINUX})
set(KERNWAY_BUILD_PYTHON ON CACHE BOOL "")
set(KERNWAY_BUILD_EXAMPLES OFF CACHE BOOL "")
set(KERNWAY_BUILD_TESTS OFF CACHE BOOL "")
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "")

find_program(KERNWAY_CCACHE ccache)
if(KERNWAY_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${CMAKE_CURRENT_SOURCE_DIR}" CCACHE_NOHASHDIR=1 "${KERNWAY_CCACHE}"
    CACHE STRING "")
endif()

# pip cannot install Debian's packages, and its user may have no checkout. Their contents may come from elsewhere, so
# this only warns.
function(kernway_name_missing_packages)
  file(READ "${CMAKE_CURRENT_SOURCE_DIR}/scripts/packages/build.txt" list)
  string(REGEX REPLACE "# The examples.*|#[^\n]*" "" list "${list}")
  string(REGEX MATCHALL "[^ \n]+" packages "${list}")
  list(FILTER packages EXCLUDE REGEX "^(ccache|cmake|git|make|ninja-build|python3-.*)$")
  if(NOT EXISTS "${Python_INCLUDE_DIR}/Python.h")
    list(APPEND packages python3-dev)
  endif()
  execute_process(COMMAND dpkg-query --show "--showformat=\${Package}=\${db:Status-Status} " ${packages}
    OUTPUT_VARIABLE states ERROR_QUIET)
  set(missing "")
  foreach(package IN LISTS packages)
    string(FIND " ${states}" " ${package}=installed" position)
    if(position EQUAL -1)
      string(APPEND missing " ${package}")
    endif()
  endforeach()
  if(missing)
    message(WARNING "Kernway's build needs packages that are not installed. As root, run:\n  apt-get install${missing}")
  endif()
endfunction()

if(EXISTS /etc/debian_version)
  kernway_name_missing_packages()
endif()
