#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include <kernway/kernel.hpp>

struct Pixel {
  std::uint8_t red, green, blue, alpha;

  [[nodiscard]] int brightness() const { return (2 * red + 5 * green + blue) / 8; }
};

/// The picture around the current item, with its border repeated outwards. A launch has an item per pixel.
class Neighbourhood {
 public:
  explicit Neighbourhood(std::span<const Pixel> picture) : picture_(picture) {}

  [[nodiscard]] Pixel at(int right, int down) const {
    return picture_[moved(1, down) * kw::global_size(0) + moved(0, right)];
  }

 private:
  static std::size_t moved(std::size_t dimension, int distance) {
    const int last = static_cast<int>(kw::global_size(dimension)) - 1;
    return std::clamp(static_cast<int>(kw::global_id(dimension)) + distance, 0, last);
  }

  std::span<const Pixel> picture_;
};

inline std::size_t pixel_index() { return kw::global_id(1) * kw::global_size(0) + kw::global_id(0); }

/// Kuwahara's filter: of the four squares that meet at a pixel, the most even one gives its mean colour.
/// That flattens texture and keeps edges. Up to a radius of 12 the sums fit an int.
KW_KERNEL void paint(int radius, std::span<const Pixel> photo, std::span<Pixel> painting) {
  const Neighbourhood around(photo);
  const int count = (radius + 1) * (radius + 1);
  const auto mean = [&](int sum) { return static_cast<std::uint8_t>(sum / count); };

  Pixel best = around.at(0, 0);
  int least_spread = std::numeric_limits<int>::max();
  for (int square = 0; square < 4; ++square) {
    const int left = square % 2 == 0 ? -radius : 0;
    const int top = square / 2 == 0 ? -radius : 0;
    int red = 0, green = 0, blue = 0, sum = 0, sum_of_squares = 0;
    for (int y = top; y <= top + radius; ++y) {
      for (int x = left; x <= left + radius; ++x) {
        const Pixel pixel = around.at(x, y);
        red += pixel.red;
        green += pixel.green;
        blue += pixel.blue;
        sum += pixel.brightness();
        sum_of_squares += pixel.brightness() * pixel.brightness();
      }
    }
    const int spread = count * sum_of_squares - sum * sum;
    if (spread < least_spread) {
      least_spread = spread;
      best = {mean(red), mean(green), mean(blue), best.alpha};
    }
  }
  painting[pixel_index()] = best;
}

/// Darkens each pixel by the slope of the brightness there, as Sobel's operator measures it.
KW_KERNEL void outline(std::span<const Pixel> painting, std::span<Pixel> outlined) {
  const Neighbourhood around(painting);
  int across = 0, down = 0;
  for (int i = -1; i <= 1; ++i) {
    const int weight = i == 0 ? 2 : 1;
    across += weight * (around.at(1, i).brightness() - around.at(-1, i).brightness());
    down += weight * (around.at(i, 1).brightness() - around.at(i, -1).brightness());
  }
  const float slope = std::sqrt(static_cast<float>(across * across + down * down));
  const float light = std::clamp(1.25f - slope / 256, 0.2f, 1.0f);
  const auto shade = [&](std::uint8_t channel) { return static_cast<std::uint8_t>(channel * light); };

  const Pixel pixel = around.at(0, 0);
  outlined[pixel_index()] = {shade(pixel.red), shade(pixel.green), shade(pixel.blue), pixel.alpha};
}
