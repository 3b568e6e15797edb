#include <kernway/kernel.hpp>

//--- mutable global
int calls;
int next() {
  return ++calls;  // error: 'calls'
}
KW_KERNEL void k(int* out) {
  out[0] = next();  // called from 'k'
}

//--- mutable global that is only read
float scale = 2;
KW_KERNEL void k(float* out) {
  out[0] *= scale;  // error: 'scale'
}

//--- constant that is set when the program starts
int configured();
const int limit = configured();
KW_KERNEL void k(int* out) {
  out[0] = limit;  // error: 'limit'
}

//--- constant of another file
extern const int table[4];
KW_KERNEL void k(int* out) {
  out[0] = table[out[1]];  // error: 'table'
}

//--- static local
KW_KERNEL void k(int* out) {
  static int calls = 0;  // error: 'calls'
  out[0] = ++calls;
}

//--- static member
struct Statistics { static inline int calls = 0; };
KW_KERNEL void k(int* out) {
  out[0] = Statistics::calls;  // error: calls'
}

//--- thread_local
KW_KERNEL void k(int* out) {
  thread_local int calls;  // error: 'calls'
  out[0] = ++calls;
}

//--- long double
KW_KERNEL void k(double* out) {
  long double wide = out[0];  // error: long double
  out[0] = wide * wide;
}

//--- __int128
KW_KERNEL void k(std::uint64_t* out) {
  out[0] = static_cast<unsigned __int128>(out[1]) * out[2] >> 64;  // error: __int128
}

//--- variable-length array
KW_KERNEL void k(int* out, int n) {
  int cells[n];  // error: length
  out[0] = cells[0] = 1;
}

//--- initialised shared variable
KW_KERNEL void k(int* out) {
  KW_SHARED int total = 0;  // error: initial
  out[0] = total;
}

//--- initialised shared array
KW_KERNEL void k(int* out) {
  KW_SHARED int tile[16] = {};  // error: initial
  out[0] = tile[0];
}

//--- shared variable with member initialisers
struct Sum { int value = 5; };
KW_KERNEL void k(int* out) {
  KW_SHARED Sum sum;  // error: initial
  out[0] = sum.value;
}

//--- pointer stored in a buffer
KW_KERNEL void k(std::uint64_t* out) {
  *reinterpret_cast<std::uint64_t**>(out) = out;  // error: pointer
}

//--- pointer made from an integer
KW_KERNEL void k(std::uint64_t* out) {
  *reinterpret_cast<int*>(out[0]) = 1;  // error: pointer
}

//--- write to a read-only buffer
KW_KERNEL void k(const int* in) {
  const_cast<int*>(in)[0] = 1;  // error: 'in'
}

//--- write to a constant table
constexpr int table[2] = {1, 2};
KW_KERNEL void k(int* out) {
  const_cast<int*>(table)[out[0]] = 1;  // error: 'table'
}
