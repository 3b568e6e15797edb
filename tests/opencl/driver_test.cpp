// Other drivers and their failures, played by PoCL with some of its functions replaced.
#include <cstring>
#include <map>
#include <random>

#include "providers/opencl/status.hpp"
#include "rig.hpp"

namespace opencl_test {
namespace {

using kw::FailureClass;
using kw::FailureEffect;

struct Script {
  std::map<cl_device_info, std::string> answers;
  std::string platform_name;
  /// What the calls of a function return from now on. CL_SUCCESS lets a call through.
  std::map<std::string, std::deque<cl_int>> statuses;
  cl_int event_status = CL_COMPLETE;
  std::string refused_text;
  std::map<std::string, int> calls;
} script;

template <class T>
void pretend(cl_device_info what, T value) {
  script.answers[what].assign(reinterpret_cast<const char*>(&value), sizeof value);
}

cl_int give(const std::string& answer, std::size_t room, void* value, std::size_t* size) {
  if (size != nullptr) *size = answer.size();
  if (value != nullptr) std::memcpy(value, answer.data(), std::min(room, answer.size()));
  return CL_SUCCESS;
}

cl_int next_status(const std::string& function) {
  ++script.calls[function];
  std::deque<cl_int>& statuses = script.statuses[function];
  if (statuses.empty()) return CL_SUCCESS;
  const cl_int status = statuses.front();
  statuses.pop_front();
  return status;
}

#define SCRIPTED(name)                                                \
  api.name = [](auto... arguments) {                                  \
    const cl_int status = next_status(#name);                         \
    return status != CL_SUCCESS ? status : real().name(arguments...); \
  }
#define COUNTED(name)                 \
  api.name = [](auto... arguments) {  \
    ++script.calls[#name];            \
    return real().name(arguments...); \
  }

class Drivers : public ::testing::Test {
 protected:
  Drivers() {
    script = {};
    SCRIPTED(clGetPlatformIDs);
    SCRIPTED(clGetDeviceIDs);
    SCRIPTED(clEnqueueNDRangeKernel);
    SCRIPTED(clEnqueueWriteBuffer);
    SCRIPTED(clEnqueueReadBuffer);
    SCRIPTED(clBuildProgram);
    COUNTED(clCreateBuffer);
    api.clGetDeviceInfo = [](cl_device_id id, cl_device_info what, auto... output) {
      const auto answer = script.answers.find(what);
      return answer != script.answers.end() ? give(answer->second, output...)
                                            : real().clGetDeviceInfo(id, what, output...);
    };
    api.clGetPlatformInfo = [](cl_platform_id id, cl_platform_info what, auto... output) {
      return what == CL_PLATFORM_NAME && !script.platform_name.empty()
                 ? give(script.platform_name, output...)
                 : real().clGetPlatformInfo(id, what, output...);
    };
    api.clGetEventInfo = [](cl_event event, cl_event_info what, std::size_t room, void* value,
                            std::size_t* size) {
      const cl_int status = real().clGetEventInfo(event, what, room, value, size);
      if (cl_int& state = *static_cast<cl_int*>(value); state == CL_COMPLETE) state = script.event_status;
      return status;
    };
    api.clCreateProgramWithSource = [](cl_context context, cl_uint count, const char** text,
                                       const std::size_t* size, cl_int* status) {
      ++script.calls["clCreateProgramWithSource"];
      if (!script.refused_text.empty() && std::strstr(*text, script.refused_text.c_str()) != nullptr) {
        script.statuses["clBuildProgram"] = {CL_BUILD_PROGRAM_FAILURE};
      }
      return real().clCreateProgramWithSource(context, count, text, size, status);
    };
  }

  [[nodiscard]] std::size_t count_devices() const { return opencl::make_provider_on(api)->device_count(); }

  [[nodiscard]] Description description(std::size_t index = 0) const {
    const std::unique_ptr<Provider> provider = opencl::make_provider_on(api);
    static_cast<void>(provider->device_count());
    return provider->describe(index);
  }

  Api api = real();
};

template <class Action>
std::pair<FailureClass, FailureEffect> failure_of(Action&& action) {
  try {
    action();
  } catch (const kw::DeviceError& error) {
    return {error.failure_class(), error.effect()};
  }
  throw std::logic_error("nothing failed");
}

TEST_F(Drivers, SayWhyThereIsNoDevice) {
  ::setenv("KERNWAY_OPENCL_LIBRARY", "libno-such-opencl.so", 1);
  EXPECT_THROWS(kw::Error, opencl::make_provider()->device_count(), "libno-such-opencl.so: cannot open");
  ::setenv("KERNWAY_OPENCL_LIBRARY", "libm.so.6", 1);
  EXPECT_THROWS(kw::Error, opencl::make_provider()->device_count(), "has no symbol clGetPlatformIDs");
  ::unsetenv("KERNWAY_OPENCL_LIBRARY");

  script.statuses["clGetPlatformIDs"] = {CL_PLATFORM_NOT_FOUND_KHR, CL_OUT_OF_HOST_MEMORY};
  EXPECT_THROWS(kw::Error, count_devices(), "finds no platform");
  EXPECT_THROWS(kw::Error, count_devices(), "fails to list its platforms: CL_OUT_OF_HOST_MEMORY");
  script.statuses["clGetDeviceIDs"] = {CL_DEVICE_NOT_FOUND, CL_OUT_OF_RESOURCES};
  EXPECT_THROWS(kw::Error, count_devices(), "platform 'Portable Computing Language' has none");
  EXPECT_THROWS(kw::Error, count_devices(), "fails to list its devices: CL_OUT_OF_RESOURCES");
}

TEST_F(Drivers, ListABrokenPlatformAfterTheGoodOnes) {
  api.clGetPlatformIDs = [](cl_uint /*room*/, cl_platform_id* platforms, cl_uint* count) {
    if (count != nullptr) *count = 2;
    for (int i = 0; platforms != nullptr && i < 2; ++i) real().clGetPlatformIDs(1, platforms + i, nullptr);
    return CL_SUCCESS;
  };
  script.statuses["clGetDeviceIDs"] = {-9999};
  Rig rig(api);
  EXPECT_TRUE(rig.works());
  EXPECT_THROWS(kw::UnsupportedError, rig.provider->open(rig.device_count - 1), "fails to list its devices");
}

TEST_F(Drivers, NameADevicesDefect) {
  const auto defect_after = [&](const auto& change) {
    script = {};
    change();
    return description().defect;
  };
  EXPECT_EQ(defect_after([] { script.answers[CL_DEVICE_VERSION] = "OpenCL 1.1 Mesa"; }),
            "it has 'OpenCL 1.1 Mesa', but Kernway needs OpenCL 1.2");
  EXPECT_EQ(defect_after([] { pretend<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE, CL_FALSE); }),
            "its driver has no OpenCL C compiler");
  EXPECT_EQ(defect_after([] { script.answers[CL_DEVICE_PROFILE] = "EMBEDDED_PROFILE"; }),
            "it has no 64-bit integers");
}

TEST_F(Drivers, DescribeACard) {
  pretend<cl_device_type>(CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU);
  pretend<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY, CL_FALSE);
  pretend<cl_uint>(CL_DEVICE_WARP_SIZE_NV, 32);
  pretend(CL_DEVICE_PCI_BUS_INFO_KHR, cl_device_pci_bus_info_khr{0, 0x3b, 0, 1});
  script.answers[CL_DEVICE_NAME] = "  Card ";
  script.answers[CL_DEVICE_EXTENSIONS] =
      "cl_khr_fp16  cl_khr_pci_bus_info cl_nv_device_attribute_query cl_khr_fp64_x";
  const Description card = description();
  EXPECT_EQ(card.name, "Card");
  EXPECT_EQ(card.hardware_id, "0000:3b:00.1");
  EXPECT_TRUE(card.is_discrete);
  EXPECT_EQ(card.capabilities.device_type, kw::DeviceType::gpu);
  EXPECT_EQ(card.capabilities.vendor_properties.at("hardware_warp_size"), "32");
  EXPECT_TRUE(card.capabilities.supports_half_precision());
  EXPECT_FALSE(card.capabilities.supports_double_precision());
}

TEST_F(Drivers, RefuseOnlyTheKernelsThatNeedTooMuch) {
  script.answers[CL_DEVICE_EXTENSIONS] = " ";
  pretend<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_DENORM);
  pretend<std::size_t>(CL_DEVICE_MAX_PARAMETER_SIZE, 170);
  pretend(CL_DEVICE_MAX_WORK_ITEM_SIZES, std::array<std::size_t, 3>{256, 256, 2});
  Rig rig(api);
  EXPECT_THROWS(kw::UnsupportedError, rig.prepare("halve_double"),
                "cannot run kernel 'halve_double': it uses double");
  EXPECT_THROWS(kw::UnsupportedError, rig.prepare("count_wide"), "64-bit atomics");
  EXPECT_THROWS(kw::UnsupportedError, rig.prepare("invert"), "correctly rounded division");
  EXPECT_THROWS(kw::UnsupportedError, rig.prepare("add_four"), "the device has room for 170");
  EXPECT_THROWS(kw::UnsupportedError, rig.prepare("add", {.group = {1, 1, 4}}), "4 items along z");
  rig.prepare("add");
  rig.prepare("say");
  EXPECT_EQ(script.calls["clBuildProgram"], 1);
}

TEST_F(Drivers, KeepAKernelThatTheCompilerRefusesFromSpoilingOthers) {
  script.refused_text = "halve_double";
  Rig rig(api);
  EXPECT_THROWS(kw::UnsupportedError, rig.prepare("halve_double"),
                "compiler refuses it: CL_BUILD_PROGRAM_FAILURE");
  rig.prepare("count_wide");
}

TEST_F(Drivers, CompileAgainAfterAShortage) {
  script.statuses["clBuildProgram"] = {CL_OUT_OF_HOST_MEMORY};
  Rig rig(api);
  EXPECT_THROWS(kw::OutOfMemoryError, rig.prepare("add"), "CL_OUT_OF_HOST_MEMORY");
  EXPECT_TRUE(rig.works());
}

TEST_F(Drivers, GetTheirBinariesBackFromTheCache) {
  const auto binary_after = [&](const char* driver_version) {
    script.answers[CL_DRIVER_VERSION] = driver_version;
    script.calls.clear();
    EXPECT_TRUE(Rig(api).works());
    return script.calls["clCreateProgramWithSource"] == 0;
  };
  // The source stands in for the binary, since PoCL takes seconds to make a real one.
  api.clGetProgramInfo = [](cl_program program, cl_program_info what, std::size_t, void* value,
                            std::size_t*) {
    if (what == CL_PROGRAM_BINARIES) {
      return real().clGetProgramInfo(program, CL_PROGRAM_SOURCE, SIZE_MAX, *static_cast<char**>(value),
                                     nullptr);
    }
    return real().clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, nullptr, static_cast<std::size_t*>(value));
  };
  api.clCreateProgramWithBinary = [](cl_context context, cl_uint, const cl_device_id*, const std::size_t*,
                                     const unsigned char** binary, cl_int*, cl_int* status) {
    return real().clCreateProgramWithSource(context, 1, reinterpret_cast<const char**>(binary), nullptr,
                                            status);
  };
  // Earlier runs have left their entries in the cache.
  script.platform_name = "Platform " + std::to_string(std::random_device()());
  EXPECT_FALSE(binary_after("1.0"));
  EXPECT_TRUE(binary_after("1.0"));
  EXPECT_FALSE(binary_after("1.1"));
  script.statuses["clBuildProgram"] = {CL_INVALID_BINARY};
  EXPECT_FALSE(binary_after("1.1"));
}

