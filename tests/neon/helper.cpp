// Built for AArch64 and run by QEMU: runs each launch that the provider sends. Its argument is SLEEF's path.
#include <dlfcn.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <vector>

#include "../support/native_library.hpp"
#include "protocol.hpp"

namespace neon {
namespace {

constexpr Channel provider{socket_descriptor};

struct alignas(page_bytes) ValuePage {
  std::array<std::byte, page_bytes> bytes;
};

void relay_print(void* /*context*/, std::uint64_t site, const std::uint64_t* words) {
  provider.send(Reply::print);
  provider.send(site);
  provider.send_bytes(words, provider.receive<std::size_t>() * sizeof *words);
}

class Helper {
 public:
  void serve(const Request& request) {
    if (const std::string bytes = provider.receive_text(); !bytes.empty())
      libraries_.try_emplace(request.library, bytes);
    std::vector<Operand> operands;
    std::vector<std::vector<ValuePage>> values;
    std::vector<kw::image::cpu::Argument> arguments;
    while (operands.size() < request.operands) {
      const Operand& operand = operands.emplace_back(provider.receive<Operand>());
      const std::string value = provider.receive_text();
      void* data = memory_ + operand.offset;
      if (!value.empty()) {
        data = values.emplace_back(value.size() / page_bytes + 1).data();
        std::memcpy(data, value.data(), value.size());
      }
      arguments.push_back({data, operand.length});
    }

    const auto extent = [](const auto& size) { return kw::Extent(size[0], size[1], size[2]); };
    const kw::LaunchShape shape{
        .items = extent(request.items), .group = extent(request.group), .shared_bytes = request.shared_bytes};
    protect(operands, PROT_READ | PROT_WRITE);
    const auto fault = libraries_.at(request.library).run(request.kernel, shape, arguments, relay_print);
    protect(operands, PROT_NONE);
    provider.send(fault ? Reply::fault : Reply::done);
    if (fault) provider.send(*fault);
  }

 private:
  /// A kernel can reach only the pages of its own buffers.
  void protect(const std::vector<Operand>& operands, int rights) const {
    for (const auto& [offset, bytes, length] : operands) {
      if (bytes > 0)
        mprotect(memory_ + offset / page_bytes * page_bytes, offset % page_bytes + bytes, rights);
    }
  }

  std::byte* memory_ =
      static_cast<std::byte*>(mmap(nullptr, memory_bytes, PROT_NONE, MAP_SHARED, memory_descriptor, 0));
  std::map<std::uint64_t, kw::testing::NativeLibrary> libraries_;
};

}  // namespace
}  // namespace neon

int main(int /*count*/, char** arguments) {
  try {
    for (const char* library : {"libm.so.6", static_cast<const char*>(arguments[1])}) {
      if (dlopen(library, RTLD_NOW | RTLD_GLOBAL) == nullptr) throw kw::Error(dlerror());
    }
    neon::Helper helper;
    while (true) helper.serve(neon::provider.receive<neon::Request>());
  } catch (const kw::DeviceError&) {
    return 0;  // The provider's process has ended.
  } catch (const kw::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
