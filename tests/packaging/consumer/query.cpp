#include <iostream>

#include <kernway/kernway.hpp>

int main(int argc, char** /*argv*/) try {
  const kw::Buffer numbers{std::array{1, 2, 3, 4}};
  std::cout << kw::from(kw::Device(), numbers).where(KW_LAMBDA(argc)(int x) { return x > argc; }).sum();
} catch (const kw::Error& error) {
  std::cout << error.what();
}
