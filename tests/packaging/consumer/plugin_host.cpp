#include <dlfcn.h>

#include <cstdio>

int main(int /*count*/, char** words) {
  for (int round = 0; round < 3; ++round) {
    void* plugin = ::dlopen(words[1], RTLD_NOW | RTLD_LOCAL);
    if (plugin == nullptr) return 1;
    std::printf("%f\n", reinterpret_cast<double (*)(double)>(::dlsym(plugin, "tangent_of"))(0.7));
    ::dlclose(plugin);
  }
}