TEST_F(Drivers, ShowAtOnceAnAllocationThatWouldFailAtFirstUse) {
  pretend<cl_device_type>(CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU);
  pretend<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE, 10 << 20);
  Rig rig(api);
  for (const cl_int status : {CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES}) {
    script.statuses["clEnqueueWriteBuffer"] = {status};
    EXPECT_THROWS(kw::OutOfMemoryError, rig.executor->allocate(6 << 20), "failed to allocate 6291456 bytes");
  }
  const Memory block = rig.executor->allocate(6 << 20);
  EXPECT_THROWS(kw::OutOfMemoryError, rig.executor->allocate(6 << 20), "6291456 of its 10485760 are in use");
  rig.executor->release(block);
  rig.executor->allocate(9 << 20);
  EXPECT_TRUE(rig.works());
  EXPECT_TRUE(rig.run("add", row(1), {value_of(1), {}}).outcome->fault)
      << "a card reports through pinned memory";
}

TEST_F(Drivers, AreAskedForNoMemoryInASteadyLoop) {
  Rig rig(api);
  const Binding data = rig.buffer<int>({0});
  const int amount = 1;
  rig.run("add", row(1), {value_of(amount), data});
  script.calls.clear();
  for (int launch = 0; launch < 1500; ++launch) rig.start("add", row(1), {value_of(amount), data});
  EXPECT_EQ(rig.read(data)[0], 1501);
  EXPECT_EQ(script.calls["clCreateBuffer"], 0);
}

