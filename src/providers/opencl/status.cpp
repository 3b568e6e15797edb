#include "providers/opencl/status.hpp"

#include <algorithm>
#include <string_view>

#include <fmt/format.h>

namespace kw::providers::opencl {
namespace {

struct KnownStatus {
  cl_int status;
  std::string_view name;
  Meaning meaning;
};

#define KW_STATUS(name, meaning) {name, #name, Meaning::meaning}
constexpr KnownStatus known_statuses[] = {
    KW_STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE, out_of_memory),
    KW_STATUS(CL_OUT_OF_HOST_MEMORY, out_of_memory),
    KW_STATUS(CL_INVALID_BUFFER_SIZE, out_of_memory),
    KW_STATUS(CL_OUT_OF_RESOURCES, out_of_resources),
    KW_STATUS(CL_MAP_FAILURE, out_of_resources),
    KW_STATUS(CL_DEVICE_PARTITION_FAILED, out_of_resources),
    KW_STATUS(CL_COMPILER_NOT_AVAILABLE, unsupported),
    KW_STATUS(CL_IMAGE_FORMAT_NOT_SUPPORTED, unsupported),
    KW_STATUS(CL_BUILD_PROGRAM_FAILURE, unsupported),
    KW_STATUS(CL_COMPILE_PROGRAM_FAILURE, unsupported),
    KW_STATUS(CL_LINKER_NOT_AVAILABLE, unsupported),
    KW_STATUS(CL_LINK_PROGRAM_FAILURE, unsupported),
    KW_STATUS(CL_INVALID_QUEUE_PROPERTIES, unsupported),
    KW_STATUS(CL_INVALID_BINARY, unsupported),
    KW_STATUS(CL_INVALID_BUILD_OPTIONS, unsupported),
    KW_STATUS(CL_INVALID_WORK_GROUP_SIZE, unsupported),
    KW_STATUS(CL_INVALID_WORK_ITEM_SIZE, unsupported),
    KW_STATUS(CL_INVALID_GLOBAL_WORK_SIZE, unsupported),
    KW_STATUS(CL_INVALID_COMPILER_OPTIONS, unsupported),
    KW_STATUS(CL_INVALID_LINKER_OPTIONS, unsupported),
    KW_STATUS(CL_MAX_SIZE_RESTRICTION_EXCEEDED, unsupported),
    KW_STATUS(CL_DEVICE_NOT_AVAILABLE, transient),
    KW_STATUS(CL_PROFILING_INFO_NOT_AVAILABLE, transient),
    KW_STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, transient),
    // The provider never passes a bad one of these handles. Drivers say so once they have given up on them.
    KW_STATUS(CL_DEVICE_NOT_FOUND, lost),
    KW_STATUS(CL_INVALID_PLATFORM, lost),
    KW_STATUS(CL_INVALID_DEVICE, lost),
    KW_STATUS(CL_INVALID_CONTEXT, lost),
    KW_STATUS(CL_INVALID_COMMAND_QUEUE, lost),
    KW_STATUS(CL_PLATFORM_NOT_FOUND_KHR, lost),
    KW_STATUS(CL_CONTEXT_TERMINATED_KHR, lost),
    KW_STATUS(CL_MEM_COPY_OVERLAP, misuse),
    KW_STATUS(CL_IMAGE_FORMAT_MISMATCH, misuse),
    KW_STATUS(CL_MISALIGNED_SUB_BUFFER_OFFSET, misuse),
    KW_STATUS(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, misuse),
    KW_STATUS(CL_INVALID_VALUE, misuse),
    KW_STATUS(CL_INVALID_DEVICE_TYPE, misuse),
    KW_STATUS(CL_INVALID_HOST_PTR, misuse),
    KW_STATUS(CL_INVALID_MEM_OBJECT, misuse),
    KW_STATUS(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, misuse),
    KW_STATUS(CL_INVALID_IMAGE_SIZE, misuse),
    KW_STATUS(CL_INVALID_SAMPLER, misuse),
    KW_STATUS(CL_INVALID_PROGRAM, misuse),
    KW_STATUS(CL_INVALID_PROGRAM_EXECUTABLE, misuse),
    KW_STATUS(CL_INVALID_KERNEL_NAME, misuse),
    KW_STATUS(CL_INVALID_KERNEL_DEFINITION, misuse),
    KW_STATUS(CL_INVALID_KERNEL, misuse),
    KW_STATUS(CL_INVALID_ARG_INDEX, misuse),
    KW_STATUS(CL_INVALID_ARG_VALUE, misuse),
    KW_STATUS(CL_INVALID_ARG_SIZE, misuse),
    KW_STATUS(CL_INVALID_KERNEL_ARGS, misuse),
    KW_STATUS(CL_INVALID_WORK_DIMENSION, misuse),
    KW_STATUS(CL_INVALID_GLOBAL_OFFSET, misuse),
    KW_STATUS(CL_INVALID_EVENT_WAIT_LIST, misuse),
    KW_STATUS(CL_INVALID_EVENT, misuse),
    KW_STATUS(CL_INVALID_OPERATION, misuse),
    KW_STATUS(CL_INVALID_GL_OBJECT, misuse),
    KW_STATUS(CL_INVALID_MIP_LEVEL, misuse),
    KW_STATUS(CL_INVALID_PROPERTY, misuse),
    KW_STATUS(CL_INVALID_IMAGE_DESCRIPTOR, misuse),
    KW_STATUS(CL_INVALID_DEVICE_PARTITION_COUNT, misuse),
    KW_STATUS(CL_INVALID_PIPE_SIZE, misuse),
    KW_STATUS(CL_INVALID_DEVICE_QUEUE, misuse),
    KW_STATUS(CL_INVALID_SPEC_ID, misuse),
};
#undef KW_STATUS

KnownStatus look_up(cl_int status) {
  const auto* known = std::ranges::find(known_statuses, status, &KnownStatus::status);
  if (known != std::end(known_statuses)) return *known;
  return {status, "an error of the vendor's own", Meaning::transient};
}

}  // namespace

Meaning meaning_of(cl_int status) { return look_up(status).meaning; }

std::string spell(cl_int status) { return fmt::format("{} ({})", look_up(status).name, status); }

}  // namespace kw::providers::opencl
