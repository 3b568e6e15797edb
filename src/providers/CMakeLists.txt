kernway_add_layer(providers
  SOURCES
    compiled_module.cpp
    cpu/cgroup.cpp
    cpu/cpu_provider.cpp
    cpu/grid_job.cpp
    cpu/host.cpp
    cpu/native_library.cpp
    cpu/thread_pool.cpp
    host_memory.cpp
    plugins.cpp
    registry.cpp
    printed/grid.cpp
    printed/kernel_facts.cpp
    printed/reports.cpp
    printed/source.cpp
  USES kernway_base kernway_image kernway_ir kernway_printer)
target_link_libraries(kernway_providers PRIVATE Kernway::sleef Threads::Threads ${CMAKE_DL_LIBS})
