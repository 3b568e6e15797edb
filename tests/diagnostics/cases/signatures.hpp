#include <kernway/kernel.hpp>

//--- kernel that returns a value
KW_KERNEL int k(int* out) {  // error: void
  return out[0];
}

//--- pointer inside an element
struct Node { int value; Node* next; };
KW_KERNEL void k(
    std::span<Node> nodes) {  // error: pointer
  nodes[0].value = 1;
}

//--- buffer of pointers
KW_KERNEL void k(
    float** rows) {  // error: pointer
  rows[0][0] = 1;
}

//--- pointer inside a struct parameter
struct View { float* data; int size; };
struct Arguments { View views[2]; };
KW_KERNEL void k(
    Arguments arguments) {  // error: pointer
  arguments.views[0].data[0] = 1;
}

//--- span inside a struct parameter
struct Image { std::span<float> pixels; int width; };
KW_KERNEL void k(
    Image image) {  // error: pointer
  image.pixels[0] = 1;
}

//--- reference parameter
KW_KERNEL void k(
    int& result) {  // error: reference
  result = 1;
}

//--- std::vector parameter
#include <vector>
KW_KERNEL void k(
    std::vector<int> values) {  // error: 'values'
  values[0] = 1;
}

//--- parameter that is not trivially copyable
struct Counted { int copies; Counted(const Counted& other) : copies(other.copies + 1) {} };
KW_KERNEL void k(int* out,
    Counted counted) {  // error: trivially copyable
  out[0] = counted.copies;
}

//--- function pointer parameter
KW_KERNEL void k(int* out,
    int (*function)(int)) {  // error: 'function'
  out[0] = function(1);
}

//--- buffer without an element type
KW_KERNEL void k(
    void* data) {  // error: 'data'
  *static_cast<int*>(data) = 1;
}

//--- buffer of long double
KW_KERNEL void k(
    std::span<long double> values) {  // error: long double
}

//--- kernel that is a member function
struct Filter {
  int gain;
  KW_KERNEL void k(int* out) { out[0] *= gain; }  // error: member
};

//--- variadic kernel
KW_KERNEL void k(int* out, ...) {  // error: vari
  out[0] = 1;
}
