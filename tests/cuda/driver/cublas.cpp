// Stands in for cuBLAS: column-major, on the handle's stream, and as imprecise as each setting allows.
#include <cstdint>

#include <kernway/kernel/half.hpp>

#include "control.hpp"

namespace {

/// cuBLAS's numbers, written out apart from the provider's.
constexpr unsigned not_initialized = 1, invalid_value = 7, execution_failed = 13, not_supported = 15;
constexpr unsigned real_32f = 0, real_64f = 1, real_16f = 2, real_16bf = 14;
constexpr unsigned compute_32f = 68, compute_64f = 70;
constexpr unsigned disallow_reduced_precision_reduction = 16;

struct Handle {
  void* object = nullptr;
  void* stream = nullptr;
  unsigned math_mode = 0;
};

template <class Visit>
auto with_type(unsigned type, const Visit& visit) {
  if (type == real_16f) return visit(kw::half{});
  if (type == real_16bf) return visit(kw::bfloat16{});
  return type == real_32f ? visit(float{}) : visit(double{});
}

struct Matrix {
  const void* address;
  unsigned type;
  /// As it lies in memory.
  int rows, columns, stride;

  [[nodiscard]] bool is_valid() const { return rows > 0 && columns > 0 && stride >= rows; }
  [[nodiscard]] test_driver::Range range() const {
    const std::uint64_t size = with_type(type, [](auto zero) { return sizeof zero; });
    return {address, (std::uint64_t{1} * (columns - 1) * stride + rows) * size, size};
  }
  [[nodiscard]] double get(const char* data, std::int64_t row, std::int64_t column) const {
    return with_type(type, [&]<class T>(T) {
      return static_cast<double>(reinterpret_cast<const T*>(data)[row + column * stride]);
    });
  }
  void set(char* data, std::int64_t row, std::int64_t column, double value) const {
    with_type(type,
              [&]<class T>(T) { reinterpret_cast<T*>(data)[row + column * stride] = static_cast<T>(value); });
  }
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

unsigned cublasCreate_v2(void** handle) {
  void* object = test_driver::create_library_object("cublasCreate");
  if (object == nullptr) return not_initialized;
  *handle = new Handle{object};
  return 0;
}

unsigned cublasDestroy_v2(void* handle) {
  test_driver::destroy_library_object("cublasDestroy", static_cast<Handle*>(handle)->object);
  delete static_cast<Handle*>(handle);
  return 0;
}

unsigned cublasSetStream_v2(void* handle, void* stream) {
  static_cast<Handle*>(handle)->stream = stream;
  return 0;
}

unsigned cublasSetMathMode(void* handle, unsigned mode) {
  // The other modes allow TF32 and its like.
  if ((mode & ~disallow_reduced_precision_reduction) != 0) return not_supported;
  static_cast<Handle*>(handle)->math_mode = mode;
  return 0;
}

unsigned cublasGemmEx(void* any_handle, unsigned transa, unsigned transb, int m, int n, int k,
                      const void* alpha, const void* A, unsigned Atype, int lda, const void* B,
                      unsigned Btype, int ldb, const void* beta, void* C, unsigned Ctype, int ldc,
                      unsigned compute, int algorithm) {
  const Handle handle = *static_cast<Handle*>(any_handle);
  const Matrix a{A, Atype, transa != 0 ? k : m, transa != 0 ? m : k, lda};
  const Matrix b{B, Btype, transb != 0 ? n : k, transb != 0 ? k : n, ldb};
  const Matrix c{C, Ctype, m, n, ldc};
  if (!a.is_valid() || !b.is_valid() || !c.is_valid() || algorithm != -1) return invalid_value;
  const bool is_double = Atype == real_64f;
  if (Btype != Atype || compute != (is_double ? compute_64f : compute_32f) ||
      (Ctype != Atype && (is_double || Ctype != real_32f)))
    return not_supported;

  const auto scalar = [&](const void* place) {
    return is_double ? *static_cast<const double*>(place) : *static_cast<const float*>(place);
  };
  const auto multiply = [=, alpha = scalar(alpha), beta = scalar(beta)](const std::vector<char*>& data) {
    const unsigned sum_type = handle.math_mode == 0 || is_double ? Ctype : real_32f;
    for (int i = 0; i < m; ++i) {
      for (int j = 0; j < n; ++j) {
        double sum = 0;
        for (int p = 0; p < k; ++p) {
          sum += (transa != 0 ? a.get(data[0], p, i) : a.get(data[0], i, p)) *
                 (transb != 0 ? b.get(data[1], j, p) : b.get(data[1], p, j));
          sum = with_type(sum_type, [&]<class T>(T) { return static_cast<double>(static_cast<T>(sum)); });
        }
        c.set(data[2], i, j, alpha * sum + (beta == 0 ? 0 : beta * c.get(data[2], i, j)));
      }
    }
  };
  return test_driver::queue_library_work("cublasGemmEx", handle.object, handle.stream,
                                         {a.range(), b.range(), c.range()}, multiply)
             ? 0
             : execution_failed;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
