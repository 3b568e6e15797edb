#include <iostream>
#include <numeric>
#include <vector>

#include <kernway/kernway.hpp>

#include "kernels.hpp"

int main() {
  std::vector<float> xs(1'000'000);
  std::iota(xs.begin(), xs.end(), 0.0f);
  const std::vector<float> ys(xs.size(), 1.0f);

  const kw::Buffer x{xs};
  kw::Buffer y{ys};
  const kw::Device device;
  device.launch<saxpy>(xs.size(), 2.0f, x, y);
  const std::vector<float> result = y.read();  // Waits for the launch.

  std::cout.precision(9);
  std::cout << "y = " << result[0] << ", " << result[1] << ", ..., " << result.back() << '\n';
}
