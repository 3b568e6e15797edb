#include <kernway/kernway.hpp>

#include "b/kernels.hpp"

int main() { kw::Device().launch<residue>(1, 0, kw::Buffer<float>(1)); }
