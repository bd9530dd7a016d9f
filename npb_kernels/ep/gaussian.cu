// Draws pairs in the square, keeps those in the unit disc and tallies their Gaussian deviates.
// Instruction issue is the limit. The loop has no branch, as a warp nearly always has a pair to
// keep.

#include "include/random.cuh"
#include "include/reduce.cuh"

constexpr u64 kSeed = 271828183;
constexpr int kSums = 4, kAnnuli = 10;

// -2 log(t) for t in (0, 1), to about an ulp, in a quarter of the library's instructions.
//
// With t = m 2^e and c the table's next point above m, log t = e log 2 + log c + log(m/c).
// No term is positive, so nothing cancels as t nears 1, and m/c is within 2^-8 of 1.
struct Logarithm {
  static constexpr int kBits = 8, kPoints = 1 << kBits;
  static constexpr int kCopies = 8;  // the lanes that load together each have their own banks
  double2 table[kPoints][kCopies];   // 1/c and -2 log c

  __device__ void fill() {
    for (int point = threadIdx.x; point < kPoints; point += THREADS) {
      const double inverse = 2.0 * kPoints / (kPoints + point + 1);
      const double2 entry = {inverse, 2 * log(inverse)};
      for (int copy = 0; copy < kCopies; ++copy) table[point][(point + copy) % kCopies] = entry;
    }
    __syncthreads();
  }

  __device__ double times_minus_two(double t) const {
    const u32 high = __double2hiint(t);
    const double m = __hiloint2double((high & 0xfffff) | 0x3fe00000, __double2loint(t));
    const int minus_e = 0x3fe - (high >> 20);
    const double2 entry = table[(high >> (20 - kBits)) % kPoints][threadIdx.x % kCopies];
    const double r = fma(m, entry.x, -1.0);
    const double series = -2 + r * (1 + r * (-2.0 / 3 + r * (0.5 + r * (-0.4 + r * (1.0 / 3)))));
    return fma(r, series, fma(double(minus_e), 2 * 0.6931471805599453, entry.y));
  }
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

__global__ void clear_totals(double* totals, u32* arrivals) {
  totals[threadIdx.x] = 0;
  if (threadIdx.x == 0) *arrivals = 0;
}

// Adds chunks [first, end) to `totals`: four sums, then ten counts, which doubles hold exactly.
__global__ void __launch_bounds__(THREADS, RESIDENT)
    tally_deviates(i64 first, i64 end, double* partials, u32* arrivals, double* totals) {
  __shared__ Logarithm logarithm;
  __shared__ u32 counts[kAnnuli][THREADS];
  for (int i = 0; i < kAnnuli; ++i) counts[i][threadIdx.x] = 0;
  logarithm.fill();

  constexpr u64 kDrawsPerChunk = 2 * PAIRS_PER_CHUNK;
  constexpr u64 kToNextChunk = random_jump(BLOCKS * THREADS * kDrawsPerChunk);
  first += blockIdx.x * THREADS + threadIdx.x;
  u64 state = kSeed * random_jump(first * kDrawsPerChunk);
  double sums[kSums] = {};
  for (i64 chunk = first; chunk < end; chunk += BLOCKS * THREADS, state *= kToNextChunk) {
    Generator generator(state);
#pragma unroll
    for (int pair = 0; pair < PAIRS_PER_CHUNK; ++pair) {
      const double u = generator.coordinate(), v = generator.coordinate();
      const double t = u * u + v * v;
      const bool kept = __double2hiint(t) < 0x3ff00000;  // t < 1
      const double radius_squared = logarithm.times_minus_two(t);
      const double scale = radius_squared * reciprocal_root(radius_squared * t);
      const double factor = kept ? scale : 0, x = u * factor, y = v * factor;
      sums[0] += x;
      sums[1] += y;
      sums[2] += fabs(x);
      sums[3] += fabs(y);
      atomicAdd(&counts[annulus(x, y)][threadIdx.x], u32(kept));  // one instruction, not three
    }
  }

#pragma unroll
  for (int i = 0; i < kSums + kAnnuli; ++i) {
    const double of_block = block_reduce(i < kSums ? sums[i] : counts[i - kSums][threadIdx.x]);
    if (threadIdx.x == 0) partials[i * BLOCKS + blockIdx.x] = of_block;
  }
  if (!is_last_block(arrivals)) return;
  const int lane = threadIdx.x % kWarpSize;
  for (int i = threadIdx.x / kWarpSize; i < kSums + kAnnuli; i += THREADS / kWarpSize) {
    double total = 0;
    for (int block = lane; block < BLOCKS; block += kWarpSize)
      total += load_from_l2(partials + i * BLOCKS + block);
    total = warp_reduce(total);
    if (lane == 0) totals[i] += total;
  }
}
