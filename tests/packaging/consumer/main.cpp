#include <iostream>

#include <kernway/kernway.hpp>

#include "a/kernels.hpp"
#include "b/kernels.hpp"
#include "elsewhere/negate.hpp"
#include "offset.hpp"

using Scaled = float;

int main(int count, char** words) try {
  const kw::Device device;
  kw::Buffer<float> residues(1, -1);
  if (count > 1) {
    device.launch(kw::Module(words[1]).kernel("residue"), 1, 4096, residues);
    std::cout << residues.read()[0] << '\n';
    return 0;
  }
  kw::Buffer<int> settings(6);
  kw::Buffer<Scaled> scaled(1, 7);
  kw::Buffer<short> shifted(1);
  device.launch<report_settings>(1, settings);
  device.launch<scale<Scaled>>(1, 3, scaled);
  device.launch<negate<Scaled>>(1, scaled);
  device.launch<offset<short, 3>>(1, shifted);
  device.launch<residue>(1, 4097, residues);
  for (const int value : settings.read()) std::cout << value << ' ';
  std::cout << scaled.read()[0] << ' ' << shifted.read()[0] << ' ' << residues.read()[0] << '\n';
} catch (const kw::Error& error) {
  std::cout << error.what() << '\n';
}
