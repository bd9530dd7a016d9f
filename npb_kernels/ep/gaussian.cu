// Draws pairs in the square, keeps those in the unit disc and tallies their Gaussian deviates.
//
// Nearly all the work is CUDA's log, division and sqrt, and a lane with a rejected pair would idle
// through them. So each warp packs its accepted pairs on a stack, and takes them off in full rows.
//
// Constants (-D):
//   BLOCKS, THREADS  the launch's shape
//   RESIDENT         blocks on a multiprocessor
//   PAIRS_PER_CHUNK  that a thread draws at a time
//   ROWS_PER_BATCH   of 32 pairs, that a warp tallies at a time

#include "include/random.cuh"
#include "include/reduce.cuh"

constexpr u64 kSeed = 271828183;
constexpr int kSums = 4, kAnnuli = 10;
constexpr int kWarps = THREADS / kWarpSize, kBatch = ROWS_PER_BATCH * kWarpSize;

struct Workspace {
  double2 accepted[kWarps][kBatch + PAIRS_PER_CHUNK * kWarpSize];
  double2 rejected[THREADS];  // never read: a store is quicker than a branch around it
  u32 counts[kAnnuli][THREADS];
};

// The generator's state times 2^6, which lines its 46 bits up with a mantissa. As two words, a
// step is two instructions.
struct Generator {
  u32 high, low;

  __device__ explicit Generator(u64 state) : high(state >> 26), low(state << 6) {}

  // The next draw, mapped to (-1, 1) by way of a number in [2, 4).
  __device__ double coordinate() {
    const u64 product = u64(low) * u32(kRandomMultiplier);
    high = high * u32(kRandomMultiplier) + u32(product >> 32);
    low = product;
    return __hiloint2double((high & 0xfffff) | 0x40000000, low) - 3.0;
  }
};

// The floor of the larger magnitude. It is below 10, so each number's high word decides it.
__device__ inline int annulus(double x, double y) {
  const int high = max(__double2hiint(x) & 0x7fffffff, __double2hiint(y) & 0x7fffffff);
  return int(__hiloint2double(high, 0));
}

__device__ inline double squared_length(double2 pair) { return pair.x * pair.x + pair.y * pair.y; }

__device__ inline void tally(double2 pair, double* sums, Workspace& shared) {
  const double t = squared_length(pair), factor = sqrt(-2 * log(t) / t);
  const double x = pair.x * factor, y = pair.y * factor;
  sums[0] += x;
  sums[1] += y;
  sums[2] += fabs(x);
  sums[3] += fabs(y);
  atomicAdd(&shared.counts[annulus(x, y)][threadIdx.x], 1u);  // one instruction, not three
}

// Pushes the accepted pairs of each lane's chunk, in a fixed order. Returns the stack's new size.
__device__ inline int draw_chunk(u64 state, double2* stack, int size, Workspace& shared) {
  const u32 lower_lanes = (1u << threadIdx.x % kWarpSize) - 1;
  Generator generator(state);
#pragma unroll
  for (int i = 0; i < PAIRS_PER_CHUNK; ++i) {
    const double2 pair = {generator.coordinate(), generator.coordinate()};
    const bool accepted = squared_length(pair) <= 1;
    const u32 votes = __ballot_sync(kAllLanes, accepted);
    double2* const place = stack + size + __popc(votes & lower_lanes);
    *(accepted ? place : shared.rejected + threadIdx.x) = pair;
    size += __popc(votes);
  }
  return size;
}

__global__ void clear_totals(double* totals, u32* arrivals) {
  totals[threadIdx.x] = 0;
  if (threadIdx.x == 0) *arrivals = 0;
}

// Adds chunks [first, end) to `totals`: four sums, then ten counts, which doubles hold exactly.
// Both ends are multiples of THREADS.
__global__ void __launch_bounds__(THREADS, RESIDENT)
    tally_deviates(i64 first, i64 end, double* partials, u32* arrivals, double* totals) {
  Workspace& shared = *dynamic_shared<Workspace>();
  const int lane = threadIdx.x % kWarpSize, warp = threadIdx.x / kWarpSize;
  for (int i = 0; i < kAnnuli; ++i) shared.counts[i][threadIdx.x] = 0;
  double sums[kSums] = {};
  double2* const stack = shared.accepted[warp];
  int size = 0;

  constexpr u64 kDrawsPerChunk = 2 * PAIRS_PER_CHUNK;
  constexpr u64 kToNextChunk = random_jump(BLOCKS * THREADS * kDrawsPerChunk);
  first += blockIdx.x * THREADS;
  u64 state = kSeed * random_jump((first + threadIdx.x) * kDrawsPerChunk);
  for (i64 chunk = first; chunk < end; chunk += BLOCKS * THREADS, state *= kToNextChunk) {
    size = draw_chunk(state, stack, size, shared);
    __syncwarp();
#pragma unroll 1
    while (size >= kBatch) {
      size -= kBatch;
#pragma unroll
      for (int i = 0; i < kBatch; i += kWarpSize) tally(stack[size + i + lane], sums, shared);
    }
    __syncwarp();
  }
  for (int i = lane; i < size; i += kWarpSize) tally(stack[i], sums, shared);

#pragma unroll
  for (int i = 0; i < kSums + kAnnuli; ++i) {
    const double of_block =
        block_reduce(i < kSums ? sums[i] : shared.counts[i - kSums][threadIdx.x]);
    if (threadIdx.x == 0) partials[i * BLOCKS + blockIdx.x] = of_block;
  }
  if (!is_last_block(arrivals)) return;
  for (int i = warp; i < kSums + kAnnuli; i += kWarps) {
    double total = 0;
    for (int block = lane; block < BLOCKS; block += kWarpSize)
      total += load_from_l2(partials + i * BLOCKS + block);
    total = warp_reduce(total);
    if (lane == 0) totals[i] += total;
  }
}
