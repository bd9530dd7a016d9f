// Kernels that show that the driver did its work. They do little of their own.
//
// Constants: STAMP, the value that `stamp` starts with; CHAINS and LINKS, the size of `mix`.
#include "include/types.cuh"

// Replaced in the PTX before each compilation, so that no cache has seen the text.
__device__ unsigned stamp = STAMP;

__global__ void increment(unsigned* words) { ++words[blockIdx.x * blockDim.x + threadIdx.x]; }

// Long straight code with many live values, for the compiler to schedule and to give registers.
__global__ void mix(unsigned* result) {
  unsigned chains[CHAINS];
#pragma unroll
  for (int chain = 0; chain < CHAINS; ++chain) chains[chain] = stamp + chain;
#pragma unroll
  for (unsigned link = 0; link < LINKS; ++link) {
#pragma unroll
    for (int chain = 0; chain < CHAINS; ++chain) {
      chains[chain] = (chains[chain] ^ (chains[(chain + 1) % CHAINS] >> 7)) * (2 * link + 3) + 1;
    }
  }
  unsigned sum = 0;
#pragma unroll
  for (int chain = 0; chain < CHAINS; ++chain) sum += chains[chain];
  *result = sum;
}
