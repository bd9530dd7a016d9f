// Prefix sums of integers over a warp and a block, in thread order.
// Blocks must be whole warps, and every thread must take part.
#pragma once

#include "include/reduce.cuh"

template <class T>
struct Prefix {
  T before;  // the sum over the threads before this one
  T total;   // the sum over all of them
};

template <class T>
__device__ inline Prefix<T> warp_scan(T value) {
  const int lane = thread_in_block() % kWarpSize;
  T through = value;
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const T earlier = __shfl_up_sync(kAllLanes, through, distance);
    if (lane >= distance) through += earlier;
  }
  return {T(through - value), __shfl_sync(kAllLanes, through, kWarpSize - 1)};
}

template <class T>
__device__ inline Prefix<T> block_scan(T value) {
  __shared__ T of_warp[kWarpSize];
  const int lane = thread_in_block() % kWarpSize, warp = thread_in_block() / kWarpSize;
  const Prefix<T> lanes = warp_scan(value);
  __syncthreads();  // an earlier call may still be reading
  if (lane == 0) of_warp[warp] = lanes.total;
  __syncthreads();
  const Prefix<T> warps = warp_scan(lane < threads_in_block() / kWarpSize ? of_warp[lane] : T(0));
  return {T(__shfl_sync(kAllLanes, warps.before, warp) + lanes.before), warps.total};
}
