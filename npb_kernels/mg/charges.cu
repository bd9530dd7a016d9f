// Places the charges where a random field has its ten least and ten greatest values (zran3).
// The field is never stored: a first pass keeps the few draws near either end of their range.
//
// Constants (-D):
//   N           points along an edge of the finest grid
//   CANDIDATES  the length of the list of extreme draws

#include "include/random.cuh"
#include "mg/charges.cuh"

constexpr u64 kSeed = 314159265;
constexpr i64 kPoints = i64(N) * N * N;

// A quarter of the list fills on average: far more than twenty, and far from overflowing.
constexpr u64 kMargin = (kRandomMask + 1) / kPoints * (CANDIDATES / 8);

__device__ inline u64 state_at(i64 point) { return kSeed * random_jump(point + 1); }

__global__ void find_candidates(i64* candidates, u32* count) {
  const i64 first = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
  const u64 jump = random_jump(threads);
  u64 state = state_at(first);
  for (i64 point = first; point < kPoints; point += threads, state *= jump)
    if (((state + kMargin) & kRandomMask) < 2 * kMargin) candidates[atomicAdd(count, 1)] = point;
}

// A thread ranks each candidate. No two draws are equal within the generator's period.
__global__ void __launch_bounds__(CANDIDATES)
    place_charges(const i64* candidates, const u32* count, Charge* charges) {
  __shared__ u64 draws[CANDIDATES];
  const int i = threadIdx.x, found = *count;
  if (i < found) draws[i] = state_at(candidates[i]) & kRandomMask;
  __syncthreads();
  if (i >= found) return;
  int below = 0;
  for (int other = 0; other < found; ++other) below += draws[other] < draws[i];
  const int above = found - 1 - below;
  const int x = candidates[i] % N, y = candidates[i] / N % N, z = candidates[i] / N / N;
  if (below < kChargesOfEachSign) charges[below] = {x, y, z, -1};
  if (above < kChargesOfEachSign) charges[kChargesOfEachSign + above] = {x, y, z, 1};
}
