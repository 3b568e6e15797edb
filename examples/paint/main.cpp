// Turns a photograph into an outlined painting.
#include <chrono>
#include <fstream>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>

#include <stb_image.h>
#include <stb_image_write.h>
#include <kernway/kernway.hpp>

#include "kernels.hpp"

namespace {

struct Picture {
  int width = 0;
  int height = 0;
  kw::Buffer<Pixel> pixels;
};

Picture load(const std::string& path) {
  Picture picture;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> bytes(
      stbi_load(path.c_str(), &picture.width, &picture.height, nullptr, sizeof(Pixel)), stbi_image_free);
  if (!bytes) throw std::runtime_error("cannot read the picture '" + path + "': " + stbi_failure_reason());
  const std::size_t count = static_cast<std::size_t>(picture.width) * picture.height;
  picture.pixels = kw::Buffer{std::span(reinterpret_cast<const Pixel*>(bytes.get()), count)};
  return picture;
}

void save_png(const Picture& picture, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  const auto write = [](void* stream, void* bytes, int size) {
    static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(bytes), size);
  };
  const std::vector<Pixel> pixels = picture.pixels.read();
  const bool encoded = stbi_write_png_to_func(write, &file, picture.width, picture.height, sizeof(Pixel),
                                              pixels.data(), 0) != 0;
  if (!encoded || !file.flush()) throw std::runtime_error("cannot write '" + path + "'");
}

void run(const std::string& input, const std::string& output) {
  Picture picture = load(input);
  const kw::Extent items{picture.width, picture.height};
  const int radius = std::clamp(std::max(picture.width, picture.height) / 120, 2, 12);

  const kw::Device device;
  const kw::Queue queue(device, {.timed = true});
  kw::Buffer<Pixel> painting(picture.pixels.size());
  const kw::Event painted = queue.launch<paint>(items, radius, picture.pixels, painting);
  const kw::Event outlined = queue.launch<outline>(items, painting, picture.pixels);
  const std::chrono::duration<double, std::milli> time = painted.duration() + outlined.duration();
  save_png(picture, output);

  std::cout.precision(1);
  std::cout << "Painted " << picture.width << " x " << picture.height << " pixels in " << std::fixed
            << time.count() << " ms on " << device.name() << ".\nWrote " << output << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: paint PICTURE OUT.png\n";
    return 2;
  }
  try {
    run(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::cerr << "paint: " << error.what() << '\n';
    return 1;
  }
}
