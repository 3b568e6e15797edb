kernway_add_layer(bridge
  SOURCES
    bridge.cpp
    bridge_launch.cpp
    core.cpp
    errand.cpp
    escort.cpp
    batching/batch_runner.cpp
    batching/batcher.cpp
    batching/independence_proof.cpp
    batching/inequalities.cpp
    batching/merging_proof.cpp
    batching/pipeline.cpp
    batching/request_queue.cpp
    batching/slotted_call.cpp
    batching/stream_lane.cpp
    batching/stream_plan.cpp
    batching/stream_proof.cpp
    batching/stream_schedule.cpp
    batching/streamer.cpp
    batching/symbolic_values.cpp
    config/config_text.cpp
    config/durations.cpp
    config/fields.cpp
    config/from_toml.cpp
    config/spelling.cpp
    loading/load.cpp
    loading/source_file.cpp
    recovery/background.cpp
    recovery/entry.cpp
    recovery/replay.cpp
    recovery/workbench.cpp
    routing/chain.cpp
    routing/itinerary.cpp
    routing/monitor.cpp
    routing/route.cpp
    telemetry/exposition.cpp
    telemetry/nvtx.cpp
    telemetry/profile.cpp
    telemetry/reports.cpp
    telemetry/sensors.cpp
    telemetry/telemetry.cpp
    validation.cpp
  USES kernway_runtime)
target_link_libraries(kernway_bridge PRIVATE Threads::Threads tomlplusplus::tomlplusplus Kernway::prometheus)
find_path(KERNWAY_PROMETHEUS_INCLUDE_DIR prometheus/text_serializer.h REQUIRED)
find_path(KERNWAY_JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
mark_as_advanced(KERNWAY_PROMETHEUS_INCLUDE_DIR KERNWAY_JSON_INCLUDE_DIR)
target_include_directories(kernway_bridge SYSTEM PRIVATE "${KERNWAY_PROMETHEUS_INCLUDE_DIR}" "${KERNWAY_JSON_INCLUDE_DIR}")

kernway_unite_by_folder(bridge)
# Only programs that read TOML then need toml++.
set_source_files_properties(config/from_toml.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
