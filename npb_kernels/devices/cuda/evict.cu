// Fills the L2 cache with lines that nothing will read, by writing a buffer larger than it.
#include "include/types.cuh"

__global__ void npb_evict_cache(double2* buffer) {
  buffer[i64(blockIdx.x) * blockDim.x + threadIdx.x] = make_double2(0, 0);
}
