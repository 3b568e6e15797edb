// Each `stops` marker names the kernel that is refused at that line, and a part of the message.
#include <cub/cub.cuh>

__global__ void sound(float* data) { data[threadIdx.x] = 1; }

__global__ void samples(cudaTextureObject_t image, float* out) {
  out[0] = tex2D<float>(image, 0.5f, 0.5f);  // stops samples: textures and surfaces
}

texture<float4, 1, cudaReadModeElementType> old_style;
__global__ void fetches(float* out) {
  out[0] = tex1Dfetch(old_style, 0).x;  // stops fetches: textures and surfaces
}

__device__ unsigned lane() {
  unsigned id;
  asm("mov.u32 %0, %%laneid;" : "=r"(id));  // stops asks_lane: inline PTX
  return id;
}
__global__ void asks_lane(unsigned* out) { out[0] = lane(); }

__global__ void has_constraint(float* out) {
  asm volatile("ld.f32 %0, [%1];" : "=f"(out[0]) : "l"(out));  // stops has_constraint: inline PTX
}

__global__ void reduces(int* out) {
  using Reduce = cub::BlockReduce<int, 128>;  // stops reduces: CUB is not available
  out[0] = Reduce().Sum(1);
}

__global__ void launches(float* data) {
  sound<<<1, 1>>>(data);  // stops launches: dynamic parallelism
}

__global__ void allocates(float* data) {
  cudaMalloc(&data, 4);  // stops allocates: call cudaMalloc on the host
}

int on_host;
__global__ void reads_host(int* out) {
  out[0] = on_host;  // stops reads_host: a variable of the host
}

__constant__ int fixed[2];
__global__ void writes_constant() {
  fixed[0] = 1;  // stops writes_constant: which is const
}

__device__ float* saved;
__global__ void keeps_pointer(float* data) {
  saved = data;  // stops keeps_pointer: holds a pointer
}

__global__ void hoards(int* out) {  // stops hoards: bytes of local arrays
  int all[1 << 20] = {};
  all[out[0]] = 1;
  out[0] = all[out[1]];
}

// Clang recovers from all that follows by leaving statements out, which must never pass for a kernel.
typedef missing_t real;  // stops uses_alias: unknown type name 'missing_t'
typedef real number;
__global__ void uses_alias(float* out) {
  number half_way = 0.5;
  out[0] = half_way;
}

struct Broken {
  absent_t member;  // stops uses_struct: unknown type name 'absent_t'
  int count;
};
__global__ void uses_struct(int* out) { out[0] = sizeof(Broken); }

__device__ float helper(unknown_t x) { return 1; }  // stops uses_overload: unknown type name 'unknown_t'
__device__ float helper(double x) { return 2; }
__global__ void uses_overload(float* out) { out[0] = helper(out[1]); }

constexpr int size() {
  int total = 1;
  gone_t more = total += 1;  // stops uses_constant: unknown type name 'gone_t'
  return total;
}
__global__ void uses_constant(int* out) { out[0] = size(); }

__constant__ int table[3] = {1, UNSET, 3};  // stops uses_table: undeclared identifier 'UNSET'
__global__ void uses_table(int* out) { out[0] = table[2]; }

__device__ float gain = UNSET;  // stops uses_gain: undeclared identifier 'UNSET'
__global__ void uses_gain(float* out) { out[0] = gain; }

struct Padded {
  char byte;
} __align__(UNSET);  // stops uses_attribute: undeclared identifier 'UNSET'
__global__ void uses_attribute(int* out) { out[0] = sizeof(Padded); }

struct Counter {
  __device__ void add(step_t step) {}  // stops uses_method: unknown type name 'step_t'
};
__global__ void uses_method(Counter counter) { counter.add(1); }

__global__ void bad_parameter(lost_t* out);
__global__ void bad_parameter(lost_t* out) {}  // stops bad_parameter: unknown type name 'lost_t'

template <class T>
__global__ void sometimes(T* out) {
  out[0] = out[0] % 2;  // stops sometimes<float>: invalid operands
}
template __global__ void sometimes<int>(int*);

struct Mixed {
  void upload(cublasHandle_t handle) { cublasDestroy(handle); }
  __device__ int twice() const { return 2 * value; }
  int value;
};
thrust::host_vector<int> data;
void twice(cudnnHandle_t);
__global__ void beside_host_code(Mixed mixed, int* data) { data[0] = mixed.twice(); }

void host() { sometimes<<<1, 1>>>(static_cast<float*>(nullptr)); }

REGISTER_PLUGIN(name)
__global__ void swallowed(int* out) {}  // stops (not parsed): expected ';'
