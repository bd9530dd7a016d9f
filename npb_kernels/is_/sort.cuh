// Sorts each tile of keys by bucket in shared memory, and stores it as remainders.
#pragma once

#include "include/scan.cuh"
#include "is_/buckets.cuh"

// NPB's two changes for this iteration, made by the block that will read them.
__device__ inline void change_keys(u32 iteration, u32* keys) {
  const u32 position = iteration + threadIdx.x * NITER;
  if (threadIdx.x < 2 && position / TILE % gridDim.x == blockIdx.x)
    keys[position] = threadIdx.x ? kValues - iteration : iteration;
}

__global__ void __launch_bounds__(SORT_THREADS, SORT_RESIDENT)
    sort_tiles(u32* iteration, u32* keys, Vector<Remainder>* remainders, RunStarts* starts,
               Rank* quarter_counts, Rank* stripe_counts, u32* tickets) {
  constexpr int kLoads = ceil_div(TILE / 4, SORT_THREADS);
  constexpr int kCursors = BUCKETS * COPIES, kOwnCursors = kCursors / SORT_THREADS;
  constexpr int kStores = ceil_div(TILE, Vector<Remainder>::kCount);
  using Cursors = Vector<u32, kOwnCursors>;
  u32* cursors = dynamic_shared<u32>();
  Remainder* sorted = reinterpret_cast<Remainder*>(cursors + kCursors);
  Cursors& own_cursors = reinterpret_cast<Cursors*>(cursors)[threadIdx.x];
  const bool has_keys = TILE / 4 >= SORT_THREADS || threadIdx.x < TILE / 4;
  const auto cursor_of = [&](u32 key) {
    const u32 offset = (bucket_of(key) * (COPIES * 4)) | (threadIdx.x % COPIES * 4);
    return reinterpret_cast<u32*>(reinterpret_cast<char*>(cursors) + offset);
  };
  const auto load = [&](int tile, int i) {
    const uint4 four = load_streaming(reinterpret_cast<const uint4*>(keys + Index(tile) * TILE) +
                                      threadIdx.x + i * SORT_THREADS);
    return Vector<u32>{{four.x, four.y, four.z, four.w}};
  };

  if (blockIdx.x <= 2 * NITER / TILE) {
    change_keys(iteration[1] + 1, keys);
    if (blockIdx.x == 0 && threadIdx.x == 0) iteration[0] = iteration[1];
    __syncthreads();
  }
  Vector<u32> held[kLoads];
#pragma unroll
  for (int i = 0; i < kLoads; ++i)
    if (has_keys) held[i] = load(blockIdx.x, i);
  for (int i = blockIdx.x * SORT_THREADS + threadIdx.x; i < kQuarters * kSlices;
       i += gridDim.x * SORT_THREADS)
    stripe_counts[i] = kPending;
  if (blockIdx.x == 0 && threadIdx.x == 0) *tickets = 0;

  u32 in_quarter[kQuarters - 1] = {};
  for (int tile = blockIdx.x; tile < kTiles; tile += gridDim.x) {
    own_cursors = {};
    __syncthreads();
    u32 packed = 0;
#pragma unroll
    for (int i = 0; i < kLoads; ++i)
#pragma unroll
      for (const u32 key : held[i].at)
        if (has_keys) {
          atomicAdd(cursor_of(key), u32(sizeof(Remainder)));
          packed += 1u << (key / kQuarter * 8);
        }
#pragma unroll
    for (int q = 0; q < kQuarters - 1; ++q) in_quarter[q] += packed >> 8 * q & 0xff;
    __syncthreads();

    Cursors own = own_cursors;
    u32 sum = 0;
#pragma unroll
    for (const u32 count : own.at) sum += count;
    u32 start = block_scan(sum).before;
#pragma unroll
    for (int i = 0; i < kOwnCursors; ++i) {
      const u32 count = own.at[i], cursor = threadIdx.x * kOwnCursors + i;
      if (cursor % COPIES == 0) starts[tile][cursor / COPIES] = start / sizeof(Remainder);
      own.at[i] = start;
      start += count;
    }
    own_cursors = own;
    if (threadIdx.x == 0) starts[tile][BUCKETS] = TILE;
    __syncthreads();

    const int next = tile + gridDim.x;
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      if (!has_keys) break;
      u32 place[4];
#pragma unroll
      for (int j = 0; j < 4; ++j)
        place[j] = atomicAdd(cursor_of(held[i].at[j]), u32(sizeof(Remainder)));
#pragma unroll
      for (int j = 0; j < 4; ++j)
        *reinterpret_cast<Remainder*>(reinterpret_cast<char*>(sorted) + place[j]) =
            remainder_of(held[i].at[j]);
      if (next < kTiles) held[i] = load(next, i);
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < ceil_div(kStores, SORT_THREADS); ++i) {
      const int at = threadIdx.x + i * SORT_THREADS;
      if (kStores >= SORT_THREADS || at < kStores)
        remainders[Index(tile) * kStores + at] = reinterpret_cast<Vector<Remainder>*>(sorted)[at];
    }
  }
  __shared__ Rank of_block[kQuarters - 1];
  if (threadIdx.x < kQuarters - 1) of_block[threadIdx.x] = 0;
  __syncthreads();
#pragma unroll
  for (int q = 0; q < kQuarters - 1; ++q) {
    const Rank of_warp = warp_reduce(Rank(in_quarter[q]));
    if (threadIdx.x % kWarpSize == 0) atomicAdd(of_block + q, of_warp);
  }
  __syncthreads();
  if (threadIdx.x < kQuarters - 1)
    quarter_counts[threadIdx.x * SORT_BLOCKS + blockIdx.x] = of_block[threadIdx.x];
}
