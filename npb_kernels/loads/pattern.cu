// A memory test. Each word's pattern depends on its place, so a fault in addressing shows too.
// An odd pattern is the complement of the one before it: each bit has to hold both 0 and 1.
//
// Constants (-D):
//   THREADS  in a block

#include "include/reduce.cuh"
#include "include/scramble.cuh"

struct alignas(16) Words {
  u64 at[2];
};

struct Tally {
  u64 checked, wrong, place, bits;  // the last two are of one wrong word
};

__device__ inline u64 pattern_at(i64 place, int pattern) {
  const u64 bits = scramble(place + (pattern / 2 + 1) * kGoldenRatio);
  return pattern % 2 ? ~bits : bits;
}

__device__ inline Words words_at(i64 place, int pattern) {
  return {{pattern_at(place, pattern), pattern_at(place + 1, pattern)}};
}

__global__ void clear_tally(Tally* tally) { *tally = {}; }

// `memory` has `count` words, of which the first has the place `first`.
__global__ void write_pattern(Words* memory, i64 first, i64 count, int pattern) {
  for (i64 i = blockIdx.x * THREADS + threadIdx.x; i < count / 2; i += gridDim.x * THREADS)
    memory[i] = words_at(first + 2 * i, pattern);
}

__global__ void __launch_bounds__(THREADS, 4)
    check_pattern(const Words* memory, i64 first, i64 count, int pattern, Tally* tally) {
  u64 checked = 0, wrong = 0, place = 0, bits = 0;
  for (i64 i = blockIdx.x * THREADS + threadIdx.x; i < count / 2; i += gridDim.x * THREADS) {
    const Words found = memory[i], wanted = words_at(first + 2 * i, pattern);
    for (int j = 0; j < 2; ++j, ++checked) {
      if (found.at[j] == wanted.at[j]) continue;
      ++wrong;
      place = first + 2 * i + j;
      bits = found.at[j] ^ wanted.at[j];
    }
  }
  if (wrong && atomicAdd(&tally->wrong, wrong) == 0) tally->place = place, tally->bits = bits;
  checked = warp_reduce(checked);
  if (threadIdx.x % kWarpSize == 0) atomicAdd(&tally->checked, checked);
}
