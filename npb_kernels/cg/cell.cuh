// The product of one cell and its slice of p, in shared memory.
#pragma once

#include "cg/stream.cuh"

struct Workspace {
  double p[WIDTH], q[ROWS];
  double open_sums[THREADS];  // of the row in which each thread's run ends
  int open_rows[THREADS];
};

// A thread's way through its run of packets.
struct Walk {
  u32 position;
  double sum;

  // One thread alone steps out of any row, so q needs no atomics.
  __device__ void take(const Packet& packet, Workspace& shared) {
    u32 rows[kPacketEntries + 1] = {position / WIDTH};
    double p[kPacketEntries];
#pragma unroll
    for (int k = 0; k < kPacketEntries; ++k) {
      position += packet.gap(k);
      rows[k + 1] = position / WIDTH;
      p[k] = shared.p[position % WIDTH];
    }
#pragma unroll
    for (int k = 0; k < kPacketEntries; ++k) {
      if (rows[k + 1] != rows[k]) {
        shared.q[rows[k]] = TILES == 1 ? sum : shared.q[rows[k]] + sum;
        sum = 0;
      }
      sum = fma(packet.value(k), p[k], sum);
    }
  }
};

// Of the threads whose walks ended in one row, the first adds up what they hold.
__device__ inline void close_rows(const Walk& walk, const Cell& cell, Workspace& shared) {
  int thread = threadIdx.x;
  shared.open_sums[thread] = walk.sum;
  shared.open_rows[thread] = walk.position / WIDTH;
  __syncthreads();
  const int busy_threads = min(cell.packets, THREADS);
  if (thread >= busy_threads) return;
  const int row = shared.open_rows[thread];
  if (thread > 0 && shared.open_rows[thread - 1] == row) return;
  double sum = shared.q[row];
  do sum += shared.open_sums[thread];
  while (++thread < busy_threads && shared.open_rows[thread] == row);
  shared.q[row] = sum;
}

// Calls visit(i, k) for this thread's share of [0, Count): its k-th index is i.
template <int Count, class Visit>
__device__ inline void for_own(Visit visit) {
#pragma unroll
  for (int k = 0; k < ceil_div(Count, THREADS); ++k)
    if (const int i = k * THREADS + threadIdx.x; i < Count) visit(i, k);
}

__device__ inline int part() { return blockIdx.x % PARTS; }
__device__ inline int first_row() { return blockIdx.x / PARTS * ROWS; }
__device__ inline int first_column(int tile) { return (part() * TILES + tile) * WIDTH; }
