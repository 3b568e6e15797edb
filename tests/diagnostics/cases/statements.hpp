#include <kernway/kernel.hpp>

//--- throw
void require(bool fine) {
  if (!fine) throw 1;  // error: exceptions are not allowed in a kernel
}
KW_KERNEL void k(int* out) {
  require(out[0] > 0);  // note: in 'require', called from kernel 'k'
}

//--- try
KW_KERNEL void k(int* out) {
  try {  // error: exceptions are not allowed in a kernel
    out[0] = 1;
  } catch (...) {
  }
}

//--- new
KW_KERNEL void k(int* out) {
  int* cells = new int[out[0]];  // error: allocation is not allowed in a kernel
  out[0] = cells[0] = 1;
}

//--- delete
KW_KERNEL void k(int* out) {
  delete out;  // error: allocation is not allowed in a kernel
}

//--- malloc
#include <cstdlib>
KW_KERNEL void k(int* out) {
  out[0] = std::malloc(4) != nullptr;  // error: allocation is not allowed in a kernel
}

//--- std::vector
#include <vector>
KW_KERNEL void k(int* out) {
  std::vector<int> cells(out[0]);  // error: allocation is not allowed in a kernel, and 'std::vector<int>' allocates
  out[0] = cells.size();
}

//--- std::string
#include <string>
KW_KERNEL void k(int* out) {
  std::string text(out[0], 'x');  // error: allocation is not allowed in a kernel, and 'std::string' allocates
  out[0] = text.size();
}

//--- goto
KW_KERNEL void k(int* out) {
  if (out[0]) goto done;  // error: goto is not allowed in a kernel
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
        case 1: ++out[2];  // error: a case label inside a nested statement is a goto, which is not allowed in a kernel
      } while (out[1] < 5);
  }
}

//--- inline assembly
KW_KERNEL void k(int* out) {
  asm volatile("nop");  // error: inline assembly is not allowed in a kernel
}

//--- an error in plain C++
KW_KERNEL void k(std::span<int> out) {
  out[0] = undeclared;  // error: use of undeclared identifier 'undeclared'
}

//--- printf with too few operands
#include <cstdio>
KW_KERNEL void k(int* out) {
  std::printf("%d %d\n", out[0]);  // error: printf's format needs an argument for '%d'
}

//--- printf with an operand of the wrong kind
#include <cstdio>
KW_KERNEL void k(float* out) {
  std::printf("%d\n", out[0]);  // error: printf's '%d' needs an integer, not 'float'
}

//--- printf that writes through a pointer
#include <cstdio>
KW_KERNEL void k(int* out) {
  std::printf("%n", out);  // error: printf in a kernel does not support the conversion at "%n"
}

//--- printf with an unfinished conversion
#include <cstdio>
KW_KERNEL void k(int* out) {
  std::printf("%d %", out[0]);  // error: printf in a kernel does not support the conversion at "%"
}

//--- printf with a format from a buffer
#include <cstdio>
KW_KERNEL void k(const char* format) {
  std::printf(format, 1);  // error: printf's format must be a string literal in a kernel
}
