kernway_add_layer(runtime
  SOURCES
    arguments.cpp
    borrowing.cpp
    buffer.cpp
    buffer_state.cpp
    cache.cpp
    call.cpp
    catalog.cpp
    claim.cpp
    comparison.cpp
    compiler_cache.cpp
    compiler_client.cpp
    device.cpp
    device_link.cpp
    device_state.cpp
    embedded_files.cpp
    event.cpp
    faults.cpp
    fence.cpp
    fiber.cpp
    grid.cpp
    halt.cpp
    host.cpp
    host_subgroups.cpp
    interruption.cpp
    launch.cpp
    memory_pool.cpp
    module.cpp
    movement.cpp
    opencl_memo.cpp
    placement.cpp
    preloading.cpp
    probe.cpp
    program.cpp
    queue.cpp
    queue_state.cpp
    ranking.cpp
    recipe.cpp
    rescue.cpp
    reset.cpp
    reset_options.cpp
    residence.cpp
    scheduler.cpp
    segments.cpp
    selection.cpp
    sequence.cpp
    snapshot.cpp
    stopping.cpp
    submission.cpp
    term_sizes.cpp
    tolerance.cpp
    verify.cpp
    verify_report.cpp
    watchdog.cpp
  USES kernway_base kernway_image kernway_ir kernway_providers)
target_link_libraries(kernway_runtime PRIVATE Threads::Threads)
kernway_add_kernels(kernway_runtime probe_kernel.hpp MATH precise)
set_target_properties(kernway_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 15)

cmake_path(ABSOLUTE_PATH KERNWAY_PLUGIN_DESTINATION BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}"
  OUTPUT_VARIABLE plugin_folder)
set_property(SOURCE catalog.cpp PROPERTY COMPILE_DEFINITIONS "KERNWAY_INSTALLED_PLUGIN_FOLDER=\"${plugin_folder}\"")
