// Kernels that each press on one limit of the device.
#include "include/types.cuh"

__global__ void nothing() {}

__global__ void copy(const double2* __restrict__ from, double2* __restrict__ to) {
  const i64 index = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  to[index] = from[index];
}

// Independent chains hide the latency of one multiply-add.
__global__ void multiply_add(int repeats, double factor, double* sink) {
  double chains[CHAINS];
  for (int chain = 0; chain < CHAINS; ++chain) chains[chain] = threadIdx.x + chain;
  for (int repeat = 0; repeat < repeats; ++repeat) {
#pragma unroll
    for (int link = 0; link < LINKS; ++link) {
#pragma unroll
      for (int chain = 0; chain < CHAINS; ++chain) chains[chain] = chains[chain] * factor + factor;
    }
  }
  double sum = 0;
  for (int chain = 0; chain < CHAINS; ++chain) sum += chains[chain];
  if (sum < 0) *sink = sum;  // never, but the compiler cannot know
}

// Keeps the stream busy while the host queues work behind it.
__global__ void hold(i64 cycles) {
#ifndef EMULATED
  const i64 start = clock64();
  while (clock64() - start < cycles) {
  }
#endif
}
