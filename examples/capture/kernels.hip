// The simulated device does not execute these. It goes by their names: see docs/simulated-device.md.
extern "C" {
__global__ void gate(volatile unsigned *flag) {
  while (!*flag) {
  }
}
__global__ void spin(unsigned microseconds) {}
__global__ void spin_left(unsigned microseconds) {}
__global__ void spin_right(unsigned microseconds) {}
__global__ void produce(unsigned) {}
__global__ void consume(unsigned) {}
__global__ void spill(unsigned *out) {
  volatile unsigned stack[256];
  stack[threadIdx.x] = 1;
  *out = stack[*out];
}
}

template <typename T> __global__ void scale(T *values) {
  __shared__ T tile[64];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = 2 * tile[63 - threadIdx.x];
}
template __global__ void scale<float>(float *);
