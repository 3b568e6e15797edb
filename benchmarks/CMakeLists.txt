find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(kernway_bench_openmp STATIC openmp.cpp)
target_compile_features(kernway_bench_openmp PRIVATE cxx_std_20)
target_compile_options(kernway_bench_openmp PRIVATE -O3 -march=native -fno-math-errno)
target_compile_definitions(kernway_bench_openmp
  PRIVATE COMPILER_NAME="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
target_link_libraries(kernway_bench_openmp PRIVATE OpenMP::OpenMP_CXX)
# ccache cannot tell that -march=native means something else on another machine.
set_target_properties(kernway_bench_openmp PROPERTIES CXX_COMPILER_LAUNCHER "")

add_library(kernway_bench_workloads STATIC measure.cpp workloads.cpp)
kernway_add_kernels(kernway_bench_workloads kernels.hpp)
target_link_libraries(kernway_bench_workloads PUBLIC Kernway::kernway fmt::fmt)
target_include_directories(kernway_bench_workloads PUBLIC .)

add_executable(kernway_bench main.cpp)
target_link_libraries(kernway_bench PRIVATE kernway_bench_workloads kernway_bench_openmp)
set_target_properties(kernway_bench PROPERTIES
  OUTPUT_NAME kernway-bench RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_subdirectory(gpu)
add_subdirectory(startup)
