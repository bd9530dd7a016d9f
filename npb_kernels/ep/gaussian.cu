// Draws pairs in the square, keeps those in the unit disc and tallies their Gaussian deviates.
// Double-precision instructions are the limit, so the generator and the counts use integers.

#include "include/random.cuh"
#include "include/reduce.cuh"

constexpr u64 kSeed = 271828183;
constexpr int kSums = 4, kAnnuli = 10;

// A chunk's ten counts share one register pair.
constexpr int kCountBits = 6;
static_assert(PAIRS_PER_CHUNK < 1 << kCountBits);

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

// The next draw, mapped to (-1, 1). The state is kept times 2^6, which lines its 46 bits up with
// the mantissa of a number in [2, 4).
__device__ inline double draw_coordinate(u64& scaled_state) {
  scaled_state *= kRandomMultiplier;
  return __longlong_as_double(0x400ULL << 52 | (scaled_state & kRandomMask << 6)) - 3.0;
}

// The floor of the larger magnitude. It is below 10, so each number's high word decides it.
__device__ inline int annulus(double x, double y) {
  const int high = max(__double2hiint(x) & 0x7fffffff, __double2hiint(y) & 0x7fffffff);
  return int(__hiloint2double(high, 0));
}

__global__ void clear(double* totals, u32* arrivals) {
  totals[threadIdx.x] = 0;
  if (threadIdx.x == 0) *arrivals = 0;
}

// Adds chunks [first, end) to `totals`: four sums, then ten counts, which doubles hold exactly.
__global__ void __launch_bounds__(THREADS, 2)
    tally_deviates(i64 first, i64 end, double* partials, u32* arrivals, double* totals) {
  __shared__ Logarithm logarithm;
  logarithm.fill();

  constexpr u64 kDrawsPerChunk = 2 * PAIRS_PER_CHUNK;
  constexpr u64 kToNextChunk = random_jump((BLOCKS * THREADS - 1) * kDrawsPerChunk);
  first += blockIdx.x * THREADS + threadIdx.x;
  u64 state = (kSeed << 6) * random_jump(first * kDrawsPerChunk);
  double sums[kSums] = {};
  u32 counts[kAnnuli] = {};
  for (i64 chunk = first; chunk < end; chunk += BLOCKS * THREADS, state *= kToNextChunk) {
    u64 packed_counts = 0;
#pragma unroll 8
    for (int pair = 0; pair < PAIRS_PER_CHUNK; ++pair) {
      const double u = draw_coordinate(state), v = draw_coordinate(state);
      const double t = u * u + v * v;
      if (__double2hiint(t) >= 0x3ff00000) continue;  // t >= 1
      const double radius_squared = logarithm.times_minus_two(t);
      const double scale = radius_squared * reciprocal_root(radius_squared * t);
      const double x = u * scale, y = v * scale;
      sums[0] += x;
      sums[1] += y;
      sums[2] += fabs(x);
      sums[3] += fabs(y);
      packed_counts += 1ULL << kCountBits * annulus(x, y);
    }
#pragma unroll
    for (int i = 0; i < kAnnuli; ++i)
      counts[i] += (packed_counts >> kCountBits * i) % (1 << kCountBits);
  }

#pragma unroll
  for (int i = 0; i < kSums + kAnnuli; ++i) {
    const double of_block = block_reduce(i < kSums ? sums[i] : counts[i - kSums]);
    if (threadIdx.x == 0) partials[i * BLOCKS + blockIdx.x] = of_block;
  }
  if (!is_last_block(arrivals)) return;
  static_assert(kSums + kAnnuli <= THREADS / kWarpSize);
  const int i = threadIdx.x / kWarpSize, lane = threadIdx.x % kWarpSize;
  if (i >= kSums + kAnnuli) return;
  double total = 0;
  for (int block = lane; block < BLOCKS; block += kWarpSize)
    total += load_from_l2(partials + i * BLOCKS + block);
  total = warp_reduce(total);
  if (lane == 0) totals[i] += total;
}