TEST_F(Drivers, TellWhetherAFailedLaunchHasRun) {
  Rig rig(api);
  const Binding data = rig.buffer<int>({0});
  const auto launch = [&] { rig.run("add", row(1), {value_of(1), data}); };
  rig.prepare("add");
  script.statuses["clEnqueueNDRangeKernel"] = {CL_OUT_OF_RESOURCES};
  EXPECT_EQ(failure_of(launch), std::pair(FailureClass::resource, FailureEffect::not_started));
  EXPECT_EQ(rig.read(data)[0], 0);

  script.statuses["clEnqueueReadBuffer"] = {CL_OUT_OF_HOST_MEMORY};
  EXPECT_EQ(failure_of(launch), std::pair(FailureClass::resource, FailureEffect::may_have_written));
  EXPECT_EQ(rig.read(data)[0], 1);

  script.event_status = -9999;
  EXPECT_EQ(failure_of(launch), std::pair(FailureClass::transient, FailureEffect::may_have_written));
  script.event_status = CL_COMPLETE;
  EXPECT_TRUE(rig.works());
}

TEST_F(Drivers, LoseTheDeviceWhenAFailureDisablesItsContext) {
  Rig rig(api);
  const Binding data = rig.buffer<int>({0});
  const int amount = 1;
  const Witness& first = rig.start("add", row(1), {value_of(amount), data});
  const Witness& second = rig.start("add", row(1), {value_of(amount), data});
  script.event_status = CL_OUT_OF_RESOURCES;
  script.statuses["clEnqueueWriteBuffer"] = {CL_OUT_OF_RESOURCES};
  rig.queue->wait(first.ticket);
  script.event_status = CL_COMPLETE;
  rig.queue->wait(second.ticket);
  for (const Witness* witness : {&first, &second}) {
    ASSERT_TRUE(witness->outcome->error);
    EXPECT_EQ(failure_of([&] { std::rethrow_exception(witness->outcome->error); }),
              std::pair(FailureClass::device_lost, FailureEffect::may_have_written));
  }
  EXPECT_EQ(failure_of([&] { rig.prepare("add"); }),
            std::pair(FailureClass::device_lost, FailureEffect::not_started));
  EXPECT_THROWS(kw::DeviceError, rig.executor->allocate(256), "was lost after CL_OUT_OF_RESOURCES");
}

TEST(Statuses, AllHaveNames) {
  for (cl_int status = -1; status >= CL_MAX_SIZE_RESTRICTION_EXCEEDED; --status) {
    const bool is_assigned = status >= CL_KERNEL_ARG_INFO_NOT_AVAILABLE || status <= CL_INVALID_VALUE;
    EXPECT_EQ(opencl::spell(status).starts_with("CL_"), is_assigned) << status;
  }
}

}  // namespace
}  // namespace opencl_test
