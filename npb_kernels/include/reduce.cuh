// Reductions over a warp, a block and a grid. Each adds in a fixed order, so results repeat.
// Blocks must be whole warps, and every thread must take part.
#pragma once

#include "include/intrinsics.cuh"

struct Sum {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

// Of values that are not negative.
struct Max {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a < b ? b : a;
  }
};

__device__ inline int thread_in_block() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}
__device__ inline int threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }

// Every lane gets the result.
template <class T, class Combine = Sum>
__device__ inline T warp_reduce(T value, Combine combine = {}) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(kAllLanes, value, distance));
  return value;
}

// Every thread gets the result.
template <class T, class Combine = Sum>
__device__ inline T block_reduce(T value, Combine combine = {}) {
  __shared__ T of_warp[kWarpSize];
  const int lane = thread_in_block() % kWarpSize;
  value = warp_reduce(value, combine);
  __syncthreads();  // an earlier call may still be reading
  if (lane == 0) of_warp[thread_in_block() / kWarpSize] = value;
  __syncthreads();
  return warp_reduce(lane < threads_in_block() / kWarpSize ? of_warp[lane] : T(0), combine);
}

// Combines `count` values that other blocks wrote. Every thread of the block gets the result.
template <class T, class Combine = Sum>
__device__ inline T reduce_partials(const T* partials, int count, Combine combine = {}) {
  T value = 0;
  for (int i = thread_in_block(); i < count; i += threads_in_block())
    value = combine(value, load_from_l2(partials + i));
  return block_reduce(value, combine);
}

// True in the last block to get here, which then sees what the others wrote before they did.
// `arrivals` must start at 0, and is 0 again for the next launch.
__device__ inline bool is_last_block(u32* arrivals) {
  __shared__ bool last;
  __syncthreads();
  if (thread_in_block() == 0) {
    const u32 others = gridDim.x * gridDim.y * gridDim.z - 1;
    __threadfence();
    last = atomicInc(arrivals, others) == others;
    __threadfence();
  }
  __syncthreads();
  return last;
}
