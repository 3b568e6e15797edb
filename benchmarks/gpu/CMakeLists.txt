# The program finds these beside its own folder, so that it can be moved to a machine that has a GPU.
set(data ${PROJECT_BINARY_DIR}/share/gpu-bench)
configure_file(cub_peer.cu ${data}/cub_peer.cu COPYONLY)
configure_file(peer.cu ${data}/peer.cu COPYONLY)
configure_file(../formulas.hpp ${data}/formulas.hpp COPYONLY)
foreach(mode checked unchecked)
  add_custom_command(OUTPUT ${data}/${mode}.image
    COMMAND Kernway::compiler compile ${CMAKE_CURRENT_SOURCE_DIR}/../kernels.hpp $<$<STREQUAL:${mode},unchecked>:--unchecked>
      --emit image -o ${data}/${mode}.image --depfile ${CMAKE_CURRENT_BINARY_DIR}/${mode}.d
    DEPENDS ../kernels.hpp Kernway::compiler
    DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/${mode}.d
    COMMENT "Compiling the workloads, ${mode}"
    COMMAND_EXPAND_LISTS VERBATIM)
endforeach()

add_executable(kernway_gpu_bench algorithms.cpp main.cpp measure.cpp native.cpp ${data}/checked.image ${data}/unchecked.image)
target_link_libraries(kernway_gpu_bench PRIVATE kernway_bench_workloads)
target_include_directories(kernway_gpu_bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(kernway_gpu_bench PROPERTIES
  OUTPUT_NAME kernway-gpu-bench RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin UNITY_BUILD ON)
