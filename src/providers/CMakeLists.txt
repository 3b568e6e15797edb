kernway_add_layer(providers
  SOURCES
    abandonment.cpp
    compiled_module.cpp
    cpu/cpu_provider.cpp
    cpu/grid_job.cpp
    cpu/host.cpp
    cpu/native_library.cpp
    cpu/openblas.cpp
    cpu/pooled_device.cpp
    cpu/resident.cpp
    cpu/thread_pool.cpp
    cuda/context.cpp
    cuda/cuda_provider.cpp
    cuda/cufile.cpp
    cuda/description.cpp
    cuda/driver.cpp
    cuda/errors.cpp
    cuda/kernel.cpp
    cuda/math_libraries.cpp
    cuda/nvml.cpp
    cuda/nvrtc.cpp
    cuda/parameters.cpp
    cuda/queue.cpp
    cuda/recording.cpp
    cuda/reports.cpp
    cuda/resident.cpp
    cuda/timeline.cpp
    faults/faulty_provider.cpp
    faults/faulty_queue.cpp
    faults/faulty_resident.cpp
    faults/plan.cpp
    host_memory.cpp
    metal_settings.cpp
    isolation/channel.cpp
    isolation/child_process.cpp
    isolation/isolated_provider.cpp
    isolation/protocol.cpp
    isolation/remote_code.cpp
    isolation/remote_queue.cpp
    isolation/system.cpp
    isolation/wire.cpp
    isolation/worker.cpp
    metal/code.cpp
    metal/context.cpp
    metal/device_info.cpp
    metal/frameworks.cpp
    metal/kernel.cpp
    metal/library.cpp
    metal/memory.cpp
    metal/metal_provider.cpp
    metal/objc.cpp
    metal/performance_shaders.cpp
    metal/queue.cpp
    metal/timeline.cpp
    metal/transfers.cpp
    opencl/api.cpp
    opencl/clblast.cpp
    opencl/code.cpp
    opencl/context.cpp
    opencl/device_info.cpp
    opencl/discovery.cpp
    opencl/exit_guard.cpp
    opencl/feedback.cpp
    opencl/host_process.cpp
    opencl/kernel.cpp
    opencl/opencl_provider.cpp
    opencl/processors.cpp
    opencl/program.cpp
    opencl/queue.cpp
    opencl/status.cpp
    opencl/timeline.cpp
    plugins.cpp
    reference/accesses.cpp
    reference/arithmetic.cpp
    reference/doubts.cpp
    reference/finding_log.cpp
    reference/interpreter.cpp
    reference/knowledge.cpp
    reference/ordering.cpp
    reference/program.cpp
    reference/race_detector.cpp
    reference/reference_provider.cpp
    reference/roles.cpp
    reference/scheduling.cpp
    reference/shadow.cpp
    reference/storage.cpp
    reference/subgroups.cpp
    registry.cpp
    routines.cpp
    shared_pages.cpp
    printed/grid.cpp
    printed/kernel_facts.cpp
    printed/reports.cpp
    printed/source.cpp
  USES kernway_base kernway_image kernway_ir kernway_printer)
target_link_libraries(kernway_providers PRIVATE Kernway::sleef Threads::Threads ${CMAKE_DL_LIBS})

find_path(KERNWAY_OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
mark_as_advanced(KERNWAY_OPENCL_INCLUDE_DIR)
target_include_directories(kernway_providers SYSTEM PRIVATE "${KERNWAY_OPENCL_INCLUDE_DIR}")

set_target_properties(kernway_providers PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources kernway_providers SOURCES)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP host)
foreach(group isolation cuda metal opencl reference)
  set(members ${sources})
  list(FILTER members INCLUDE REGEX "^${group}/")
  set_source_files_properties(${members} PROPERTIES UNITY_GROUP ${group})
endforeach()
set_property(SOURCE isolation/protocol.cpp PROPERTY COMPILE_DEFINITIONS KERNWAY_VERSION="${PROJECT_VERSION}")

add_subdirectory(isolation/worker)
