# The library's kernels are compiled when a program first uses them, so it carries their text.
file(GLOB kernel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*/kernels/*.hpp)
add_custom_command(OUTPUT kernel_sources.cpp
  COMMAND ${CMAKE_COMMAND} -Droot=${PROJECT_SOURCE_DIR}/src "-Dfiles=${kernel_sources}" -Doutput=kernel_sources.cpp
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${kernel_sources} embed.cmake
  VERBATIM)

kernway_add_layer(algorithms
  SOURCES
    ${CMAKE_CURRENT_BINARY_DIR}/kernel_sources.cpp
    engine/compiling.cpp
    engine/explanation.cpp
    engine/exported.cpp
    engine/instance.cpp
    engine/rows.cpp
    engine/target.cpp
    engine/type_names.cpp
    engine/work.cpp
    checks.cpp
    chunks.cpp
    compact.cpp
    convolve.cpp
    elementwise.cpp
    fft.cpp
    fft_plan.cpp
    histogram.cpp
    histogram_edges.cpp
    library_fft.cpp
    matmul/matmul.cpp
    matmul/strips.cpp
    matmul/thin.cpp
    matmul/tiles.cpp
    permute.cpp
    random.cpp
    reduce.cpp
    scan.cpp
    sort.cpp
    sorting/chunks.cpp
    sorting/radix.cpp
    sorting/tiles.cpp
    sparse.cpp
    top_k.cpp
    transpose.cpp
    unique.cpp
  USES kernway_bridge)
target_compile_definitions(kernway_algorithms PRIVATE KERNWAY_VERSION="${PROJECT_VERSION}")
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/kernel_sources.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
kernway_unite_by_folder(algorithms)

# Never built. It puts the kernels into the compilation database, for clang-tidy and editors.
list(TRANSFORM kernel_sources REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE includes)
string(JOIN "" includes ${includes})
file(CONFIGURE OUTPUT Unity/kernels.cpp CONTENT "${includes}")
add_library(kernway_kernel_sources OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/Unity/kernels.cpp)
target_compile_features(kernway_kernel_sources PRIVATE cxx_std_20)
target_include_directories(kernway_kernel_sources PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
