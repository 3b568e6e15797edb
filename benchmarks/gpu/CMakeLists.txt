# The program finds these beside its own folder, so that it can be moved to a machine that has a GPU.
set(data ${PROJECT_BINARY_DIR}/share/gpu-bench)
configure_file(peer.cu ${data}/peer.cu COPYONLY)
configure_file(../formulas.hpp ${data}/formulas.hpp COPYONLY)
add_custom_command(OUTPUT ${data}/unchecked.image
  COMMAND Kernway::compiler compile ${CMAKE_CURRENT_SOURCE_DIR}/../kernels.hpp --unchecked --emit image
    -o ${data}/unchecked.image --depfile ${CMAKE_CURRENT_BINARY_DIR}/unchecked.d
  DEPENDS ../kernels.hpp Kernway::compiler
  DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/unchecked.d
  COMMENT "Compiling the workloads without checks"
  VERBATIM)

add_executable(kernway_gpu_bench main.cpp native.cpp ${data}/unchecked.image)
target_link_libraries(kernway_gpu_bench PRIVATE kernway_bench_workloads)
target_include_directories(kernway_gpu_bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(kernway_gpu_bench PROPERTIES
  OUTPUT_NAME kernway-gpu-bench RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin UNITY_BUILD ON)
