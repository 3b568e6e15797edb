// Must not compile. Each marked line gives one error, which has the words after the mark.
#include <kernway/kernway.hpp>

struct Point {
  float x, y;
};

void saxpy(float a, std::span<const float> x, std::span<float> y);
void place(int count, const Point& point, bool flag);

void misuse(kw::Device device, kw::Kernel kernel, kw::Buffer<float> floats, const kw::Buffer<float>& constant,
            kw::Buffer<double> doubles, std::vector<float> vector) {
  // clang-format off
  device.launch<saxpy>(1, 2, doubles, floats);        // argument 2: element type differs
  device.launch<saxpy>(1, 2, floats, vector);         // argument 3: copy host data into one
  device.launch<saxpy>(1, 2, vector.data(), floats);  // argument 2: copy host data into one
  device.launch<saxpy>(1, 2, floats, constant);       // argument 3: is a const kw::Buffer
  device.launch<saxpy>(1, floats, floats, floats);    // argument 1: the parameter is a single value
  device.launch<place>(1, 2.5, Point{}, true);        // argument 1: is a floating-point number
  device.launch<place>(1, 2, 3, true);                // argument 2: does not convert
  device.launch<place>(1, 2, Point{}, "yes");         // argument 3: does not convert
  device.launch<saxpy>(1, floats, floats);            // error: too few kernel arguments
  device.launch<saxpy>(1, 2, floats, floats, 3);      // error: too many kernel arguments
  device.launch(kernel, 1, vector);                   // error: must be a kw::Buffer, a number
  kw::Buffer<int> five{5};                            // error: for n zeros
  // clang-format on
}
