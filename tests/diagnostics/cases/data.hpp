#include <kernway/kernel.hpp>

//--- mutable global
int calls;
int next() {
  return ++calls;  // error: a kernel cannot use the mutable global variable 'calls'
}
KW_KERNEL void k(int* out) {
  out[0] = next();  // note: in 'next', called from kernel 'k'
}

//--- mutable global that is only read
float scale = 2;
KW_KERNEL void k(float* out) {
  out[0] *= scale;  // error: a kernel cannot use the mutable global variable 'scale'
}

//--- constant that is set when the program starts
int configured();
const int limit = configured();  // error: 'configured' has no body here
KW_KERNEL void k(int* out) {
  out[0] = limit;
}

//--- constant of another file
extern const int table[4];
KW_KERNEL void k(int* out) {
  out[0] = table[out[1]];  // error: the value of 'table' is not known at compile time
}

//--- static local
KW_KERNEL void k(int* out) {
  static int calls = 0;  // error: a kernel cannot use the mutable static variable 'calls'
  out[0] = ++calls;
}

//--- static member
struct Statistics { static inline int calls = 0; };
KW_KERNEL void k(int* out) {
  out[0] = Statistics::calls;  // error: a kernel cannot use the mutable global variable 'calls'
}

//--- thread_local
KW_KERNEL void k(int* out) {
  thread_local int calls;  // error: a kernel cannot use the mutable static variable 'calls'
  out[0] = ++calls;
}

//--- long double
KW_KERNEL void k(double* out) {
  long double wide = out[0];  // error: the type 'long double' is not allowed in a kernel
  out[0] = wide * wide;
}

//--- complex function that kernels lack
KW_KERNEL void k(_Complex float* z) {
  z[0] = __builtin_ctanf(z[1]);  // error: the complex function 'ctan' is not available in a kernel
}

//--- complex integers
KW_KERNEL void k(_Complex int* z) {
  z[0] *= z[1];  // error: the parts of a _Complex number must be float or double
}

//--- operation that only _Complex has
KW_KERNEL void k(_Complex float* z) {
  z[0] = ~z[1];  // error: this operation on a _Complex number is not allowed in a kernel; use std::complex
}

//--- __int128
KW_KERNEL void k(std::uint64_t* out) {
  out[0] = static_cast<unsigned __int128>(out[1]) * out[2] >> 64;  // error: the type 'unsigned __int128' is not allowed in a kernel
}

//--- variable-length array
KW_KERNEL void k(int* out, int n) {
  int cells[n];  // error: variable-length arrays are not allowed in a kernel
  out[0] = cells[0] = 1;
}

//--- initialised shared variable
KW_KERNEL void k(int* out) {
  KW_SHARED int total = 0;  // error: KW_SHARED variable 'total' cannot have an initialiser, or a constructor or destructor that does anything
  out[0] = total;
}

//--- initialised shared array
KW_KERNEL void k(int* out) {
  KW_SHARED int tile[16] = {};  // error: KW_SHARED variable 'tile' cannot have an initialiser, or a constructor or destructor that does anything
  out[0] = tile[0];
}

//--- shared variable with member initialisers
struct Sum { int value = 5; };
KW_KERNEL void k(int* out) {
  KW_SHARED Sum sum;  // error: KW_SHARED variable 'sum' cannot have an initialiser, or a constructor or destructor that does anything
  out[0] = sum.value;
}

//--- pointer stored in a buffer
KW_KERNEL void k(std::uint64_t* out) {
  *reinterpret_cast<std::uint64_t**>(out) = out;  // error: this cast treats 'std::uint64_t' data as holding pointers, but pointers cannot be stored in buffers
}

//--- pointer made from an integer
KW_KERNEL void k(std::uint64_t* out) {
  *reinterpret_cast<int*>(out[0]) = 1;  // error: an integer cannot become a pointer in a kernel
}

//--- write to a read-only buffer
KW_KERNEL void k(const int* in) {
  const_cast<int*>(in)[0] = 1;  // error: kernel 'k' writes to 'in', which is const
}

//--- write to a constant table
constexpr int table[2] = {1, 2};
KW_KERNEL void k(int* out) {
  const_cast<int*>(table)[out[0]] = 1;  // error: kernel 'k' writes to 'table', which is const
}
