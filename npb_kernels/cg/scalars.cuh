// Dot products pass from one launch to the next as a share from each block.
#pragma once

#include "cg/quotient.cuh"
#include "include/overlap.cuh"
#include "include/reduce.cuh"

constexpr int kVectorBlocks = LENGTH / VECTOR_THREADS;
constexpr int kProductBlocks = GROUPS * PARTS;

// Every thread of the block must call it.
__device__ inline void write_share(double term, double* shares) {
  const double share = block_reduce(term);
  if (threadIdx.x == 0) shares[blockIdx.x] = share;
}

// Each warp adds them for itself, in the same order, which is quicker than a barrier.
template <int Count>
__device__ inline double sum_shares(const double* shares) {
  double sum = 0;
#pragma unroll 8
  for (int first = 0; first < Count; first += kWarpSize) {
    const int i = first + threadIdx.x % kWarpSize;
    if (i < Count) sum += shares[i];
  }
  return warp_reduce(sum);
}

// The weight of the old direction in the new one. Also records rho[step] = r.r.
__device__ inline double find_beta(int step, const double* rr_shares, double* rho) {
  const double previous = step == 0 ? 0 : rho[step - 1];
  const double rr = sum_shares<kVectorBlocks>(rr_shares);
  if (blockIdx.x == 0 && threadIdx.x == 0) rho[step] = rr;
  return quotient(rr, previous);
}
