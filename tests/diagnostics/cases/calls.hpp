#include <kernway/kernel.hpp>

//--- direct recursion
int factorial(int n) {
  return n < 2 ? 1 : n * factorial(n - 1);  // error: recursion is not allowed in a kernel: 'factorial' calls itself
}
KW_KERNEL void k(int* out) {
  out[0] = factorial(out[1]);  // note: in 'factorial', called from kernel 'k'
}

//--- mutual recursion
bool odd(int n);
bool even(int n) {
  return n == 0 || odd(n - 1);  // note: in 'odd', called from 'even'
}
bool odd(int n) {
  return n != 0 && even(n - 1);  // error: recursion is not allowed in a kernel: 'even' calls itself
}
KW_KERNEL void k(int* out) {
  out[0] = even(out[1]);  // note: in 'even', called from kernel 'k'
}

//--- recursion through a lambda
KW_KERNEL void k(int* out) {
  const auto sum = [](const auto& self, int n) -> int {
    return n == 0 ? 0 : n + self(self, n - 1);  // error: recursion is not allowed in a kernel: a lambda calls itself
  };
  out[0] = sum(sum, out[1]);  // note: in a lambda, called from kernel 'k'
}

//--- a kernel that calls itself
KW_KERNEL void k(int* out) {
  if (--out[0] > 0) k(out);  // error: recursion is not allowed in a kernel: 'k' calls itself
}

//--- virtual call
struct Shape {
  virtual int area() const { return 1; }
};
int measure(const Shape& shape) {
  return shape.area();  // error: virtual calls are not allowed in a kernel, and 'Shape::area' is virtual
}
KW_KERNEL void k(int* out) {
  out[0] = measure(*reinterpret_cast<Shape*>(out));  // note: in 'measure', called from kernel 'k'
}

//--- object with virtual functions
struct Shape {
  virtual int area() const { return 1; }
};
KW_KERNEL void k(int* out) {
  Shape shape;
  out[0] = shape.area();  // error: virtual calls are not allowed in a kernel, and 'Shape::area' is virtual
}

//--- virtual base
struct Base { int value; };
struct Derived : virtual Base {};
KW_KERNEL void k(int* out) {
  Derived derived;  // error: virtual base classes are not allowed in a kernel
  out[0] = derived.value = 1;
}

//--- function without a body
int elsewhere(int);
template <class T>
T inner(T value) {
  return elsewhere(value);  // error: 'elsewhere' has no body here
}
struct Outer {
  int value;
  Outer(int given) : value(inner(given)) {}  // note: in 'inner', called from 'Outer::Outer'
};
KW_KERNEL void k(int* out) {
  out[0] = Outer(out[1]).value;  // note: in 'Outer::Outer', called from kernel 'k'
}

//--- C library function
#include <cstdlib>
KW_KERNEL void k(int* out) {
  out[0] = std::rand();  // error: 'rand' has no body here
}

//--- function pointer chosen at run time
int up(int n) { return n + 1; }
int down(int n) { return n - 1; }
KW_KERNEL void k(int* out) {
  out[0] = (out[1] ? &up : &down)(3);  // error: function pointers are not allowed in a kernel
}

//--- std::function
#include <functional>
KW_KERNEL void k(int* out) {
  std::function<int(int)> f = [](int n) { return n; };  // error: function pointers are not allowed in a kernel
  out[0] = f(1);
}

//--- what no kernel reaches is free
#include <vector>
int host_only(int n) {
  static int calls;
  if (++calls > 9) throw n;
  return n < 2 ? std::vector<int>(3).size() : host_only(n - 1);
}
constexpr int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
KW_KERNEL void k(int* out) {
  constexpr int folded = factorial(5);
  if constexpr (folded < 0) host_only(1);
  out[0] = folded + sizeof(host_only(2));
}
