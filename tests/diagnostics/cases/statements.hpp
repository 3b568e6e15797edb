#include <kernway/kernel.hpp>

//--- throw
void require(bool fine) {
  if (!fine) throw 1;  // error: exception
}
KW_KERNEL void k(int* out) {
  require(out[0] > 0);  // called from 'k'
}

//--- try
KW_KERNEL void k(int* out) {
  try {  // error: exception
    out[0] = 1;
  } catch (...) {
  }
}

//--- new
KW_KERNEL void k(int* out) {
  int* cells = new int[out[0]];  // error: alloc
  out[0] = cells[0] = 1;
}

//--- delete
KW_KERNEL void k(int* out) {
  delete out;  // error: alloc
}

//--- malloc
#include <cstdlib>
KW_KERNEL void k(int* out) {
  out[0] = std::malloc(4) != nullptr;  // error: alloc
}

//--- std::vector
#include <vector>
KW_KERNEL void k(int* out) {
  std::vector<int> cells(out[0]);  // error: alloc
  out[0] = cells.size();
}

//--- std::string
#include <string>
KW_KERNEL void k(int* out) {
  std::string text(out[0], 'x');  // error: alloc
  out[0] = text.size();
}

//--- goto
KW_KERNEL void k(int* out) {
  if (out[0]) goto done;  // error: goto
  out[0] = 1;
done:
  out[1] = 2;
}

//--- case label inside a loop
KW_KERNEL void k(int* out) {
  switch (out[0]) {
    case 0:
      do {
        ++out[1];
        case 1: ++out[2];  // error: case
      } while (out[1] < 5);
  }
}

//--- inline assembly
KW_KERNEL void k(int* out) {
  asm volatile("nop");  // error: assembly
}

//--- an error in plain C++
KW_KERNEL void k(std::span<const int> in) {
  in[0] = missing;  // error: undeclared identifier 'missing'
}

//--- printf with too few operands
#include <cstdio>
KW_KERNEL void k(int* out) {
  std::printf("%d %d\n", out[0]);  // error: printf
}

//--- printf with an operand of the wrong kind
#include <cstdio>
KW_KERNEL void k(float* out) {
  std::printf("%d\n", out[0]);  // error: printf
}

//--- printf that writes through a pointer
#include <cstdio>
KW_KERNEL void k(int* out) {
  std::printf("%n", out);  // error: printf
}

//--- printf with an unfinished conversion
#include <cstdio>
KW_KERNEL void k(int* out) {
  std::printf("%d %", out[0]);  // error: printf
}

//--- printf with a format from a buffer
#include <cstdio>
KW_KERNEL void k(const char* format) {
  std::printf(format, 1);  // error: printf
}
