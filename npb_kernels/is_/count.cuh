// Counts each bucket's keys by value in shared memory, and turns the counts into ranks.
#pragma once

#include "include/scan.cuh"
#include "is_/buckets.cuh"

constexpr u32 kWidth = COUNTERS / kQuarters;  // of a slice
using Counter = Select<NARROW, u16, u32>::Type;

// Returns nothing.
__device__ inline void count_runs(int slice, const Vector<Remainder>* __restrict__ remainders,
                                  const RunStarts* __restrict__ starts, u32* counters) {
  constexpr int kPerLoad = Vector<Remainder>::kCount, kGroups = COUNT_THREADS / LANES;
  const int bucket = slice / kParts, lane = threadIdx.x % LANES;
  const auto count = [&](u32 remainder) {
    if (NARROW)
      atomicAdd(counters + remainder / 2, 1u << remainder % 2 * 16);
    else if (remainder / kWidth % kParts == slice % kParts)
      atomicAdd(
          counters + (kParts == 1 ? remainder : remainder / kStripe * kWidth + remainder % kWidth),
          1u);
  };
  int tile = kTiles - 1 - threadIdx.x / LANES;
  int next_begin = 0, next_end = 0;
  if (tile >= 0) next_begin = starts[tile][bucket], next_end = starts[tile][bucket + 1];
  for (; tile >= 0; tile -= kGroups) {
    const int begin = next_begin, end = next_end;
    if (tile >= kGroups)
      next_begin = starts[tile - kGroups][bucket], next_end = starts[tile - kGroups][bucket + 1];
    const uint4* vectors =
        reinterpret_cast<const uint4*>(remainders) + Index(tile) * ceil_div(TILE, kPerLoad);
#pragma unroll 1
    for (int first = u32(begin) / kPerLoad + lane; first * kPerLoad < end; first += LOADS * LANES) {
      uint4 held[LOADS];
#pragma unroll
      for (int i = 0; i < LOADS; ++i)
        if ((first + i * LANES) * kPerLoad < end) held[i] = __ldg(vectors + first + i * LANES);
#pragma unroll
      for (int i = 0; i < LOADS; ++i) {
        const int at = (first + i * LANES) * kPerLoad;
        if (at >= end) break;
        const u32 words[] = {held[i].x, held[i].y, held[i].z, held[i].w};
#pragma unroll
        for (int j = 0; j < kPerLoad; ++j)
          if ((i > 0 || j >= begin - at) && j < end - at)
            count(kPerLoad == 4 ? words[j % 4]
                  : j % 2       ? words[j / 2] >> 16
                                : words[j / 2] & 0xffff);
      }
    }
  }
}

__global__ void __launch_bounds__(COUNT_THREADS, COUNT_RESIDENT)
    count_buckets(u32* iteration, const u32* keys, const Vector<Remainder>* remainders,
                  const RunStarts* starts, const Rank* quarter_counts, volatile Rank* stripe_counts,
                  u32* tickets, const i64* test_index, Rank* table, Rank* test_ranks) {
  constexpr int kWarps = COUNT_THREADS / kWarpSize, kWarpsPerQuarter = kWarps / kQuarters;
  constexpr int kSegment = COUNTERS / kWarps / 4;
  struct alignas(4 * sizeof(Counter)) Four {
    Counter at[4];
  };
  const int lane = threadIdx.x % kWarpSize, warp = threadIdx.x / kWarpSize;
  const int quarter = warp / kWarpsPerQuarter;
  __shared__ int ticket;
  __shared__ Rank of_warp[kWarps], below[kWarps];
  if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1u);
  const u32 test_key = threadIdx.x < kTestKeys ? keys[test_index[threadIdx.x]] : 0;
  const u32 done = iteration[0];
  for (int i = threadIdx.x; i < COUNTERS * sizeof(Counter) / 16; i += COUNT_THREADS)
    dynamic_shared<uint4>()[i] = {};
  __syncthreads();
  const int slice = ticket;
  if (slice == 0 && threadIdx.x == 0) iteration[1] = done + 1;
  count_runs(slice, remainders, starts, dynamic_shared<u32>());
  __syncthreads();

  const Four* segment = dynamic_shared<Four>() + warp * kSegment;
  Rank sum = 0;
  for (int i = lane; i < kSegment; i += kWarpSize) {
    const Four four = segment[i];
    for (const Counter count : four.at) sum += count;
  }
  sum = warp_reduce(sum);
  if (lane == 0) of_warp[warp] = sum;
  __syncthreads();
  const int peer = quarter * kWarpsPerQuarter + lane;
  const int thread = threadIdx.x % (kWarpsPerQuarter * kWarpSize);
  if (thread == 0) {
    Rank total = 0;
    for (int i = 0; i < kWarpsPerQuarter; ++i) total += of_warp[warp + i];
    stripe_counts[quarter * kSlices + slice] = total;
  }
  sum = 0;
  for (int i = thread; i < quarter * SORT_BLOCKS; i += kWarpsPerQuarter * kWarpSize)
    sum += quarter_counts[i];
  for (int i = thread; i < slice; i += kWarpsPerQuarter * kWarpSize) {
    Rank count;
    do count = stripe_counts[quarter * kSlices + i];
    while (count == kPending);
    sum += count;
  }
  sum = warp_reduce(sum);
  if (lane == 0) below[warp] = sum;
  __syncthreads();
  Rank rank =
      warp_reduce(lane < kWarpsPerQuarter ? below[peer] + (peer < warp ? of_warp[peer] : 0) : 0);
  auto* out = reinterpret_cast<Vector<Rank, 4>*>(table + quarter * kQuarter + slice * kWidth) +
              warp % kWarpsPerQuarter * kSegment;
#pragma unroll 4
  for (int first = 0; first < kSegment; first += kWarpSize) {
    const int i = first + lane;
    const Four four = kSegment >= kWarpSize || i < kSegment ? segment[i] : Four{};
    const Prefix<Rank> lanes = warp_scan(Rank(four.at[0]) + four.at[1] + four.at[2] + four.at[3]);
    Vector<Rank, 4> ranks = {{rank + lanes.before}};
    for (int j = 1; j < 4; ++j) ranks.at[j] = ranks.at[j - 1] + four.at[j - 1];
    if (i < kSegment) out[i] = ranks;
    rank += lanes.total;
  }
  __syncthreads();
  if (threadIdx.x < kTestKeys && test_key / kWidth % kSlices == slice)
    test_ranks[done * kTestKeys + threadIdx.x] = table[test_key];
}
