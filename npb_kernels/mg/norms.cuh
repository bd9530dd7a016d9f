// The root mean square and the largest magnitude of the finest residual (NPB's norm2u3).
#pragma once

#include "include/reduce.cuh"

struct Norms {
  double squares = 0, largest = 0;  // of this thread's points

  // Combines every thread's, for a residual that left out `scale`.
  __device__ void finish(double scale, double* partials, u32* arrivals, double* norms) {
    const int blocks = gridDim.x * gridDim.y, block = blockIdx.x + gridDim.x * blockIdx.y;
    squares = block_reduce(squares);
    largest = block_reduce(largest, Max{});
    if (threadIdx.x == 0) partials[block] = squares, partials[blocks + block] = largest;
    if (!is_last_block(arrivals)) return;
    squares = reduce_partials(partials, blocks);
    largest = reduce_partials(partials + blocks, blocks, Max{});
    if (threadIdx.x != 0) return;
    norms[0] = fabs(scale) * sqrt(squares / N / N / N);
    norms[1] = fabs(scale) * largest;
  }
};
